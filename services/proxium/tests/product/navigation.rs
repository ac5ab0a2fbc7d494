//! Getting around the console: filters, organisations, signing in, and what people type and read.

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::support::*;

async fn address(browser: &Browser) -> String {
    browser.driver.current_url().await.unwrap().to_string()
}

#[tokio::test]
async fn filters_and_the_project_survive_every_link_back_and_signing_in() {
    let app = App::new().await;
    app.op("create_project", json!({"name": "second"})).await;
    for source in ["one", "two"] {
        let mut agent = app.agent(Api::Chat);
        agent.headers.push(("x-proxium-source", source.to_owned()));
        agent.send().await.unwrap();
    }
    let member = app.member("admin").await;
    let browser = Browser::start().await;
    browser
        .driver
        .goto(format!("{}/requests?project=second&outcome=failed", app.url))
        .await
        .unwrap();
    browser.fill(&[("email", &member.email), ("password", PASSWORD)]).await;
    browser.submit().await;
    browser.sees("[aria-label=Outcome] [aria-current=true]", "Failed").await;
    browser.press("Proxium").await;
    browser.sees("h1", "Overview").await;
    browser.sees(".menu summary", "second").await;

    browser.visit("/requests?outcome=failed&window=7d").await;
    browser.click("//select[@name='source']/option[.='one']").await;
    eventually("the app is chosen", async || address(&browser).await.contains("source=one")).await;
    browser.sees("select[name=source]", "two").await;
    browser.sees("[aria-label=Outcome] [aria-current=true]", "Failed").await;
    browser.press("Savings").await;
    browser.sees("h1", "Savings in the last 7d").await;
    assert!(address(&browser).await.contains("source=one"));
    browser.driver.back().await.unwrap();
    browser.sees("[aria-label=Outcome] [aria-current=true]", "Failed").await;

    browser.open("dates").await;
    browser.run("const form = document.getElementById('dates'); form.from.value = '2020-01-01'; form.to.value = '2020-01-02'").await;
    browser.submit().await;
    browser.sees("#list h2", "0 from 2020-01-01 to 2020-01-02").await;
    assert!(
        address(&browser).await.contains("outcome=failed")
            && address(&browser).await.contains("source=one")
    );
}

