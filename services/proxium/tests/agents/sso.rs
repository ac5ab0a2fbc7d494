//! People and their real agents sign in, in Chromium, through a certified identity provider.

use std::process::Command;

use proxium_simulator::{Api, Call, Move, Provider};
use serde_json::json;
use thirtyfour::By;

use crate::LAST_WORDS;
use crate::local::scripted;
use crate::support::*;
use crate::terminal::Terminal;
use crate::workplace::{PROXIUM, Workplace};

/// Runs a line as someone who has no key of a provider.
const WITHOUT_KEYS: &str = "-u ANTHROPIC_API_KEY -u OPENAI_API_KEY NO_PROXY=127.0.0.1";

/// An organisation with single sign-on, and the browser of someone who has not been there yet.
struct Company {
    app: App,
    issuer: Process,
    browser: Browser,
}

impl Company {
    async fn new(app: App) -> Self {
        app.set_price().await;
        app.op("rename_organisation", json!({"name": app.organisation})).await;
        let redirect_uri = app.op("read_sso", json!({})).await["redirect_uri"].take();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/agents/issuer.mjs");
        let issuer =
            Process::start(Command::new("node").args([script, redirect_uri.as_str().unwrap()]));
        let settings = json!({
            "issuer": issuer.get("url"), "client_id": "proxium", "client_secret": "a secret+with signs",
            "domains": ["example.com"], "teams": ["developers"], "required": true,
        });
        app.op("set_sso", settings).await;
        Self { app, issuer, browser: Browser::start().await }
    }

    /// Opens a link, and signs in on the way there.
    async fn sign_in_at(&self, link: &str) {
        let browser = &self.browser;
        let enter = async |css: &str, text: &str| {
            eventually(css, async || browser.driver.find(By::Css(css)).await.is_ok()).await;
            browser.driver.find(By::Css(css)).await.unwrap().send_keys(text).await.unwrap();
        };
        browser.driver.goto(link).await.unwrap();
        browser.click("//summary[.='Use single sign-on']").await;
        enter("#sso [name=name]", &format!("{}\n", self.app.organisation)).await;
        enter("[name=login]", "dev").await;
        enter("[name=password]", "any\n").await;
        browser.press("Continue").await;
    }

    /// What Connect shows under this heading.
    async fn recipe(&self, name: &str) -> String {
        self.browser.driver.goto(format!("{}/connect", self.app.url)).await.unwrap();
        let code = By::XPath(format!("//*[@id='signed-in']//h3[.='{name}']/following::code[1]"));
        self.browser.driver.find(code).await.unwrap().text().await.unwrap()
    }
}

#[tokio::test]
async fn a_newcomer_signs_in_makes_a_key_calls_and_is_found_in_the_spend() {
    let company = Company::new(App::new().await).await;
    let Company { app, browser, .. } = &company;
    app.op("set_personal_keys", json!({"allowed": true})).await;
    company.sign_in_at(&format!("{}/connect", app.url)).await;
    browser.sees(".side footer", "dev@example.com").await;
    browser.press("Make my key").await;

    let mut agent = app.agent(Api::Messages);
    agent.headers = vec![("x-api-key", browser.sees("#secret code", "pxk_").await)];
    assert_eq!(agent.send().await.unwrap().status, 200);
    assert_has!(app.last_request().await, {"person": "dev@example.com"});
    browser.press("My spend").await;
    browser.sees("main table", "simulated").await;
}

