//! A form acts on what its page shows, and no click loses anything in silence.

use nix::sys::signal::Signal;
use serde_json::{Value, json};
use thirtyfour::By;

use crate::support::*;

async fn providers(app: &App) -> Value {
    app.op("list_providers", json!({})).await["providers"].take()
}

async fn submit_with(browser: &Browser, form: &str, values: Value) {
    browser.open(form).await;
    browser.enter(&values).await;
    browser.submit().await;
}

#[tokio::test]
async fn a_form_acts_on_its_pages_organisation_whatever_another_tab_has_signed_in_to() {
    let (first, second) = (App::new().await, App::new().await);
    let browser = Browser::signed_in(&first).await;
    browser.visit("/providers").await;
    let own_tab = browser.driver.window().await.unwrap();
    browser.driver.switch_to_window(browser.driver.new_tab().await.unwrap()).await.unwrap();
    browser.driver.goto(&second.login_url).await.unwrap();
    browser.driver.switch_to_window(own_tab).await.unwrap();

    browser
        .until_saved(async || {
            submit_with(&browser, "provider-mock", json!({"api_key": "sk-private"})).await
        })
        .await;
    assert_has!(providers(&first).await, [{"has_api_key": true}]);

    let fields = [("organisation", &*first.organisation), ("name", "k")];
    assert_eq!(
        second.second_owner_session().await.post("/do/create_key", &fields).await.status,
        409
    );
    assert_has!(providers(&second).await, [{"has_api_key": false}]);
}

#[tokio::test]
async fn a_form_overwrites_neither_an_entry_of_the_same_name_nor_a_change_made_meanwhile() {
    let app = App::new().await;
    app.set_mock(json!({"api_key": "sk-first"})).await;
    app.set_price().await;
    let browser = Browser::signed_in(&app).await;
    browser.visit("/providers").await;
    let taken = json!({"name": "Mock", "base_url": "https://other.example/v1", "formats": "chat"});
    submit_with(&browser, "new-provider", taken).await;
    browser.sees("form:popover-open", "already. Edit that entry").await;

    browser.visit("/providers").await;
    app.set_mock(json!({"base_url": "https://moved.example/v1", "api_key": "sk-second"})).await;
    submit_with(&browser, "provider-mock", json!({"models": "a*"})).await;
    browser.sees("form:popover-open", "after this page was loaded").await;
    assert_has!(providers(&app).await, [{"base_url": "https://moved.example/v1", "has_api_key": true, "models": ["*"]}]);

    browser.visit("/providers").await;
    app.op(
        "set_price",
        json!({"model": "simulated", "input": 7, "cache_read": 1, "cache_write": 1, "output": 1}),
    )
    .await;
    submit_with(&browser, "price-simulated", json!({"output": "9"})).await;
    browser.sees("form:popover-open", "after this page was loaded").await;
    assert_has!(app.op("list_providers", json!({})).await["prices"], [{"input": 7, "output": 1}]);
}

#[tokio::test]
async fn saving_a_provider_leaves_the_order_alone_and_its_key_goes_only_when_asked() {
    let app = App::new().await;
    app.add_provider("backup", &app.mock.provider, json!({"position": 2, "api_key": "sk-old"}))
        .await;
    let browser = Browser::signed_in(&app).await;
    browser.visit("/providers").await;
    browser
        .until_saved(async || {
            submit_with(&browser, "provider-backup", json!({"api_key": "sk-new"})).await
        })
        .await;
    assert_has!(providers(&app).await, [{"name": "mock"}, {"name": "backup", "has_api_key": true}]);

    submit_with(&browser, "provider-backup", json!({"clear": "api_key"})).await;
    assert!(browser.answer(false).await.contains("removes the stored key of backup"));
    assert_eq!(providers(&app).await[1]["has_api_key"], true);
    let agree = async || {
        browser.submit().await;
        browser.answer(true).await;
    };
    browser.until_saved(agree).await;
    assert_eq!(providers(&app).await[1]["has_api_key"], false);

    app.add_provider("backup", &app.mock.provider, json!({})).await;
    assert_eq!(providers(&app).await[1]["name"], "backup", "with no position it keeps its place");
}

