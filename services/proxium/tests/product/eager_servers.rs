//! `proxium eager` with tool servers that write their own JSON.

use std::path::Path;

use proxium_simulator::{Provider, Raw, Seen};
use serde_json::json;

use crate::support::*;

const STARTED: &str = r#"{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}"#;
const LISTED: &str = r#"{"tools":[{"name":"row","inputSchema":{"type":"object"}}]}"#;
const ROW: &str =
    r#"{"id":123456789012345678901234567890,"sum":0.12345678901234567891,"far":1e400,"half":0.5}"#;
const TOOLS: &str = "[servers.raw.tools]\nrow = {speculatable = true, side_effect_free = true}";

/// A result with no text, so the structured content is the only source of its digits.
fn called() -> String {
    format!(r#"{{"content":[],"structuredContent":{ROW}}}"#)
}

/// The configuration of a server that answers one call at a time, each in 0.1 s.
fn on_stdio(dir: &Path) -> String {
    let called = called();
    let script = format!(
        r#"while read -r line; do
            case $line in
                *'"initialize"'*) result='{STARTED}' ;;
                *'"tools/list"'*) result='{LISTED}' ;;
                *'"tools/call"'*) result='{called}'; sleep 0.1 ;;
                *) continue ;;
            esac
            id=${{line#*'"id":'}}
            printf '{{"jsonrpc":"2.0","id":%s,"result":%s}}\n' "${{id%%[!0-9]*}}" "$result"
        done"#
    );
    let path = dir.join("server.sh");
    std::fs::write(&path, script).unwrap();
    format!("[servers.raw]\ncommand = ['sh', '{}']\n{TOOLS}", path.display())
}

fn answer_over_http(seen: &Seen, as_events: bool) -> Raw {
    let result = match seen.body["method"].as_str() {
        Some("initialize") => STARTED.to_owned(),
        Some("tools/list") => LISTED.to_owned(),
        Some("tools/call") if seen.contains("busy") => return Raw::error(429, "later"),
        Some("tools/call") => called(),
        Some(_) => return Raw { status: 202, ..Raw::default() },
        None => return Raw::error(405, "only POST"),
    };
    let message = format!(r#"{{"jsonrpc":"2.0","id":{},"result":{result}}}"#, seen.body["id"]);
    if as_events { Raw::events([format!("data: {message}\n\n")]) } else { Raw::json(200, message) }
}

fn over_http(server: &Provider) -> String {
    format!("[servers.raw]\nurl = '{}/mcp'\n{TOOLS}", server.base_url())
}

#[tokio::test]
async fn structured_content_keeps_every_digit_on_each_transport() {
    let (planner, dir) = (Provider::recording(echo_goal).await.unwrap(), scratch());
    let plain = Provider::recording(|seen| answer_over_http(seen, false).into()).await.unwrap();
    let streamed = Provider::recording(|seen| answer_over_http(seen, true).into()).await.unwrap();
    for servers in [on_stdio(dir.path()), over_http(&plain), over_http(&streamed)] {
        let eager = EagerClient::with(&planner, &servers).await;
        let program = "const row = await tools.row();
            return [JSON.stringify(row), `${row.id + 1n}`, String(row.sum), row.half * 2]";
        assert_eq!(
            eager.plan(program).await["result"],
            json!([ROW, "123456789012345678901234567891", "0.12345678901234567891", 1]),
            "{servers}"
        );
        let failure = eager.failure("await tools.row({sum: (await tools.row()).sum})").await;
        assert!(failure.contains("0.12345678901234567891 has more digits"), "{failure}");
    }
}

#[tokio::test]
async fn a_call_that_is_refused_over_http_names_the_status() {
    let planner = Provider::recording(echo_goal).await.unwrap();
    let server = Provider::recording(|seen| answer_over_http(seen, false).into()).await.unwrap();
    // A call with a side effect is not retried.
    let servers = over_http(&server).replace(TOOLS, "[servers.raw.tools]\nrow = {}");
    let eager = EagerClient::with(&planner, &servers).await;
    let failure = eager.failure("await tools.row({busy: true})").await;
    assert!(failure.contains("HTTP 429") && !failure.contains("was lost"), "{failure}");
}

#[tokio::test]
async fn a_server_that_takes_one_call_at_a_time_shows_no_gain_from_concurrency() {
    let (planner, dir) = (Provider::recording(echo_goal).await.unwrap(), scratch());
    let eager = EagerClient::with(&planner, &on_stdio(dir.path())).await;
    let output = eager.trace("await Promise.all([1, 2, 3, 4].map(n => tools.row({n})))").await;
    assert_eq!(output["run"]["calls"].as_array().unwrap().len(), 4);
    assert_eq!(output["run"]["concurrency_gain"], 1.0, "{output}");
}