#[tokio::test]
async fn each_agent_signs_in_calls_as_its_person_and_stops_when_the_issuer_disables_them() {
    let (company, place) = (Company::new(App::alone().await).await, Workplace::new());
    let Company { app, browser, issuer } = &company;
    let provider = scripted(|_| Move::says(LAST_WORDS)).await;
    app.add_provider("mock", &provider, json!({"api_key": "stored"})).await;
    app.op("set_window", json!({"source": "*", "tokens": 300_000})).await;
    let path = format!("PATH={}:$PATH", PROXIUM.strip_suffix("/proxium").unwrap());

    let login = Terminal::start(&place, &provider, &format!("{PROXIUM} login {}", app.url));
    company.sign_in_at(&login.link("/device?").await).await;
    browser.press("Allow").await;
    login.wait_for("You are signed in").await;

    place.write(".claude/settings.json", &company.recipe("Claude Code, by its own /login").await);
    let mut claude = Terminal::start(&place, &provider, &format!("{WITHOUT_KEYS} claude /login"));
    for (question, keys) in
        [("enter to connect", "\r"), ("❯ No, cancel", "\x1b[A"), ("❯ Yes, trust", "\r")]
    {
        claude.wait_for(question).await;
        claude.press(keys).await;
    }
    browser.driver.goto(claude.link("/device").await).await.unwrap();
    let screen = claude.text();
    let code = screen.split_whitespace().skip_while(|word| *word != "Code:").nth(1).unwrap();
    browser.fill(&[("user_code", code)]).await;
    browser.submit().await;
    browser.sees("h1", "Let Claude Code call").await;
    browser.press("Allow").await;
    claude.wait_for("Connected").await;
    drop(claude);

    let config = std::fs::read_to_string(place.home().join(".codex/config.toml")).unwrap();
    place.write(".codex/config.toml", &(config + company.recipe("Codex").await.as_str()));
    std::fs::remove_file(place.home().join(".codex/auth.json")).unwrap();
    place
        .shell(
            &provider,
            "sh -c 'git init -q && git remote add origin https://user:word@git.example/acme/app.git'",
        )
        .await;
    place.configure_opencode(&json!({}));
    place.write(".config/opencode/plugins/proxium-login.js", &company.recipe("opencode").await);
    let lines =
        ["claude -p Go.", "codex exec Go.", "opencode run --model anthropic/claude-opus-5-6 Go."];
    let lines = lines.map(|line| format!("{WITHOUT_KEYS} {path} {line}"));
    for line in &lines {
        assert!(place.shell(&provider, line).await.contains(LAST_WORDS));
    }
    let spend =
        app.op("read_spend", json!({"group_by": ["app", "person", "team", "repository"]})).await;
    for (agent, repository) in
        [("claude-code", None), ("codex", Some("git.example/acme/app")), ("opencode", None)]
    {
        let row = json!({"app": agent, "person": "dev@example.com", "team": "developers", "repository": repository});
        assert!(
            spend["rows"].as_array().unwrap().iter().any(|found| holds(found, &row)),
            "{row} in {spend}"
        );
    }

    // The issuer replaces its refresh token each time.
    app.run_job("leavers").await;
    app.run_job("leavers").await;
    let token = place.shell(&provider, &format!("{PROXIUM} token")).await;
    assert_eq!(app.status_with(token.trim()).await, 200);
    client().get(issuer.get("url") + "/disable/dev").send().await.unwrap();
    app.run_job("leavers").await;
    eventually("the pod has heard", async || app.status_with(token.trim()).await == 401).await;
    let calls = provider.seen().len();
    for line in &lines[..2] {
        let line = line.replace("claude -p", "CLAUDE_CODE_MAX_RETRIES=0 claude -p");
        assert!(!place.try_shell(&provider, &line).await.0);
    }
    assert!(provider.seen()[calls..].iter().all(|seen| !seen.uri.path().starts_with("/v1/")));
    browser.visit("/me").await;
    browser.sees("h1", "Sign in").await;
}

/// Signs an agent in to the MCP server, as the owner of this session.
async fn sign_in_to_mcp(
    app: &App,
    place: &Workplace,
    provider: &Provider,
    line: &str,
    session: &mut Session,
) {
    let login = Terminal::start(place, provider, &format!("{WITHOUT_KEYS} {line}"));
    let page = app.consent(session, &login.link("/oauth/authorize?").await, "true").await;
    assert_eq!(page.status, 200, "{}", page.text);
    client()
        .get(&page.headers["refresh"].to_str().unwrap()["0; url=".len()..])
        .send()
        .await
        .unwrap();
    eventually("the agent has its token", async || {
        login.text().to_lowercase().contains("successfully logged in")
            || login.text().contains("Authenticated")
    })
    .await;
}

#[tokio::test]
async fn claude_code_and_codex_sign_in_to_the_mcp_server_and_claude_code_drives_it() {
    let (app, place) = (App::new().await, Workplace::new());
    let provider = scripted(|seen| match seen.results().len() {
        0 => Move::calls([Call::new(
            "mcp__proxium__proxium_set_plan_reuse",
            json!({"source": "ci", "mode": "shadow"}),
        )]),
        1 => Move::calls([Call::new(
            "mcp__proxium__proxium_read_plan_reuse",
            json!({"source": "ci"}),
        )]),
        _ => Move::says(LAST_WORDS),
    })
    .await;
    let mut session = app.owner_session().await;
    place
        .shell(&provider, &format!("claude mcp add --transport http proxium {}/mcp", app.url))
        .await;
    sign_in_to_mcp(&app, &place, &provider, "claude mcp login proxium --no-browser", &mut session)
        .await;
    let config = std::fs::read_to_string(place.home().join(".codex/config.toml")).unwrap();
    place.write(
        ".codex/config.toml",
        &format!("{config}[mcp_servers.proxium]\nurl = '{}/mcp'", app.url),
    );
    sign_in_to_mcp(&app, &place, &provider, "codex mcp login proxium", &mut session).await;
    let listed = place.shell(&provider, "codex mcp list").await;
    assert!(listed.contains("OAuth"), "{listed}");

    let line = format!(
        "NO_PROXY=127.0.0.1 ANTHROPIC_BASE_URL={} claude -p 'Try it.' --allowedTools mcp__proxium",
        root_of(&provider)
    );
    assert!(place.shell(&provider, &line).await.contains(LAST_WORDS));
    assert_has!(app.report().await["settings"], [{"source": "ci", "mode": "shadow"}]);
    let results = provider.seen().iter().map(|seen| seen.results()).max_by_key(Vec::len).unwrap();
    assert!(results[1].contains("net_all_in"), "{results:?}");
}
