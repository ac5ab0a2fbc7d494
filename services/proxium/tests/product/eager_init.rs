//! `proxium eager init`, on made-up settings of each agent.

use std::path::Path;
use std::process::Command;

use proxium_simulator::Provider;
use proxium_simulator::planner::example_toolbox;
use serde_json::json;

use crate::support::*;

const PROXIUM: &str = env!("CARGO_BIN_EXE_proxium");

/// A server whose tools have annotations. It ignores its arguments.
const ANNOTATED: &str = r#"while read -r line; do
    case $line in
        *'"initialize"'*) result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}' ;;
        *'"tools/list"'*) result='{"tools":[{"name":"look","inputSchema":{},"annotations":{"readOnlyHint":true,"openWorldHint":false}},{"name":"fetch","inputSchema":{},"annotations":{"readOnlyHint":true}},{"name":"two\nlines","inputSchema":{}}]}' ;;
        *) continue ;;
    esac
    id=${line#*'"id":'}
    printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "${id%%[!0-9]*}" "$result"
done"#;

fn save(home: &Path, name: &str, text: impl ToString) {
    let path = home.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, text.to_string()).unwrap();
}

/// The home folder is the project's folder too.
fn init(home: &Path) -> Command {
    let mut command = proxium(&["eager", "init"]);
    command.env("HOME", home).current_dir(home);
    command
}

fn draft(home: &Path) -> String {
    std::fs::read_to_string(home.join("eager.toml")).unwrap()
}

#[tokio::test]
async fn each_agents_servers_are_drafted_with_their_flags_and_without_their_secrets() {
    let dir = scratch();
    let home = &dir.path().canonicalize().unwrap();
    let url = example_toolbox().serve_http().await.unwrap();
    save(home, "server.sh", ANNOTATED);
    let env = json!({"API_KEY": "hunter-one", "PORT": "80", "OTHER": "${MINE}"});
    let user = json!({"command": "sh", "args": ["server.sh", "--token", "hunter-two"], "env": env});
    let local = json!({"command": "sh", "args": ["server.sh", "db://me:hunter-three@here"]});
    let projects = json!({home.to_str().unwrap(): {"mcpServers": {"local": local}}});
    save(home, ".claude.json", json!({"mcpServers": {"user": user}, "projects": projects}));
    let web = json!({"url": format!("{url}?k=hunter-four"), "headers": {"Authorization": "Bearer hunter-five"}});
    save(home, ".mcp.json", json!({"mcpServers": {"web": web}}));
    let codex = format!("[mcp_servers.codex]\nurl = '{url}'\nbearer_token_env_var = 'MINE'");
    save(home, ".codex/config.toml", codex);
    let opencode = json!({"mcp": {"open": {"type": "local", "command": ["sh", "server.sh"]}}});
    save(home, ".config/opencode/opencode.json", format!("// Mine.\n{opencode}"));

    // The server over HTTP runs on this thread.
    let mut command = tokio::process::Command::from(init(home));
    let output = command.env("MINE", "hunter-six").output().await.unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = draft(home);
    for line in [
        "# [servers.local]",
        "# [servers.web]",
        "# [servers.codex]",
        "# command = [\"sh\", \"server.sh\"]",
        "# env_from.API_KEY = \"MCP_USER_API_KEY\"",
        "# env_from.ARGUMENT_3 = \"MCP_USER_ARGUMENT_3\"",
        "# env_from.OTHER = \"MINE\"",
        "# env.PORT = \"80\"",
        "# api_key_env = \"MINE\"",
        "# api_key_env = \"MCP_WEB_TOKEN\"",
        "# look = { side_effect_free = true, speculatable = true, deterministic = true }",
        "# fetch = { side_effect_free = true, speculatable = true }",
        "# \"two\\nlines\" = {}",
    ] {
        assert!(text.lines().any(|own| own == line), "{line}: {text}\n{output:?}");
    }
    assert!(!text.contains("hunter"), "{text}");
}

#[tokio::test]
async fn a_draft_runs_once_it_is_uncommented() {
    let home = scratch();
    let tools =
        json!({"command": PROXIUM, "args": ["simulated-tools"], "env": {"OWN": "${PLANNER_KEY}"}});
    save(home.path(), ".mcp.json", json!({"mcpServers": {"box": tools}}));
    succeed(init(home.path()).env("PLANNER_KEY", "any"));
    let text = draft(home.path());
    let servers: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("# ")).collect();
    let planner = Provider::forgetful(echo_goal).await.unwrap();
    let eager = EagerClient::with(&planner, &servers.join("\n")).await;
    let output = eager.plan("return (await tools.process({name: 'OWN'})).value").await;
    assert_eq!(output["result"], "sk-planner");
}

#[test]
fn what_cannot_be_used_is_named_and_the_rest_is_written() {
    let home = scratch();
    let servers = json!({
        "box": {"command": PROXIUM, "args": ["simulated-tools"]},
        "plans": {"command": PROXIUM, "args": ["eager", "--config", "old.toml"]},
        "gone": {"command": "/no/such/program"},
        "unset": {"command": "sh", "args": ["${NOT_SET}"]},
    });
    save(home.path(), ".claude.json", json!({"mcpServers": servers}));
    save(home.path(), ".codex/config.toml", "\nkey = 'hunter");
    let off = json!({"command": ["touch", "started"], "enabled": false});
    save(home.path(), "opencode.json", json!({"mcp": {"off": off}}));
    let output = init(home.path()).output().unwrap();
    let said = String::from_utf8(output.stderr).unwrap();
    for words in ["Proxium's own", "server gone", "NOT_SET is not set", "config.toml: line 2"] {
        assert!(said.contains(words) && !said.contains("hunter"), "{words}: {said}");
    }
    let text = draft(home.path());
    assert!(output.status.success() && text.contains("[servers.box]"), "{text}");
    assert!(!text.contains("servers.plans") && !home.path().join("started").exists());
}

#[test]
fn no_file_is_overwritten_and_none_is_written_with_no_server() {
    let home = scratch();
    let tools = json!({"command": PROXIUM, "args": ["simulated-tools"]});
    save(home.path(), ".mcp.json", json!({"mcpServers": {"box": tools}}));
    assert!(complaint(init(home.path()).arg("codex")).contains("found no MCP server"));
    assert!(!home.path().join("eager.toml").exists());

    save(home.path(), "eager.toml", "mine");
    assert!(complaint(&mut init(home.path())).contains("eager.toml exists"));
    succeed(init(home.path()).env("PROXIUM_CONFIG", "other.toml"));
    assert!(draft(home.path()) == "mine" && home.path().join("other.toml").exists());
}
