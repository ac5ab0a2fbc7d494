//! A newcomer's first minutes, in Chromium, through a certified identity provider.

use std::process::Command;

use proxium_simulator::Api;
use serde_json::json;
use thirtyfour::By;

use crate::support::*;

#[tokio::test]
async fn a_newcomer_signs_in_makes_a_key_calls_and_is_found_in_the_spend() {
    let app = App::new().await;
    app.set_price().await;
    app.op("rename_organisation", json!({"name": app.organisation})).await;
    app.op("set_personal_keys", json!({"allowed": true})).await;
    let redirect_uri = app.op("read_sso", json!({})).await["redirect_uri"].take();
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/issuer.mjs");
    let issuer =
        Process::start(Command::new("node").args([script, redirect_uri.as_str().unwrap()]));
    let settings = json!({
        "issuer": issuer.get("url"), "client_id": "proxium", "client_secret": "a secret+with signs",
        "domains": ["example.com"], "group_roles": {"developers": "viewer"}, "required": true,
    });
    app.op("set_sso", settings).await;

    let browser = Browser::start().await;
    let enter = async |css: &str, text: &str| {
        eventually(css, async || browser.driver.find(By::Css(css)).await.is_ok()).await;
        browser.driver.find(By::Css(css)).await.unwrap().send_keys(text).await.unwrap();
    };
    browser.driver.goto(format!("{}/connect", app.url)).await.unwrap();
    browser.click("//summary[.='Use single sign-on']").await;
    enter("#sso [name=name]", &format!("{}\n", app.organisation)).await;
    enter("[name=login]", "dev").await;
    enter("[name=password]", "any\n").await;
    browser.press("Continue").await;
    browser.sees(".side footer", "dev@example.com").await;

    browser.press("Make my key").await;
    let mut agent = app.agent(Api::Messages);
    agent.headers = vec![("x-api-key", browser.sees("#secret code", "pxk_").await)];
    assert_eq!(agent.send().await.unwrap().status, 200);
    assert_has!(app.last_request().await, {"person": "dev@example.com"});
    browser.visit("/spend?by=person").await;
    browser.sees("main table", "dev@example.com").await;
}
