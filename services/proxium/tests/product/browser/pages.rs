//! What the pages show, where controls, filters and figures meet.

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::support::*;

async fn call_as(app: &App, source: &str, model: &str, words: usize) {
    let mut agent = app.agent(Api::Chat);
    agent.headers.push(("x-proxium-source", source.to_owned()));
    agent.model = model.to_owned();
    agent.say(&"word ".repeat(words));
    assert_eq!(agent.send().await.unwrap().status, 200);
}

#[tokio::test]
async fn a_click_on_the_inherited_mode_changes_nothing() {
    let app = App::in_mode("shadow").await;
    call_as(&app, "codex", "simulated", 1).await;
    let browser = Browser::signed_in(&app).await;
    browser.visit("/savings").await;
    browser.click("//*[@aria-label='Plan reuse for codex']/button[@value='shadow']").await;
    browser
        .until_saved(async || {
            browser.click("//*[@aria-label='Plan reuse for *']/button[@value='skip']").await
        })
        .await;
    browser.sees("[data-app=codex] [data-saver=plan_reuse]", "follows all apps").await;
    assert_has!(app.report().await, {"settings": [{"source": "*"}], "apps": [{"mode": "skip"}]});

    browser.press("Turn the autopilot on").await;
    browser.sees("[data-app=codex] [data-saver=pruning]", "Watching").await;
}

#[tokio::test]
async fn after_going_back_each_control_matches_the_figures() {
    let app = App::new().await;
    call_as(&app, "codex", "simulated", 1).await;
    let browser = Browser::signed_in(&app).await;
    for (page, control, choice) in [
        ("/savings", "source", "codex"),
        ("/requests", "model", "simulated"),
        ("/spend", "by", "key"),
    ] {
        browser.visit(page).await;
        let value = format!("return document.querySelector('select[name={control}]').value");
        let before = browser.run(&value).await;
        browser.click(&format!("//select[@name='{control}']/option[@value='{choice}']")).await;
        eventually("it is filtered", async || {
            browser.driver.current_url().await.unwrap().query().is_some()
        })
        .await;
        browser.driver.back().await.unwrap();
        eventually("the control is as it was", async || browser.run(&value).await == before).await;
    }
}

#[tokio::test]
async fn a_refused_filter_has_its_message_beside_it_and_the_others_stay() {
    let app = App::new().await;
    call_as(&app, "codex", "simulated", 1).await;
    let browser = Browser::signed_in(&app).await;
    for (filter, field, message) in [
        ("id=01a2c6", "[name=id]", "The id must be"),
        ("min_usd=0,5", "[name=min_usd]", "The least cost must be"),
        (
            "from=2026-02-02&to=2026-02-01",
            "[popovertarget=dates]",
            "The first day is after the last day",
        ),
    ] {
        browser.visit(&format!("/requests?model=simulated&{filter}")).await;
        browser.sees(&format!("{field}[aria-invalid=true] + [role=alert]"), message).await;
        assert_eq!(
            browser.run("return document.querySelector('select[name=model]').value").await,
            "simulated"
        );
        browser.sees("#list", "codex").await;
    }
    assert_eq!(
        app.second_owner_session()
            .await
            .get("/spend.csv?from=2026-02-02&to=2026-02-01")
            .await
            .status,
        400
    );
}

#[tokio::test]
async fn calls_that_have_left_the_log_are_explained() {
    let app = App::new().await;
    call_as(&app, "codex", "simulated", 1).await;
    let id = app.last_request().await["id"].take();
    psql(
        &app.deployment().process.get("database_url"),
        &format!("DELETE FROM requests WHERE id = '{}'", id.as_str().unwrap()),
    );
    let browser = Browser::signed_in(&app).await;
    browser.visit("/requests").await;
    browser.sees("#deleted", "1 call of this period is older than the request log goes back").await;
}

