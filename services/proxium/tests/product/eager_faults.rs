//! What eager plans tell the agent and the user when something is long, slow or broken.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use proxium_simulator::planner::{example_toolbox, written_slowly};
use proxium_simulator::{Move, Provider, Raw, Seen};
use serde_json::{Value, json};

use crate::support::*;

async fn page(url: &str) -> String {
    Session::signed_out(url).get(url).await.text
}

/// The address that a failure ends with.
fn link_in(failure: &str) -> &str {
    failure.rsplit(' ').next().unwrap()
}

fn url_of(output: &Value) -> &str {
    output["run"]["url"].as_str().unwrap()
}

/// A tool server whose one tool, `row`, answers with `called`.
fn raw_server(seen: &Seen, called: &str) -> Raw {
    let result = match seen.body["method"].as_str() {
        Some("initialize") => {
            r#"{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}"#
        }
        Some("tools/list") => r#"{"tools":[{"name":"row","inputSchema":{"type":"object"}}]}"#,
        Some("tools/call") => called,
        Some(_) => return Raw { status: 202, ..Raw::default() },
        None => return Raw::error(405, "only POST"),
    };
    let id = &seen.body["id"];
    Raw::events([format!("data: {{\"jsonrpc\":\"2.0\",\"id\":{id},\"result\":{result}}}\n\n")])
}

fn raw_config(server: &Provider) -> String {
    format!(
        "[servers.raw]\nurl = '{}/mcp'\ntimeout_seconds = 20\ntools.row = {{side_effect_free = true}}",
        server.base_url()
    )
}

#[tokio::test]
async fn many_calls_leave_the_agent_a_result_and_a_link_in_a_schema_that_it_knows() {
    let (planner, toolbox) = (Provider::forgetful(echo_goal).await.unwrap(), example_toolbox());
    let eager = EagerClient::with(&planner, &served(&toolbox).await).await;
    let program = "for (let n = 0; n < 60; n++) await tools.review({path: 'a.rs', n}); return 60";
    let answer = eager.call(program).await;
    assert!(json!(answer).to_string().len() < 1000, "{answer:?}");
    assert!(answer.content[1].as_text().unwrap().text.contains("/runs/"));
    let output = answer.structured_content.unwrap();
    assert_has!(output, {"result": 60, "run": {"call_count": 60}});
    let schema = json!(eager.session.list_all_tools().await.unwrap()[0].output_schema);
    jsonschema::validate(&schema, &output).unwrap();
    assert!(!schema.to_string().contains("uint"), "{schema}");
}

#[tokio::test]
async fn a_refused_key_is_explained() {
    let planner = Provider::forgetful(|_| Raw::error(401, "No credential").into()).await.unwrap();
    let eager = EagerClient::with(&planner, &served(&example_toolbox()).await).await;
    let failure = eager.failure("Go.").await;
    for words in ["401", "the key in PLANNER_KEY", "Providers page", "No credential"] {
        assert!(failure.contains(words), "{words}: {failure}");
    }
}

#[tokio::test]
async fn a_text_that_ends_in_half_an_emoji_arrives() {
    let called = r#"{"content":[{"type":"text","text":"\ud83d\ude00 cut \ud83d"}]}"#;
    let server = Provider::forgetful(move |seen| raw_server(seen, called).into()).await.unwrap();
    let planner = Provider::forgetful(echo_goal).await.unwrap();
    let eager = EagerClient::with(&planner, &raw_config(&server)).await;
    assert_eq!(eager.plan("return tools.row()").await["result"], "\u{1f600} cut \u{fffd}");
}

#[tokio::test]
async fn a_planner_that_writes_no_program_is_quoted() {
    let planner = Provider::forgetful(|seen| {
        let event = |json: Value| Raw::events([format!("data: {json}\n\n")]);
        let choice = |choice: Value| event(json!({"choices": [choice]}));
        match goal_in(seen).lines().next().unwrap() {
            "prose" => Move::says("I would <b>rather not.").into(),
            "refusal" => choice(json!({"delta": {"refusal": "Not that."}})).into(),
            "long" => choice(
                json!({"delta": {"content": "```js\nconst half"}, "finish_reason": "length"}),
            )
            .into(),
            "error" => event(json!({"error": "Out of credit"})).into(),
            "login" => Raw::json(200, "Please sign in").into(),
            _ => Raw::json(
                200,
                json!({"choices": [{"message": {"content": "```js\nreturn 3\n```"}}]}),
            )
            .into(),
        }
    });
    let planner = planner.await.unwrap();
    let eager = EagerClient::with(&planner, &served(&example_toolbox()).await).await;
    assert_eq!(eager.plan("not streamed").await["result"], 3);
    for (goal, told, shown) in [
        ("prose", "It said: I would <b>rather not.", "rather not."),
        ("refusal", "the model refused. It said: Not that.", "Not that."),
        ("long", "was cut off", "const half"),
        ("error", "the planner failed: Out of credit", "Out of credit"),
        ("login", "did not stream", "Please sign in"),
    ] {
        let failure = eager.failure(goal).await;
        assert!(failure.contains(told), "{failure}");
        let page = page(link_in(&failure)).await;
        assert!(page.contains(shown) && !page.contains("<b>rather"), "{page}");
    }
}

