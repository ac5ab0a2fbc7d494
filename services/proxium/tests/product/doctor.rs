//! `proxium doctor`, on the set-ups that people have. It starts no agent, so the agents here are empty files.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::*;

/// Every credential in a set-up has the word `secret` in it.
fn checkup(agent: &str, variables: &[(&str, &str)], files: &[(&str, String)]) -> Value {
    let home = scratch();
    for (path, text) in files.iter().chain([&(agent, String::new())]) {
        let path = home.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, text).unwrap();
        std::fs::set_permissions(path, PermissionsExt::from_mode(0o700)).unwrap();
    }
    let [json, text] = ["1", "0"].map(|as_json| {
        let mut command = proxium(&["doctor"]);
        command.env("HOME", home.path()).env("PATH", home.path()).env("PROXIUM_JSON", as_json);
        succeed(command.envs(variables.iter().copied()).current_dir(home.path()))
    });
    assert!(
        !json.contains("secret") && !text.contains("secret") && text.starts_with(agent),
        "{json}{text}"
    );
    let mut report: Value = serde_json::from_str(&json).unwrap();
    assert_eq!(report["not_installed"].as_array().unwrap().len(), 2);
    report["agents"][0].take()
}

/// For plan reuse, pruning and cache keeping.
fn can_act(finding: &Value) -> Vec<bool> {
    finding["savers"].as_array().unwrap().iter().map(|saver| saver["can_act"] == true).collect()
}

#[test]
fn claude_code() {
    let key = ("ANTHROPIC_API_KEY", "secret");
    let plain = checkup("claude", &[key], &[]);
    assert_has!(plain, {"calls": [{"sign_in": "api_key", "go_to": "https://api.anthropic.com"}], "bypass": null, "proxy": null});
    assert!(
        can_act(&plain) == [true, false, true]
            && plain["savers"][0]["why"].to_string().contains("auto mode")
    );

    let subscriber = checkup(
        "claude",
        &[("ANTHROPIC_MODEL", "claude-sonnet-4-5")],
        &[(".claude/.credentials.json", "secret".to_owned())],
    );
    assert!(
        subscriber["calls"][0]["sign_in"] == "subscription"
            && can_act(&subscriber) == [true, true, false]
    );

    let token = checkup("claude", &[("ANTHROPIC_AUTH_TOKEN", "sk-ant-oat01-secret")], &[]);
    assert_has!(token["calls"], [{"sign_in": "subscription"}]);

    let settings = |env: Value| [(".claude/settings.json", json!({"env": env}).to_string())];
    let proxy = ("HTTPS_PROXY", "http://user:secret@proxy.example:3128");
    let relayed = checkup(
        "claude",
        &[key, proxy],
        &settings(json!({"ANTHROPIC_BASE_URL": "https://relay.example/secret"})),
    );
    assert_has!(relayed, {"calls": [{"go_to": "https://relay.example"}], "proxy": "http://proxy.example:3128", "bypass": null});

    let on_bedrock = checkup("claude", &[], &settings(json!({"CLAUDE_CODE_USE_BEDROCK": "1"})));
    assert_has!(on_bedrock, {"calls": [{"sign_in": "cloud"}], "savers": []});
    assert!(on_bedrock["bypass"].to_string().contains("CLAUDE_CODE_USE_BEDROCK is on"));
}

#[test]
fn codex() {
    let login = [(
        ".codex/auth.json",
        json!({"auth_mode": "chatgpt", "tokens": {"access_token": "secret"}}).to_string(),
    )];
    for variables in [&[][..], &[("OPENAI_API_KEY", "secret")]] {
        let finding = checkup("codex", variables, &login);
        assert_has!(finding["calls"], [{"sign_in": "subscription", "go_to": "https://chatgpt.com/backend-api/codex"}]);
        assert!(
            can_act(&finding) == [true, true, false]
                && finding["savers"][0]["why"].to_string().contains("--wide")
        );
    }
    let with_key = checkup("codex", &[("OPENAI_API_KEY", "secret")], &[]);
    assert_has!(with_key["calls"], [{"sign_in": "api_key", "go_to": "https://api.openai.com"}]);
    let older = checkup(
        "codex",
        &[("OPENAI_API_KEY", "secret")],
        &[(".codex/config.toml", "model = 'gpt-5.1'".to_owned())],
    );
    assert!(can_act(&with_key)[2] && !can_act(&older)[2]);
    let broken = checkup("codex", &[], &[(".codex/config.toml", "token = 'secret".to_owned())]);
    assert!(broken["bypass"].to_string().contains("config.toml"));
}

#[test]
fn opencode() {
    let login = json!({"openai": {"type": "oauth", "access": "secret"}}).to_string();
    let finding = checkup("opencode", &[], &[(".local/share/opencode/auth.json", login)]);
    assert_has!(finding["calls"], [{"sign_in": "subscription", "go_to": "https://chatgpt.com/backend-api/codex"}]);
    assert!(finding["notes"].to_string().contains("straight to chatgpt.com"));
    let config = json!({"model": "openrouter/x"}).to_string();
    let unrouted = checkup("opencode", &[], &[(".config/opencode/opencode.json", config)]);
    assert!(unrouted["bypass"].to_string().contains("openrouter") && can_act(&unrouted).is_empty());
}