#[tokio::test]
async fn a_cancelled_form_is_forgotten_and_an_apps_own_settings_come_and_go_with_a_word() {
    let app = App::skipping().await;
    let browser = Browser::signed_in(&app).await;
    browser.visit("/plan-reuse").await;
    browser.open("thresholds-default").await;
    browser.sees("form:popover-open", "default follows all apps now").await;
    browser.enter(&json!({"wide": "true", "fill_retry": "7"})).await;
    browser.click("//form[@id='thresholds-default']//button[.='Cancel']").await;
    browser
        .until_saved(async || {
            submit_with(&browser, "thresholds-default", json!({"fill_window": "9"})).await
        })
        .await;
    let own = json!({"source": "default", "wide": false, "fill_retry": 500, "fill_window": 9});
    assert_has!(app.report().await, {"settings": [{"source": "*"}, own], "pairs": [{"gate": "open"}]});

    browser.press("Follow all apps").await;
    assert!(browser.answer(false).await.contains("erases the settings"));
    assert_has!(app.report().await["settings"][1], own);
}

#[tokio::test]
async fn a_double_click_makes_one_key_which_stays_on_screen_beside_a_new_token() {
    let app = App::new().await;
    let browser = Browser::signed_in(&app).await;
    browser.visit("/keys").await;
    browser.open("new-key").await;
    browser.enter(&json!({"name": "once"})).await;
    let create = browser.driver.find(By::Css("#new-key button.primary")).await.unwrap();
    let double_click = async || {
        browser.driver.action_chain().double_click_element(&create).perform().await.unwrap()
    };
    browser.until_saved(double_click).await;
    let key = browser.sees("#secret code", "pxk_").await;
    browser
        .until_saved(async || submit_with(&browser, "new-token", json!({"name": "later"})).await)
        .await;
    browser.sees("#secret", &key).await;
    assert_eq!(app.op("list_keys", json!({})).await["keys"].as_array().unwrap().len(), 2);
}

#[tokio::test]
async fn a_change_of_role_keeps_an_invitation_and_giving_up_ones_own_takes_a_yes() {
    let app = App::new().await;
    let invited =
        app.op("invite_member", json!({"email": "new@example.com", "role": "viewer"})).await;
    app.op("set_member_role", json!({"id": invited["id"], "role": "admin"})).await;
    let browser = Browser::start().await;
    browser.driver.goto(invited["link"].as_str().unwrap()).await.unwrap();
    browser.fill(&[("password", PASSWORD)]).await;
    browser.submit().await;
    browser.press("Members").await;
    browser.press("Viewer").await;
    assert!(browser.answer(false).await.contains("cannot take it back"));
    assert_eq!(app.op("list_members", json!({})).await["members"][1]["role"], "admin");
}

#[tokio::test]
async fn the_links_that_an_admin_made_end_when_the_admin_is_removed_or_demoted() {
    let app = App::new().await;
    let other = app.member("admin").await;
    for (operation, change) in
        [("remove_member", json!({})), ("set_member_role", json!({"role": "viewer"}))]
    {
        let admin = app.member("admin").await;
        let (_, made) =
            app.try_op_as(&admin.token, "create_reset_link", json!({"id": other.id})).await;
        app.op(operation, merged(json!({"id": admin.id}), change)).await;
        let mut session = Session::signed_out(&app.url);
        session.post(made["link"].as_str().unwrap(), &[("password", PASSWORD)]).await;
        assert!(!session.is_signed_in().await, "{operation}");
    }
}

#[tokio::test]
async fn an_invitation_to_one_project_is_refused() {
    let app = App::new().await;
    let invitation = json!({"email": "new@example.com", "role": "admin", "project": "default"});
    let (status, refusal) = app.try_op("invite_member", invitation).await;
    assert_eq!((status, &refusal["error"]["argument"]), (400, &json!("project")));
    assert_has!(app.op("list_members", json!({})).await["members"], [{"role": "owner"}]);
}

#[tokio::test]
async fn with_postgres_or_the_server_away_forms_and_figures_say_so() {
    let mut fleet = Fleet::new(0, &[]);
    let browser = Browser::signed_in(&fleet.app().await).await;
    browser.visit("/plan-reuse").await;
    browser.open("thresholds").await;
    fleet.database.stop();
    browser.submit().await;
    let shown = browser.sees("form:popover-open .outcome", "database").await;
    assert_eq!(shown.lines().count(), 1, "{shown}");

    fleet.control.stop(Signal::SIGKILL);
    browser.submit().await;
    browser.sees("form:popover-open .outcome", "cannot be reached").await;
    browser.click("//form[@id='thresholds']//button[.='Cancel']").await;
    browser.press("Shadow").await;
    browser.sees("#notice", "may not have been saved").await;
    browser.sees("#stale", "may be out of date").await;
}
