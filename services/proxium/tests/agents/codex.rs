//! Codex on its default model stays itself: the same login, host, requests, sessions and tools as alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use proxium_simulator::{Call, Move, Provider, Raw, Script, Seen};
use regex::Regex;
use serde_json::{Value, json};

use crate::LAST_WORDS;
use crate::support::*;
use crate::workplace::{CHATGPT_TOKEN, OWN_KEY, PROXIUM, Workplace, behind};

const EXEC: &str = "exec --skip-git-repo-check";

/// OpenAI's API and ChatGPT's backend. The model searches the web if the prompt asks for that.
pub(crate) fn openai(seen: &Seen) -> Script {
    let account = json!({"id": "account", "workspace_backend_origin": "NO_CONSTRAINT", "account_routing_override": "NO_CONSTRAINT"});
    match seen.uri.path() {
        _ if seen.headers.contains_key("upgrade") => Raw::error(426, "no WebSockets").into(),
        path if path.ends_with("/accounts/check") => {
            Raw::json(200, json!({"accounts": [account]})).into()
        }
        path if path.ends_with("/alpha/search") => {
            Raw::json(200, json!({"output": "What the web says."})).into()
        }
        path if !path.ends_with("/responses") => Raw::error(404, "no such route").into(),
        _ if seen.contains("Search the web.") && seen.results().is_empty() => {
            Call::new("exec", json!("text(await tools.web__run({search_query: [{q: 'proxium'}]}))"))
                .into()
        }
        _ => Move::says(LAST_WORDS).into(),
    }
}

struct Bench {
    place: Workplace,
    provider: Provider,
    internet: FakeInternet,
}

impl Bench {
    async fn new(with_chatgpt: bool) -> Self {
        let (place, provider) = (Workplace::new(), Provider::recording(openai).await.unwrap());
        if with_chatgpt {
            place.sign_codex_in_with_chatgpt();
        }
        Self { internet: FakeInternet::before(&provider).await, place, provider }
    }

    /// Returns the run's last call, and what it printed.
    async fn run(&self, line: &str) -> (Arc<Seen>, String) {
        let before = self.provider.seen().len();
        let output =
            self.place.shell(&self.provider, &format!("{} {line}", behind(&self.internet))).await;
        let is_call =
            |seen: &&Arc<Seen>| seen.method == "POST" && seen.uri.path().ends_with("/responses");
        (self.provider.seen()[before..].iter().rfind(is_call).unwrap().clone(), output)
    }

    async fn run_local(&self, flags: &str, arguments: &str) -> Arc<Seen> {
        let (call, output) =
            self.run(&format!("{PROXIUM} local {flags} -- codex {EXEC} {arguments}")).await;
        assert!(
            (1..=3).any(|calls| output.contains(&format!("Proxium: {calls} call"))),
            "{output}"
        );
        call
    }
}

/// The request's address, headers and body, less the ids and times that differ between any two runs.
fn comparable(seen: &Seen, body: &Value) -> (String, BTreeMap<String, String>, String) {
    let changing =
        Regex::new(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9]{10,}(\.[0-9]+)?").unwrap();
    let steady = |text: &str| changing.replace_all(text, "_").into_owned();
    // The first three are about the connection. Codex itself leaves the last out for any address but OpenAI's.
    let aside =
        ["accept-encoding", "content-encoding", "content-length", "x-codex-installation-id"];
    let headers = seen.headers.iter().filter(|(name, _)| !aside.contains(&name.as_str()));
    let headers = headers.map(|(name, value)| (name.to_string(), steady(value.to_str().unwrap())));
    let mut body = body.clone();
    body.sort_all_objects();
    (seen.uri.to_string(), headers.collect(), steady(&body.to_string()))
}

fn without_injection(value: &Value) -> Value {
    let is_injected = |item: &&Value| {
        item["text"].as_str().is_some_and(|text| text.starts_with("# Planning ahead"))
    };
    match value {
        Value::Array(items) => {
            items.iter().filter(|item| !is_injected(item)).map(without_injection).collect()
        }
        Value::Object(members) => {
            let own = members.iter().filter(|(name, _)| *name != "proxium_next");
            own.map(|(name, member)| (name.clone(), without_injection(member))).collect()
        }
        other => other.clone(),
    }
}

#[tokio::test]
async fn through_the_router_it_sends_what_it_sends_alone_and_to_the_same_host() {
    // OPENAI_API_KEY is exported in both, and a login wins over it.
    for (with_chatgpt, host, token) in
        [(false, "api.openai.com", OWN_KEY), (true, "chatgpt.com", CHATGPT_TOKEN)]
    {
        let bench = Bench::new(with_chatgpt).await;
        let (alone, _) = bench.run(&format!("codex {EXEC} Go")).await;
        assert!(
            alone.headers["host"] == host
                && alone.headers["authorization"] == format!("Bearer {token}")
        );
        let through = bench.run_local("--plan-reuse shadow --wide", "Go").await;
        assert!(through.is_instructed() && through.contains("web__run"));
        assert_eq!(
            comparable(&through, &without_injection(&through.body)),
            comparable(&alone, &alone.body)
        );

        let searched = bench.run_local("", "'Search the web.'").await;
        let search = bench
            .provider
            .seen()
            .into_iter()
            .find(|seen| seen.uri.path().ends_with("/alpha/search"));
        assert!(
            searched.results()[0].contains("What the web says.")
                && search.unwrap().headers["host"] == host
        );
    }
}

