//! Spend by any group, for any dates.

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::support::*;

async fn with_traffic() -> App {
    let app = App::new().await;
    app.set_price().await;
    app.open_gate().await;
    app.skipped(Api::Chat).await.ask().await.unwrap();
    let key = app.op("create_key", json!({"name": "=ci", "source": "builds"})).await["key"].take();
    let mut agent = app.agent(Api::Chat);
    agent.headers = vec![("x-api-key", key.as_str().unwrap().to_owned())];
    agent.send().await.unwrap();
    agent.model = "unknown".to_owned();
    agent.send().await.unwrap();
    app
}

fn sum(rows: &Value, field: &str) -> f64 {
    rows.as_array().unwrap().iter().filter_map(|row| row[field].as_f64()).sum()
}

#[tokio::test]
async fn every_grouping_adds_up_to_the_overview() {
    let app = with_traffic().await;
    let overview = app.op("read_overview", json!({})).await["total"].take();
    let groups = ["project", "app", "model", "key", "person", "day"];
    for group_by in groups.iter().map(|group| json!([group])).chain([json!(groups), json!([])]) {
        let spend = app.op("read_spend", json!({"group_by": group_by})).await;
        for field in
            ["requests", "spend_usd", "net_all_in_usd", "unpriced_requests", "estimated_requests"]
        {
            assert_eq!(spend["total"][field], overview[field], "{field}");
            assert!(
                (sum(&spend["rows"], field) - overview[field].as_f64().unwrap()).abs() < 1e-9,
                "{field} by {group_by}"
            );
        }
    }
    let spend = app
        .op("read_spend", json!({"group_by": ["key", "model", "person"], "format": "csv"}))
        .await;
    assert_has!(spend["rows"], [
        {"key": "first key", "model": "simulated", "person": null, "requests": 5},
        {"key": "=ci", "model": "simulated", "requests": 1},
        {"key": "=ci", "model": "unknown", "spend_usd": null, "unpriced_requests": 1},
    ]);
    let lines: Vec<&str> = spend["csv"].as_str().unwrap().lines().collect();
    assert!(
        lines.len() == 4
            && lines[0].starts_with("key,model,person,requests,spend_usd,")
            && lines[3].starts_with("'=ci,unknown,,1,,,1,0,")
    );
}

#[tokio::test]
async fn last_month_is_one_click_and_its_export_has_dates_and_the_pages_total() {
    let app = with_traffic().await;
    let total = app.op("read_spend", json!({})).await["total"]["spend_usd"].as_f64().unwrap();
    let database = app.deployment().process.get("database_url");
    let last_day =
        psql(&database, "SELECT date_trunc('month', now() AT TIME ZONE 'UTC')::date - 1");
    let own =
        format!("project_id IN (SELECT id FROM projects WHERE org_id = '{}')", app.organisation);
    psql(
        &database,
        &format!(
            "UPDATE spend_sums SET bucket = '{last_day} 00:00Z' WHERE grain_seconds = 86400 AND {own}"
        ),
    );

    let browser = Browser::signed_in(&app).await;
    browser.press("Spend").await;
    browser.press("This month").await;
    browser.sees(".empty", "No requests from").await;
    browser.press("Last month").await;
    browser.sees("tr.total", &format!("${total:.4}")).await;
    browser.click("//select[@name='then']/option[@value='day']").await;
    browser.sees("#spend", &last_day).await;
    let column = browser.driver.find(thirtyfour::By::Css(".chart g")).await.unwrap();
    browser.driver.action_chain().move_to_element_center(&column).perform().await.unwrap();
    browser.sees(".chart", &format!("{last_day}: ${total:.4}")).await;

    let address = browser.run("return document.querySelector('a[download]').href").await;
    let export = app.second_owner_session().await.get(address.as_str().unwrap()).await;
    let name = format!("proxium-spend-{}01-to-{last_day}.csv", &last_day[..8]);
    assert!(export.headers["content-disposition"].to_str().unwrap().ends_with(&name));
    assert!(export.text.starts_with("app,day,requests,"), "{}", export.text);
    assert!(export.text.lines().last().unwrap().starts_with(&format!("Total,,7,{total:.6},")));
}

#[tokio::test]
async fn every_report_takes_dates_and_refuses_bad_ones_with_the_cause() {
    let app = App::new().await;
    app.agent(Api::Chat).send().await.unwrap();
    let reports = "read_spend read_overview read_plan_reuse read_pruning read_caching read_autopilot read_proof \
                   list_requests list_conversations list_audit";
    for name in reports.split_whitespace() {
        app.op(name, json!({"from": "0001-01-01", "to": "9999-12-31"})).await;
        for (dates, argument, cause) in [
            (json!({"from": "2026-02-30"}), "from", "a day that exists"),
            (json!({"to": "1/2/26"}), "to", "written like"),
            (json!({"from": "2026-03-02", "to": "2026-03-01"}), "from", "after the last day"),
            (json!({"from": "2026-03-02", "window": "7d"}), "window", "beside dates"),
        ] {
            let (status, refusal) = app.try_op(name, dates).await;
            assert!(
                status == 400
                    && refusal["error"]["argument"] == argument
                    && refusal.to_string().contains(cause),
                "{refusal}"
            );
        }
    }
    let long_ago = json!({"from": "2020-01-01", "to": "2020-01-31"});
    assert_has!(app.op("read_spend", long_ago.clone()).await, {"rows": [], "total": {"requests": 0, "spend_usd": 0}});
    assert_has!(app.op("list_requests", long_ago).await, {"requests": [], "total": 0});
    assert_has!(app.op("list_requests", json!({"from": "2020-01-01"})).await, {"total": 1});
}
