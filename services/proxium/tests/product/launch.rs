//! How `proxium local` starts each agent. A shell script stands in for the agent, and the test makes its calls.

use std::path::PathBuf;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

/// It records its variables and arguments, and then waits.
const AGENT: &str = "#!/bin/sh\n{ env; printf 'argument=%s\\n' \"$@\"; } > ~/writing; mv ~/writing ~/started; exec sleep 600\n";

struct Machine {
    home: TempDir,
    mock: Mock,
    internet: FakeInternet,
}

struct Run {
    router: Process,
    started: String,
}

impl Machine {
    async fn with(files: &[(&str, &str)]) -> Self {
        let mock = Mock::new().await;
        let machine =
            Self { home: scratch(), internet: FakeInternet::before(&mock.provider).await, mock };
        let agents =
            ["bin/claude", "bin/codex", "bin/opencode", "bin/make"].map(|path| (path, AGENT));
        for (path, text) in agents.iter().chain(files).chain(&[("repo/.git/HEAD", "")]) {
            std::fs::create_dir_all(machine.path(path).parent().unwrap()).unwrap();
            std::fs::write(machine.path(path), text).unwrap();
        }
        succeed(std::process::Command::new("chmod").args(["-R", "+x"]).arg(machine.path("bin")));
        machine
    }

    fn path(&self, path: &str) -> PathBuf {
        self.home.path().join(path)
    }

    /// `line` is what follows `proxium local`.
    async fn start(&self, line: &str, variables: &[(&str, &str)]) -> Run {
        _ = std::fs::remove_file(self.path("started"));
        let mut command = proxium(&["local"]);
        command.args(line.split(' ')).current_dir(self.path("repo")).env("HOME", self.home.path());
        command.env(
            "PATH",
            format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap()),
        );
        let router =
            Process::start(command.envs(self.internet.variables()).envs(variables.iter().copied()));
        eventually("the agent starts", async || self.path("started").exists()).await;
        Run { router, started: std::fs::read_to_string(self.path("started")).unwrap() }
    }

    /// The host and path at which a call to this address of the router arrives.
    async fn destination(&self, url: &str, headers: &[(&str, &str)]) -> String {
        let request = client().post(url).bearer_auth("own").json(&json!({"model": "m"}));
        let request =
            headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        assert_eq!(request.send().await.unwrap().status(), 200, "{url}");
        let seen = self.mock.last();
        assert_eq!(seen.headers["authorization"], "Bearer own");
        format!("{}{}", seen.headers["host"].to_str().unwrap(), seen.uri)
    }
}

impl Run {
    /// What follows `lead` on the last line that starts with it.
    fn given(&self, lead: &str) -> &str {
        let mut found = self.started.lines().filter_map(|line| line.strip_prefix(lead));
        found
            .next_back()
            .unwrap_or_else(|| panic!("no {lead} in {}", self.started))
            .trim_matches('"')
    }

