//! A ChatGPT workspace's data residency, through the local router.

use proxium_simulator::{Move, Provider, Raw, Script, Seen};
use serde_json::json;

use crate::support::*;

const LOOKUP: &str = "/backend-api/wham/accounts/check";
const REGION: &str = "x-openai-account-routing-override";

fn chatgpt(seen: &Seen) -> Script {
    if seen.uri.path() != LOOKUP {
        return Move::says("Done.").into();
    }
    let accounts = [
        ("open", "NO_CONSTRAINT", "NO_CONSTRAINT"),
        ("regional", "https://relay.example", "us"),
        ("marked", "https://chatgpt.com", "us_cr"),
        ("plain", "http://relay.example", "us"),
    ];
    let accounts = accounts.map(|(id, origin, region)| {
        json!({"id": id, "workspace_backend_origin": origin, "account_routing_override": region})
    });
    match seen.headers["chatgpt-account-id"].to_str().unwrap() {
        "expired" => Raw::error(401, "expired").into(),
        "down" => Raw::error(500, "down").into(),
        _ => Raw::json(200, json!({"accounts": accounts})).into(),
    }
}

#[tokio::test]
async fn codexs_calls_go_where_their_workspace_says_or_nowhere() {
    let (provider, home) = (Provider::recording(chatgpt).await.unwrap(), scratch());
    let internet = FakeInternet::before(&provider).await;
    let mut command = proxium(&["local"]);
    let router = Process::start(command.env("HOME", home.path()).envs(internet.variables()));
    let url = format!("{}/v1/responses", router.get("url"));
    let call = async |account: &str| {
        let request = client().post(&url).bearer_auth("login").header("originator", "codex_exec");
        let request = request.header("chatgpt-account-id", account);
        request.json(&json!({"model": "m", "input": "Go."})).send().await.unwrap().status()
    };

    for (account, host, region) in [
        ("open", "chatgpt.com", None),
        ("regional", "relay.example", Some("us")),
        ("marked", "chatgpt.com", Some("us_cr")),
        ("regional", "relay.example", Some("us")),
    ] {
        assert_eq!(call(account).await, 200, "{account}");
        let seen = provider.seen().pop().unwrap();
        assert_eq!(seen.headers["host"], host);
        assert_eq!(seen.uri.path(), "/backend-api/codex/responses");
        assert_eq!(seen.headers.get(REGION).map(|value| value.to_str().unwrap()), region);
    }
    let lookups = || provider.seen().iter().filter(|seen| seen.uri.path() == LOOKUP).count();
    assert_eq!(lookups(), 3);

    for (account, status) in [("expired", 401), ("down", 502), ("plain", 502), ("unlisted", 502)] {
        assert_eq!(call(account).await, status, "{account}");
    }
    assert_eq!(provider.seen().len() - lookups(), 4);
}
