//! Claude Code and opencode keep their own address, proxy and login.

use proxium_simulator::{Move, Provider};
use serde_json::json;

use crate::support::*;
use crate::workplace::{OWN_KEY, PROXIUM, Workplace, behind};
use crate::{LAST_WORDS, has_tools};

#[tokio::test]
async fn the_address_proxy_and_certificates_in_claude_codes_settings_become_the_routers() {
    let (place, provider) =
        (Workplace::new(), Provider::recording(|_| Move::says(LAST_WORDS).into()).await.unwrap());
    let internet = FakeInternet::before(&provider).await;
    let variables = json!({
        "ANTHROPIC_BASE_URL": "https://relay.example/team", "ANTHROPIC_CUSTOM_HEADERS": "x-team: red",
        "HTTPS_PROXY": internet.proxy, "NO_PROXY": "intranet.example", "NODE_EXTRA_CA_CERTS": internet.certificate.path(),
    });
    place.write(".claude/settings.json", &json!({"env": variables}).to_string());
    place.write("own.json", &json!({"env": {"ANTHROPIC_API_KEY": "sk-from-the-flag"}}).to_string());
    for (flags, key) in [("", OWN_KEY), ("--settings ../own.json", "sk-from-the-flag")] {
        let output = place
            .shell(
                &provider,
                &format!("{PROXIUM} local --plan-reuse shadow -- claude {flags} -p Go"),
            )
            .await;
        assert!(output.contains(LAST_WORDS) && output.contains("Proxium: 1 call,"), "{output}");
        let call = provider.seen().into_iter().rfind(|seen| has_tools(seen)).unwrap();
        assert!(call.is_instructed() && call.uri.path() == "/team/v1/messages");
        assert_eq!(
            ["host", "x-team", "x-api-key"].map(|name| &call.headers[name]),
            ["relay.example", "red", key]
        );
    }
}

#[tokio::test]
async fn pruning_says_before_and_after_a_run_that_it_cannot_act_on_claude_codes_default_model() {
    let place = Workplace::new();
    let read = proxium_simulator::Call::new(
        "Read",
        json!({"file_path": place.repository().join("a.txt")}),
    );
    let provider = crate::local::scripted(move |seen| match seen.results().len() {
        0 => thinking([read.clone()]),
        _ => Move::says(LAST_WORDS),
    });
    let output = place.run_local(&provider.await, "--prune -- claude -p Go").await;
    assert!(output.contains("pruning cannot act on it without --drop-thinking"), "{output}");
    assert!(output.contains("Pruning cannot act on 1 call of claude-code"), "{output}");
}

#[tokio::test]
async fn opencode_with_a_chatgpt_login_goes_through_proxium_and_keeps_the_gateway_key_from_chatgpt()
{
    let (place, provider) =
        (Workplace::new(), Provider::recording(crate::codex::openai).await.unwrap());
    let (internet, mut app) = (FakeInternet::before(&provider).await, App::in_mode("shadow").await);
    let login = json!({"type": "oauth", "access": "made-up", "refresh": "made-up", "expires": 4_102_444_800_000_u64, "accountId": "account"});
    place.write(".local/share/opencode/auth.json", &json!({"openai": login}).to_string());
    let openai = json!({"name": "openai", "base_url": "https://api.openai.com/v1", "formats": ["responses"], "passthrough": true});
    app.op("set_provider", openai).await;
    let pod = app.pod_behind(&internet);
    app.url = pod.get("url");
    for start in
        [place.recipe(&app, "opencode"), format!("{PROXIUM} local --plan-reuse shadow -- opencode")]
    {
        // The login is a built-in plugin's work.
        let line = format!(
            "-u OPENCODE_DISABLE_DEFAULT_PLUGINS {} {start} run --model openai/gpt-5.5 Go",
            behind(&internet)
        );
        assert!(place.shell(&provider, &line).await.contains(LAST_WORDS));
        let call = provider.seen().into_iter().rfind(|seen| has_tools(seen)).unwrap();
        assert!(
            call.is_instructed() && call.uri.path() == "/backend-api/codex/responses",
            "{start}"
        );
        assert!(
            call.headers["host"] == "chatgpt.com"
                && call.headers["authorization"] == "Bearer made-up"
        );
    }
    assert!(provider.seen().iter().all(|seen| !seen.headers.contains_key("x-proxium-key")));
}
