//! The real agents call `plan`, which works through the reference MCP server for files.

use proxium_simulator::{Call, Move, Provider};
use serde_json::json;

use crate::support::*;
use crate::workplace::Workplace;
use crate::{LAST_WORDS, has_tools};

const PROGRAM: &str = "const read = async path => (await tools.read_text_file({path})).content;
const next = (await read('a.txt')).trim().split(' ').pop();
await tools.write_file({path: 'copy.txt', content: await read(next)});
return `copied: ${await read('copy.txt')}`";

/// `line` registers the server that is started by PROXIUM and CONFIG, and runs the agent.
async fn check(tool: &'static str, line: &str) {
    let (place, planner) = (Workplace::new(), Provider::forgetful(echo_goal).await.unwrap());
    let model =
        Provider::recording(move |seen| match has_tools(seen) && seen.results().is_empty() {
            true => Call::new(tool, json!({"goal": PROGRAM})).into(),
            false => Move::says(LAST_WORDS).into(),
        });
    let model = model.await.unwrap();
    let config = planner_at(&planner.base_url(), "chat").replace("PLANNER_KEY", "HOME")
        + "[servers.files]\ncommand = ['mcp-server-filesystem', '.']\n[servers.files.tools]\n\
           read_text_file = {speculatable = true, side_effect_free = true, deterministic = true}\nwrite_file = {}";
    let config = eager_config(&place.repository(), &config);
    let line = line
        .replace("PROXIUM", env!("CARGO_BIN_EXE_proxium"))
        .replace("CONFIG", config.to_str().unwrap());
    let printed = place.run_local(&model, &format!("--plan-reuse off -- {line}")).await;

    let results = model.seen().iter().flat_map(|seen| seen.results()).collect::<String>();
    assert!(
        printed.contains(LAST_WORDS) && results.contains("copied: now see c.txt"),
        "{printed}\n{results}"
    );
    assert_eq!(
        std::fs::read_to_string(place.repository().join("copy.txt")).unwrap(),
        "now see c.txt\n"
    );
}

#[tokio::test]
async fn claude_code_calls_plan() {
    let servers =
        r#"{"mcpServers":{"eager":{"command":"PROXIUM","args":["eager","--config","CONFIG"]}}}"#;
    check(
        "mcp__eager__plan",
        &format!(
            "claude -p Go --model claude-opus-5-6 --mcp-config '{servers}' --allowedTools mcp__eager__plan"
        ),
    )
    .await;
}

#[tokio::test]
async fn a_plan_runs_against_the_reference_filesystem_server() {
    let place = Workplace::new();
    place.write("repository/dot.png", "not really an image");
    let server = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/agents/node_modules/.bin/mcp-server-filesystem"
    );
    let folder = place.repository().display().to_string();
    let config = format!(
        "[servers.files]\ncommand = ['{server}', '{folder}']\n[servers.files.tools]\nwrite_file = {{}}\n\
         read_text_file = {{speculatable = true, side_effect_free = true}}\nread_media_file = {{side_effect_free = true}}\n"
    );
    let planner = Provider::forgetful(echo_goal).await.unwrap();
    let program = format!(
        "const a = await tools.read_text_file({{path: '{folder}/a.txt'}});
         await tools.write_file({{path: '{folder}/copy.txt', content: a.content}});
         const image = await tools.read_media_file({{path: '{folder}/dot.png'}});
         return [image._content[0].mimeType, await tools.read_text_file({{path: '/'}}).catch((error) => error.message.slice(0, 13))]"
    );
    let run = EagerClient::with(&planner, &config).await.plan(&program).await;
    assert_eq!(run["result"], json!(["image/png", "Access denied"]));
    assert_eq!(
        std::fs::read_to_string(place.repository().join("copy.txt")).unwrap(),
        "now see b.txt\n"
    );
}