#[tokio::test]
async fn spends_charts_share_their_colours_and_its_export_has_its_groups() {
    let app = App::new().await;
    app.set_price().await;
    app.op("set_plan_reuse", json!({"source": "cheap", "mode": "shadow"})).await;
    call_as(&app, "dear", "simulated", 5000).await;
    call_as(&app, "cheap", "simulated", 1).await;
    let browser = Browser::signed_in(&app).await;
    browser.visit("/spend?by=app&then=model").await;
    let colours = "return [...document.querySelectorAll('.chart rect')]
        .filter((bar) => bar.textContent.startsWith('cheap')).map((bar) => bar.getAttribute('class'))";
    assert_eq!(browser.run(colours).await, json!(["c1", "c1"]));
    let export =
        browser.run("return document.querySelector('a[download]').getAttribute('href')").await;
    let csv = app.second_owner_session().await.get(export.as_str().unwrap()).await.text;
    assert!(csv.starts_with("app,model,requests"), "{csv}");
}

#[tokio::test]
async fn the_overview_leads_to_the_price_of_that_model_in_its_project() {
    let mut app = App::new().await;
    app.op("create_project", json!({"name": "second"})).await;
    app.add_provider("mock", &app.mock.provider, json!({"project": "second"})).await;
    app.key = app.op("create_key", json!({"project": "second", "name": "k"})).await["key"]
        .as_str()
        .unwrap()
        .to_owned();
    call_as(&app, "codex", "new-model", 1).await;
    let browser = Browser::signed_in(&app).await;
    browser.visit("/").await;
    browser.press("Set a price for new-model in second").await;
    browser.press("Set its price").await;
    browser
        .fill(&[("input", "1"), ("output", "2"), ("cache_read", "1"), ("cache_write", "1")])
        .await;
    browser.save().await;
    assert_has!(app.op("list_providers", json!({"project": "second"})).await["prices"], [{"model": "new-model"}]);
}

#[tokio::test]
async fn with_eleven_apps_on_a_phone_every_switch_is_in_reach_and_the_dearest_is_first() {
    let app = App::in_mode("shadow").await;
    app.set_price().await;
    let long_name = "the-nightly-job-that-reviews-every-open-pull-request-of-the-team";
    for (place, name) in ('a'..='j').map(String::from).chain([long_name.to_owned()]).enumerate() {
        call_as(&app, &name, "simulated", 200 * place).await;
    }
    let browser = Browser::signed_in(&app).await;
    browser.emulate_phone().await;
    let layout = "const all = (css) => [...document.querySelectorAll(css)];
        const isCut = (box) => box.scrollWidth > box.clientWidth + 1 || box.scrollHeight > box.clientHeight + 1;
        return {
            first: document.querySelector('[data-app]').dataset.app,
            apps: all('[data-app]').length,
            outside: all('#page button').filter((button) => button.getBoundingClientRect().right > innerWidth).length,
            cut: all('.table, .name, .menu summary').filter(isCut).length,
            banners: all('.note').filter((note) => note.checkVisibility()).length,
        }";
    for page in ["/savings", "/requests", "/plan-reuse", "/pruning", "/caching"] {
        browser.visit(page).await;
        let shown = browser.run(layout).await;
        assert_has!(json!([page, shown]), [page, {"first": long_name, "apps": 11, "outside": 0, "cut": 0}]);
        assert!(shown["banners"].as_u64() < Some(4), "{page}: {shown}");
    }
    assert_eq!(browser.complaints().await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_conversation_says_that_it_was_held_out_and_counts_its_pings_apart() {
    let app = App::new().await.keeping_warm().await;
    app.set_mock(json!({"cache_lifetime_seconds": 3})).await;
    app.go_on(&mut app.large_agent("pinged")).await;
    eventually("it is pinged", async || app.last_request().await["ping"] == true).await;
    let browser = Browser::signed_in(&app).await;
    let visit_last = async || {
        let id = app.last_request().await["conversation"].take();
        browser.visit(&format!("/conversation?id={}", id.as_str().unwrap())).await;
    };
    visit_last().await;
    assert!(browser.sees("#totals", "Pings\n1").await.contains("Calls\n1"));

    app.op("set_holdout", json!({"source": "*", "share_bp": 5000})).await;
    eventually("one is held out", async || {
        call_as(&app, "codex", "simulated", 1).await;
        app.op("list_conversations", json!({})).await["conversations"][0]["held_out"] == true
    })
    .await;
    visit_last().await;
    browser.sees("#held-out", "It was held out").await;
}