#[tokio::test]
async fn a_discarded_try_is_shown_with_its_program_and_calls() {
    let planner = Provider::forgetful(|seen| match goal_in(seen) {
        "Go." => {
            let program = "await tools.read({path: 'a.rs'});\nconst unfinished = 1;\n)";
            written_slowly(program, Duration::from_millis(100)).into()
        }
        _ => Move::says("```js\nreturn 2\n```").into(),
    });
    let planner = planner.await.unwrap();
    let eager = EagerClient::with(&planner, &served(&example_toolbox()).await).await;
    let page = page(url_of(&eager.plan("Go.").await)).await;
    for words in ["discarded", "does not parse", "const unfinished", "<code>read {"] {
        assert!(page.contains(words), "{words}: {page}");
    }
}

#[tokio::test]
async fn compare_names_a_tool_that_is_down_and_can_be_started_again() {
    let is_down = Arc::new(AtomicBool::new(false));
    let switch = is_down.clone();
    let server = Provider::forgetful(move |seen| {
        let called = if switch.load(Ordering::Relaxed) {
            r#"{"content":[{"type":"text","text":"the database is away"}],"isError":true}"#
        } else {
            r#"{"content":[{"type":"text","text":"one"}]}"#
        };
        raw_server(seen, called).into()
    });
    let (server, planner) = (server.await.unwrap(), Provider::forgetful(echo_goal).await.unwrap());
    let eager = EagerClient::with(&planner, &raw_config(&server)).await;
    let output = eager.plan("return tools.row()").await;
    let url = url_of(&output);
    for (down, words) in [(true, "row failed: the database is away"), (false, "as long, measured")]
    {
        is_down.store(down, Ordering::Relaxed);
        Session::signed_out(url).post(&format!("{url}/compare"), &[]).await;
        eventually(words, async || page(url).await.contains(words)).await;
        assert_eq!(page(url).await.contains(">Compare</button>"), down);
    }
}

#[tokio::test]
async fn the_pages_show_whole_texts_the_calls_so_far_and_a_way_back() {
    let (planner, toolbox) = (Provider::forgetful(echo_goal).await.unwrap(), example_toolbox());
    let eager = EagerClient::with(&planner, &served(&toolbox).await).await;
    let goal = format!("// {} end of goal\nthrow 'e'.repeat(5000) + '!'", "g".repeat(5000));
    let failure = eager.failure(&goal).await;
    let waterfall = page(link_in(&failure)).await;
    let whole_goal = waterfall.split("The whole goal").nth(1).unwrap();
    assert!(whole_goal.contains("end of goal") && waterfall.contains("eeee!"), "{waterfall}");

    let list = link_in(&failure).split("runs/").next().unwrap();
    let old = Session::signed_out(list).get(&format!("{list}runs/{}", uuid::Uuid::new_v4())).await;
    assert!(old.status == 404 && old.text.contains("Back to the runs"), "{}", old.text);

    let shows_its_call = async || {
        let id = page(list).await.split("/runs/").nth(1).unwrap()[..36].to_owned();
        page(&format!("{list}runs/{id}")).await.contains("<td>running</td>")
    };
    tokio::select! {
        answer = eager.call("await tools.read({path: 'a.rs', ms: 1e6})") => panic!("{answer:?}"),
        () = eventually("the page shows the call", shows_its_call) => {}
    }
}

#[tokio::test]
async fn times_are_local_with_their_offset() {
    let example = Process::start(proxium(&["eager", "--example"]).env("TZ", "IST-5:30"));
    for url in [example.get("url"), example.get("run_url")] {
        assert!(page(&url).await.contains(" +05:30"), "{url}");
    }
}
