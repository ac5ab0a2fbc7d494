//! Rate limits, budgets and caps.

use proxium_simulator::{Agent, Api, Bill, Heard, Move};
use serde_json::{Value, json};

use crate::support::*;

async fn with_key(app: &App, limits: Value) -> Agent {
    let key = app.op("create_key", merged(json!({"name": "limited"}), limits)).await["key"].take();
    let mut agent = app.agent(Api::Messages);
    agent.headers = vec![("x-api-key", key.as_str().unwrap().to_owned())];
    agent
}

fn retry_after(heard: &Heard, cause: &str) -> u64 {
    assert!(
        heard.status == 429 && heard.raw.contains("rate_limit_error") && heard.raw.contains(cause),
        "{}",
        heard.raw
    );
    heard.headers["retry-after"].to_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_key_over_its_rate_gets_429_and_other_keys_do_not() {
    let app = App::new().await;
    let agent = with_key(&app, json!({"requests_per_minute": 2})).await;
    assert_eq!((agent.send().await.unwrap().status, agent.send().await.unwrap().status), (200, 200));
    app.set(json!({"mode": "off"})).await;
    assert!((1..=31).contains(&retry_after(&agent.send().await.unwrap(), "2 requests a minute")));
    assert_eq!((app.agent(Api::Chat).send().await.unwrap().status, app.mock.calls()), (200, 3));
}

#[tokio::test]
async fn a_spent_budget_holds_on_every_pod_until_the_month_ends() {
    let app = App::new().await;
    app.set_price().await;
    let mut agent = with_key(&app, json!({"monthly_budget_usd": 1.5})).await;
    let pod = app.deployment().pod();
    for _ in 0..2 {
        app.mock.will(Move {
            bill: Some(Bill { input: 100_000, ..Bill::default() }),
            ..Move::says("A dollar's worth.")
        });
        assert_eq!(agent.send().await.unwrap().status, 200);
        app.report().await;
    }
    assert!(
        (1..=31 * 86_400 + 1).contains(&retry_after(&agent.send().await.unwrap(), "monthly budget of $1.5"))
    );
    assert_has!(app.op("list_keys", json!({})).await["keys"][1], {"spent_usd": 2, "monthly_budget_usd": 1.5});
    agent.url = pod.get("url");
    eventually("the other pod follows", async || agent.send().await.unwrap().status == 429).await;
    drop(pod);

    let own = format!("(SELECT id FROM projects WHERE org_id = '{}')", app.organisation);
    psql(
        &app.deployment().process.get("database_url"),
        &format!("UPDATE key_spend SET month = month - interval '1 month' WHERE project_id = {own}"),
    );
    app.set(json!({"mode": "off"})).await;
    agent.url.clone_from(&app.url);
    assert_eq!(agent.send().await.unwrap().status, 200);
    assert_eq!(with_key(&app, json!({"monthly_budget_usd": 0})).await.send().await.unwrap().status, 429);
}

#[tokio::test]
async fn past_1024_apps_new_ones_share_a_name() {
    let app = App::new().await;
    let seed = format!(
        "INSERT INTO apps SELECT id, 'app' || n FROM projects, generate_series(1, 1023) n WHERE org_id = '{}'",
        app.organisation
    );
    psql(&app.deployment().process.get("database_url"), &seed);
    for (name, booked_as) in [("the last", "the last"), ("one more", "other"), ("app7", "app7")] {
        let mut agent = app.agent(Api::Chat);
        agent.headers.push(("x-proxium-source", name.into()));
        agent.send().await.unwrap();
        assert_eq!(app.last_request().await["source"], booked_as);
    }
}