#[tokio::test]
async fn a_workspace_with_data_residency_keeps_its_host_and_region() {
    let account = json!({"id": "account", "workspace_backend_origin": "https://relay.example", "account_routing_override": "us"});
    let provider = Provider::recording(move |seen| {
        if seen.uri.path().ends_with("/accounts/check") {
            Raw::json(200, json!({"accounts": [account]})).into()
        } else {
            openai(seen)
        }
    });
    let (place, provider) = (Workplace::new(), provider.await.unwrap());
    place.sign_codex_in_with_chatgpt();
    let bench = Bench { internet: FakeInternet::before(&provider).await, place, provider };
    let (alone, _) = bench.run(&format!("codex {EXEC} Go")).await;
    for call in [alone, bench.run_local("", "Go").await] {
        assert_eq!(call.headers["host"], "relay.example");
        assert_eq!(call.uri.path(), "/backend-api/codex/responses");
        assert_eq!(call.headers["x-openai-account-routing-override"], "us");
    }
}

#[tokio::test]
async fn a_session_resumes_across_the_router_in_both_directions() {
    let bench = Bench::new(true).await;
    bench.run(&format!("codex {EXEC} 'Made alone.'")).await;
    assert!(bench.run_local("", "resume --last Again").await.contains("Made alone."));

    let session = bench.run_local("", "'Made through it.'").await.headers["session-id"].clone();
    let (resumed, _) =
        bench.run(&format!("codex {EXEC} resume {} Again", session.to_str().unwrap())).await;
    assert!(resumed.contains("Made through it."));
}

#[tokio::test]
async fn a_session_of_the_first_release_resumes_by_its_id_and_as_the_last() {
    let bench = Bench::new(false).await;
    // The arguments that release 0.1.0 gave Codex.
    let released = r#"-c model_provider=proxium -c 'model_providers.proxium={name="Proxium",base_url="https://api.openai.com/v1",wire_api="responses",env_key="OPENAI_API_KEY"}'"#;
    let (first, _) = bench.run(&format!("codex {released} {EXEC} 'Made by the release.'")).await;
    for which in ["--last", first.headers["session-id"].to_str().unwrap()] {
        let resumed = bench.run_local("", &format!("resume {which} Again")).await;
        assert!(
            resumed.contains("Made by the release.") && resumed.headers["host"] == "api.openai.com"
        );
    }
}

#[tokio::test]
async fn with_no_login_it_still_runs_on_an_exported_key() {
    let bench = Bench::new(false).await;
    std::fs::remove_file(bench.place.home().join(".codex/auth.json")).unwrap();
    let call = bench.run_local("", "Go").await;
    assert!(
        call.headers["authorization"] == format!("Bearer {OWN_KEY}") && call.contains("web__run")
    );
}

#[tokio::test]
async fn its_line_for_a_deployment_keeps_its_chatgpt_login_and_its_web_search() {
    let (bench, mut app) = (Bench::new(true).await, App::new().await);
    let provider = json!({"name": "openai", "base_url": "https://api.openai.com/v1", "formats": ["responses"], "passthrough": true});
    app.op("set_provider", provider).await;
    let pod = app.pod_behind(&bench.internet);
    app.url = pod.get("url");
    let (call, _) =
        bench.run(&format!("{} {EXEC} 'Search the web.'", bench.place.recipe(&app, "Codex"))).await;
    assert!(call.results()[0].contains("What the web says."), "{:?}", call.results());
    assert!(
        call.headers["host"] == "chatgpt.com"
            && call.headers["authorization"] == format!("Bearer {CHATGPT_TOKEN}")
    );
    assert!(
        bench.provider.seen().iter().all(|seen| !format!("{:?}", seen.headers).contains(&app.key))
    );
}

#[tokio::test]
async fn under_the_router_it_skips_a_read_with_wide_plans_and_is_told_when_it_cannot() {
    let place = Workplace::new();
    let script = |file: &str| {
        format!("text((await tools.exec_command({{cmd: 'cat {file}', login: false}})).output)")
    };
    let provider = crate::local::scripted(move |seen| {
        let (files, step) = (["a.txt", "b.txt", "c.txt"], seen.results().len());
        let Some(file) = files.get(step) else { return Move::says(LAST_WORDS) };
        let plan = files.get(step + 1).filter(|_| seen.contains("// proxium_next")).map(|next| {
            format!(
                "\n// proxium_next: {}",
                json!([{"tool": "exec", "args": script(next), "guard": {"contains": next}}])
            )
        });
        Move::calls([Call::new("exec", json!(script(file) + plan.unwrap_or_default().as_str()))])
    });
    let (provider, skipping) = (provider.await, "--plan-reuse skip --min-samples 1");
    let output = place.run_local(&provider, &format!("{skipping} -- codex {EXEC} Go")).await;
    assert!(
        output.contains("cannot skip anything without --wide") && output.contains("add --wide"),
        "{output}"
    );
    let output = place.run_local(&provider, &format!("{skipping} --wide -- codex {EXEC} Go")).await;
    assert!(output.contains("1 skipped, 1 of 1 samples matched"), "{output}");
    assert!(provider.seen().pop().unwrap().results()[2].contains("the end of the trail"));
}