    fn opencode_base_url(&self, provider: &str) -> String {
        let config: Value = serde_json::from_str(self.given("OPENCODE_CONFIG_CONTENT=")).unwrap();
        config["provider"][provider]["options"]["baseURL"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn assert_bypasses(&self, cause: &str) {
        let log = self.router.log();
        assert!(log.contains("bypasses the router") && log.contains(cause), "{cause}: {log}");
        assert!(!self.started.contains(&self.router.get("url")), "{}", self.started);
    }
}

fn claude_settings(path: &str) -> String {
    json!({"env": {"ANTHROPIC_BASE_URL": format!("https://relay.example/{path}")}}).to_string()
}

#[tokio::test]
async fn claude_codes_strongest_settings_name_the_upstream_and_lose_to_the_router() {
    let files = [
        ".claude.json",
        ".claude/settings.json",
        "repo/.claude/settings.json",
        "repo/.claude/settings.local.json",
    ];
    for count in 1..=files.len() {
        // As Windows saves them.
        let texts: Vec<String> = (0..count)
            .map(|n| format!("\u{feff}{}\r\n", claude_settings(&n.to_string())))
            .collect();
        let machine = Machine::with(
            &files.into_iter().zip(texts.iter().map(String::as_str)).collect::<Vec<_>>(),
        )
        .await;
        let run = machine
            .start("-- claude -p Go", &[("ANTHROPIC_BASE_URL", "https://relay.example/variable")])
            .await;
        let flag: Value =
            serde_json::from_str(&format!(r#"{{"env":{}"#, run.given(r#"argument={"env":"#)))
                .unwrap();
        let url = format!("{}/v1/messages", flag["env"]["ANTHROPIC_BASE_URL"].as_str().unwrap());
        assert_eq!(
            machine.destination(&url, &[]).await,
            format!("relay.example/{}/v1/messages", count - 1)
        );
        assert_eq!(run.given("no_proxy="), "127.0.0.1");
    }
}

#[tokio::test]
async fn an_agent_that_cannot_be_routed_starts_untouched_and_the_user_is_told_first() {
    let bedrock = json!({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}).to_string();
    let relay = claude_settings("team");
    for (agent, file, text, cause) in [
        ("claude", ".claude/settings.json", &*bedrock, "CLAUDE_CODE_USE_BEDROCK"),
        ("claude", "repo/.claude/settings.json", &*relay, "have not trusted this folder"),
        (
            "claude",
            ".claude/settings.json",
            "{\"env\": {\"KEY\": \"sk-secret\",\n",
            "settings.json cannot be read: line 2",
        ),
        (
            "codex",
            ".codex/config.toml",
            "a = 1\ntoken = sk-secret",
            "config.toml cannot be read: line 2",
        ),
        (
            "codex",
            ".codex/config.toml",
            "openai_base_url = 'https://a:sk-secret@relay.example'",
            "no password",
        ),
        ("codex", ".codex/config.toml", "model_provider = 'amazon-bedrock'", "amazon-bedrock"),
        ("codex --oss", ".codex/config.toml", "", "--oss"),
        (
            "opencode",
            "repo/opencode.jsonc",
            "{\"apiKey\": \"sk-secret\" [",
            "opencode.jsonc cannot be read",
        ),
    ] {
        let machine = Machine::with(&[(file, text)]).await;
        let run = machine.start(&format!("-- {agent}"), &[]).await;
        run.assert_bypasses(cause);
        assert!(!run.router.log().contains("sk-secret"));
        assert_eq!(std::fs::read_to_string(machine.path(file)).unwrap(), text);
    }
}

#[tokio::test]
async fn with_an_upstream_given_an_unreadable_file_is_only_named() {
    let machine = Machine::with(&[(".codex/config.toml", "[")]).await;
    let run = machine.start("--upstream https://relay.example/given -- codex", &[]).await;
    assert!(run.router.log().contains("config.toml cannot be read"));
    let url = format!("{}/responses", run.given("argument=openai_base_url="));
    assert_eq!(machine.destination(&url, &[]).await, "relay.example/given/responses");
}

#[tokio::test]
async fn codexs_calls_follow_its_own_configuration_and_its_programs_follow_the_variables() {
    let config = "model_providers.own = {name = 'Own', base_url = 'https://relay.example/own'}";
    let machine = Machine::with(&[
        (".codex/config.toml", config),
        (".codex/work.config.toml", "model_provider = 'own'"),
        (".codex/auth.json", r#"{"auth_mode": "chatgpt", "tokens": {}}"#),
    ])
    .await;
    let (built_in, own) = ("argument=openai_base_url=", "argument=model_providers.own.base_url=");
    for (arguments, setting, expected) in [
        ("exec", built_in, "chatgpt.com/backend-api/codex"),
        ("exec -c openai_base_url=https://relay.example/flag", built_in, "relay.example/flag"),
        (
            "-c chatgpt_base_url=\"https://relay.example/backend/\"",
            built_in,
            "relay.example/backend/codex",
        ),
        ("exec --profile work", own, "relay.example/own"),
    ] {
        let run = machine
            .start(
                &format!("-- codex {arguments}"),
                &[("OPENAI_BASE_URL", "https://relay.example/sdk")],
            )
            .await;
        let url = format!("{}/responses", run.given(setting));
        assert_eq!(
            machine.destination(&url, &[("chatgpt-account-id", "a")]).await,
            format!("{expected}/responses")
        );
        let url = format!("{}/embeddings", run.given("OPENAI_BASE_URL="));
        assert_eq!(machine.destination(&url, &[]).await, "relay.example/sdk/embeddings");
        assert!(run.router.log().contains("Codex ignores OPENAI_BASE_URL"));
    }
}

#[tokio::test]
async fn opencodes_providers_keep_their_own_addresses_whoever_starts_it() {
    let global =
        r#"{"provider": {"anthropic": {"options": {"baseURL": "https://relay.example/global"}}}}"#;
    let project = r#"{
        // Comments and trailing commas are allowed.
        "model": "openrouter/some-model",
        "provider": {"own": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "https://{env:RELAY}/own"}},},
    }"#;
    let machine = Machine::with(&[
        (".config/opencode/opencode.json", global),
        ("repo/opencode.jsonc", project),
    ])
    .await;
    for agent in ["opencode", "make"] {
        let variables =
            [("RELAY", "relay.example"), ("OPENCODE_CONFIG_CONTENT", r#"{"theme": "own"}"#)];
        let run = machine.start(&format!("-- {agent}"), &variables).await;
        for (provider, path, expected) in [
            ("anthropic", "/messages", "relay.example/global"),
            ("openai", "/responses", "api.openai.com/v1"),
            ("own", "/chat/completions", "relay.example/own"),
        ] {
            assert_eq!(
                machine.destination(&(run.opencode_base_url(provider) + path), &[]).await,
                format!("{expected}{path}")
            );
        }
        assert!(run.given("OPENCODE_CONFIG_CONTENT=").contains(r#""theme":"own""#));
        assert_eq!(
            run.router.log().contains("provider openrouter bypasses the router"),
            agent == "opencode"
        );
    }
}

#[tokio::test]
async fn the_router_passes_on_what_it_has_no_route_for() {
    let machine = Machine::with(&[]).await;
    let run = machine.start("-- make", &[]).await;
    let (url, anthropic) = (run.router.get("url"), [("anthropic-version", "2023-06-01")]);
    for (path, headers, host) in [
        ("/v1/embeddings", &[][..], "api.openai.com"),
        ("/v1/threads/thread_1/messages?limit=2", &[], "api.openai.com"),
        ("/v1/messages/batches", &anthropic, "api.anthropic.com"),
        ("/v1/files", &anthropic, "api.anthropic.com"),
    ] {
        assert_eq!(
            machine.destination(&format!("{url}{path}"), headers).await,
            format!("{host}{path}")
        );
    }
    let upload = vec![0xff; 33 << 20];
    for (method, path, body) in [
        ("GET", "/v1/models", &[][..]),
        ("GET", "/v1/chat/completions", &[]),
        ("DELETE", "/v1/responses/resp_1", &[]),
        ("POST", "/v1/batches/batch_1/cancel", &[]),
        ("POST", "/v1/files", &upload),
    ] {
        machine.mock.will(proxium_simulator::Raw::json(418, "as it came"));
        let request =
            client().request(method.parse().unwrap(), format!("{url}{path}")).bearer_auth("own");
        let response = request.body(body.to_vec()).send().await.unwrap();
        assert_eq!(
            (response.status().as_u16(), &*response.text().await.unwrap()),
            (418, "as it came"),
            "{path}"
        );
        let seen = machine.mock.last();
        assert!(seen.method == method && seen.uri == path && seen.raw == body);
    }
    let report: Value =
        client().get(url + "/_plan/stats").send().await.unwrap().json().await.unwrap();
    assert_has!(report, {"requests": 2, "unpriced_requests": 2}); // The embeddings and the batch.
}
