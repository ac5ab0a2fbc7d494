//! The console in Chromium.

// Tests start in the order of their names. From here, this long one works while `cache_keeping` waits for timers.
mod forms;
mod pages;

use proxium_simulator::Api;
use serde_json::{Value, json};
use thirtyfour::prelude::*;

use crate::support::*;

#[tokio::test]
async fn the_next_request_follows_the_switch() {
    let (app, browser) = (App::new().await, Browser::start().await);
    app.agent(Api::Chat).send().await.unwrap();
    browser.driver.goto(&app.login_url).await.unwrap();
    for (source, mode, instructed) in
        [("*", "shadow", true), ("default", "off", false), ("default", "skip", true)]
    {
        let switch = format!("//*[@aria-label='Plan reuse for {source}']/button[@value='{mode}']");
        browser.click(&switch).await;
        browser
            .driver
            .query(By::XPath(format!("{switch}[@aria-pressed='true']")))
            .first()
            .await
            .unwrap();
        app.agent(Api::Chat).send().await.unwrap();
        assert_eq!(app.mock.last().is_instructed(), instructed, "{source} {mode}");
    }
    browser.sees("#list", "4 in the last 24h").await;
    browser.press("Follow all apps").await;
    browser.sees("#apps", "follows all apps").await;
    assert_eq!(browser.complaints().await, [] as [Value; 0]);
}

#[tokio::test]
async fn a_refused_form_keeps_what_was_typed_and_marks_the_wrong_field() {
    let (app, browser) = (App::new().await, Browser::start().await);
    browser.driver.goto(&app.login_url).await.unwrap();
    browser.press("Plan reuse").await;
    browser.press("Thresholds").await;
    browser.fill(&[("min_samples", "42"), ("max_regret_percent", "200")]).await;
    browser.submit().await;
    browser.sees("form:popover-open", "Max regret must be a percentage from 0 to 100").await;
    browser
        .driver
        .query(By::Css("[name=max_regret_percent][aria-invalid=true]"))
        .first()
        .await
        .unwrap();
    assert_eq!(browser.field("min_samples").await.value().await.unwrap().unwrap(), "42");
    assert_has!(app.report().await, {"settings": []});
    // The browser notes the refusal's status, which also shows that its log is being read.
    assert_has!(json!(browser.complaints().await), [{"source": "network"}]);

    browser.fill(&[("max_regret_percent", " 2% ")]).await;
    browser.submit().await;
    browser.sees("#notice", "Plan reuse for").await;
    assert_has!(app.report().await["settings"], [{"mode": "off", "min_samples": 42, "max_regret_bp": 200}]);
}

#[tokio::test]
async fn a_new_user_gets_from_sign_up_to_a_first_saving() {
    let (mut app, browser) = (App::new().await, Browser::start().await);
    browser.driver.goto(&app.url).await.unwrap();
    browser.press("Sign up").await;
    browser
        .fill(&[
            ("organisation", "Fresh"),
            ("email", &format!("{}@example.com", app.organisation)),
            ("password", PASSWORD),
        ])
        .await;
    browser.submit().await;
    browser.sees("#first-request", "Waiting").await;

    browser.press("Providers").await;
    browser.press("New provider").await;
    browser
        .fill(&[("name", " Local "), ("base_url", &format!("{}/ ", app.mock.provider.base_url()))])
        .await;
    browser.click("//form[@id='new-provider']//input[@value='chat']").await;
    browser.submit().await;
    browser.sees("table", "local").await;
    browser.press("New price").await;
    browser
        .fill(&[
            ("model", "simulated"),
            ("input", "10"),
            ("output", "50"),
            ("cache_read", "1"),
            ("cache_write", "12.5"),
        ])
        .await;
    browser.submit().await;
    browser.sees("#prices", "12.5").await;

    browser.press("Connect").await;
    browser.press("New key").await;
    browser.fill(&[("name", "laptop")]).await;
    browser.submit().await;
    app.key = browser.sees("#secret code", "pxk_").await;
    app.agent(Api::Chat).send().await.unwrap();
    browser.sees("#first-request", "Connected").await;

    browser.press("Turn on the autopilot").await;
    browser.sees("h1", "Savings").await;
    browser.press("Plan reuse").await;
    browser.press("Thresholds").await;
    browser.fill(&[("min_samples", "1")]).await;
    browser.submit().await;
    browser.sees("#notice", "has its new settings, and stays off").await;
    browser.press("Shadow").await;
    browser.sees("#notice", "now: shadow").await;
    app.step(&mut app.planned(Api::Chat).await, read("a.rs")).await;
    browser.visit("/plan-reuse").await;
    browser.sees("#ready", "Ready: set the app to skip").await;
    browser.press("Skip").await;
    browser.sees("#notice", "now: skip").await;

    let mut agent = app.agent(Api::Chat);
    agent.system = "A context that is worth not reading again. ".repeat(2000);
    app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).await;
    for _ in 0..2 {
        agent.give(&["a.rs"]);
        agent.ask().await.unwrap();
    }
    browser.press("Overview").await;
    browser.sees(".lead", "+$").await;
    browser.press("Requests").await;
    browser.sees("#net-all-in b", "+$").await;
    browser.press("Skipped").await;
    browser.sees("#list h2", "1 in the last").await;
    browser.click("//*[@id='list']//td/a").await;
    assert!(browser.sees(".steps", "Answered from the plan").await.contains("passed: contains"));

    for (page, shows) in [("Keys", "laptop"), ("Members", "you"), ("Audit", "Set plan reuse")] {
        browser.press(page).await;
        browser.sees("main table", shows).await;
    }
    browser.press("Sign out").await;
    browser.sees("h1", "Sign in").await;
    assert_eq!(browser.complaints().await, [] as [Value; 0]);
}