async fn join(app: &App, email: &str, password: &str) -> String {
    let invitation = app.op("invite_member", json!({"email": email, "role": "admin"})).await;
    Session::signed_out(&app.url)
        .post(invitation["link"].as_str().unwrap(), &[("password", password)])
        .await;
    invitation["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn the_switcher_has_the_organisations_that_were_signed_in_to_even_if_they_share_a_name() {
    let apps = [App::new().await, App::new().await, App::new().await];
    let email = format!("{}@example.com", apps[0].organisation);
    for (app, password) in apps.iter().zip([PASSWORD, PASSWORD, "the password of another"]) {
        join(app, &email, password).await;
        app.op("create_project", json!({"name": &app.organisation[24..]})).await;
    }
    let browser = Browser::start().await;
    browser.driver.goto(&apps[0].url).await.unwrap();
    browser.fill(&[("email", &email), ("password", PASSWORD)]).await;
    browser.submit().await;
    for app in &apps[..2] {
        browser.click("//*[@id='organisations']/summary").await;
        browser.press(&format!("Test ({})", &app.organisation[32..])).await;
        browser.sees("main", &app.organisation[24..]).await;
    }
    assert_eq!(browser.run("return document.querySelectorAll('#organisations a').length").await, 2);
    browser.visit(&format!("/?organisation={}", apps[2].organisation)).await;
    browser.sees("h1", "Sign in").await;
}

#[tokio::test]
async fn correct_sign_ins_lock_nobody_out_and_a_reset_lifts_a_lockout() {
    let (app, other) = (App::new().await, App::new().await);
    let email = format!("{}@example.com", app.organisation);
    let id = join(&app, &email, PASSWORD).await;
    join(&other, &email, "the password of another").await;
    let sign_in = async |password: &str| {
        Session::signed_out(&app.url)
            .post("/sign-in", &[("email", &email), ("password", password)])
            .await
            .status
    };
    for _ in 0..12 {
        assert_eq!(sign_in(PASSWORD).await, 303);
    }
    assert_eq!(sign_in("the password of another").await, 303);
    while sign_in("a wrong guess").await != 429 {}
    while sign_in("a wrong guess").await == 400 {}
    sign_in("a wrong guess").await;
    assert_eq!(sign_in(PASSWORD).await, 429);

    let link = app.op("create_reset_link", json!({"id": id})).await["link"].take();
    Session::signed_out(&app.url)
        .post(link.as_str().unwrap(), &[("password", "a brand new password")])
        .await;
    assert_eq!(sign_in("a brand new password").await, 303);
    assert_eq!(
        sign_in("the password of another").await,
        429,
        "one account's reset buys no guesses at another"
    );
}

#[tokio::test]
async fn a_sign_in_never_leads_to_another_site() {
    let app = App::new().await;
    let member = app.member("viewer").await;
    for next in [
        "//elsewhere.example",
        "/%5Celsewhere.example",
        "https://elsewhere.example",
        "/%09/elsewhere.example",
    ] {
        let page = Session::signed_out(&app.url)
            .post(
                &format!("/sign-in?next={next}"),
                &[("email", &member.email), ("password", PASSWORD)],
            )
            .await;
        assert_eq!(page.headers["location"], "/");
    }
}

#[tokio::test]
async fn the_audit_log_is_filtered_and_shows_only_what_differs() {
    let app = App::skipping().await;
    app.op("reset_plan_gates", json!({"source": "default"})).await;
    let admin = app.member("admin").await;
    for (filter, count) in [
        (json!({"operation": "delete_provider"}), 2),
        (json!({"actor": admin.email.to_uppercase()}), 2),
        (json!({"subject": "anthro", "only_project": "default"}), 1),
        (json!({"to": "2020-01-01"}), 0),
    ] {
        assert_eq!(
            app.op("list_audit", filter.clone()).await["entries"].as_array().unwrap().len(),
            count,
            "{filter}"
        );
    }
    let page = app.owner_session().await.get("/audit?operation=reset_plan_gates").await.text;
    assert!(
        page.contains("default pairs read|contains samples</span> <del class=\"bad\">1</del> 0")
            && !page.contains("losses")
    );
    assert_has!(app.report().await["pairs"], [{"closed_by": "reset", "story": "It was reset, and its samples started again. It opens on the next sample that matches."}]);
}

#[tokio::test]
async fn pages_say_what_is_so_of_tokens_invitations_and_the_last_owner() {
    let app = App::new().await;
    let mut viewer = app.member("viewer").await;
    assert!(viewer.session.get("/keys").await.text.contains(">read</td>"));
    let invited =
        app.op("invite_member", json!({"email": "late@example.com", "role": "viewer"})).await;
    let expire = format!(
        "UPDATE links SET expires_at = now() WHERE member_id = '{}'",
        invited["id"].as_str().unwrap()
    );
    psql(&app.deployment().process.get("database_url"), &expire);
    let mut owner = app.owner_session().await;
    assert!(owner.get("/members").await.text.contains("no password"));
    let id = app.op("list_members", json!({})).await["members"][0]["id"].take();
    assert!(
        owner
            .post("/do/remove_member", &[("id", id.as_str().unwrap())])
            .await
            .text
            .contains("that of the last owner")
    );
}

#[tokio::test]
async fn no_page_scrolls_sideways_on_a_phone_and_a_long_name_has_a_tooltip() {
    let app = App::in_mode("shadow").await;
    let mut agent = app.agent(Api::Chat);
    let long = "w".repeat(64);
    agent.headers.push(("x-proxium-source", long.clone()));
    agent.model = long.repeat(2);
    app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).await;
    agent.give(&["a.rs"]);
    app.step(&mut agent, read("a.rs")).await;
    let conversation = app.last_request().await["conversation"].take();
    let browser = Browser::signed_in(&app).await;
    let name = browser.driver.find(thirtyfour::By::Css("#apps a.name")).await.unwrap();
    browser.driver.action_chain().move_to_element_center(&name).perform().await.unwrap();
    assert_eq!(name.attr("title").await.unwrap(), Some(long));

    browser.emulate_phone().await;
    let pages = browser
        .run("return [...document.querySelectorAll('.side nav a')].map((link) => link.href)")
        .await;
    let conversation = json!(format!("/conversation?id={}", conversation.as_str().unwrap()));
    let wrong_plural =
        regex::Regex::new(r"(^|[^\d,.])1 (more )?(calls|samples|requests|answers|skips)").unwrap();
    for page in pages.as_array().unwrap().iter().chain([&conversation]) {
        browser.visit(page.as_str().unwrap()).await;
        let width = browser.run("return document.documentElement.scrollWidth").await;
        let widest = "return [...document.querySelectorAll('main *')].filter((part) => part.getBoundingClientRect().right > 390)
            .slice(0, 3).map((part) => part.outerHTML.slice(0, 100))";
        assert!(width.as_u64() <= Some(390), "{page}: {}", browser.run(widest).await);
        let text = browser.sees("main", "").await;
        assert!(!wrong_plural.is_match(&text), "{text}");
    }
    assert_eq!(browser.complaints().await, [] as [Value; 0]);
}
