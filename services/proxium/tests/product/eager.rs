//! `proxium eager`, with real tool servers and a scripted planner.

use std::time::Duration;

use proxium_simulator::planner::{EXAMPLE_PROGRAM, example_toolbox, written_slowly};
use proxium_simulator::{End, Move, Provider, Raw};
use serde_json::{Value, json};

use crate::support::*;

async fn echoing() -> Provider {
    Provider::recording(echo_goal).await.unwrap()
}

fn on_stdio(more: &str) -> String {
    format!(
        "[servers.box]\ncommand = ['{}', 'simulated-tools']\n{more}\n[servers.box.tools]\nexit = {{}}\n\
         process = {{speculatable = true, side_effect_free = true}}",
        env!("CARGO_BIN_EXE_proxium")
    )
}

#[tokio::test]
async fn a_plan_runs_in_each_format_through_the_gateway_and_is_booked() {
    let (app, planner, toolbox) = (App::new().await, echoing().await, example_toolbox());
    app.add_provider("mock", &planner, json!({})).await;
    for format in ["messages", "chat", "responses"] {
        let config =
            planner_at(&format!("{}/v1/", app.url), format) + served(&toolbox).await.as_str();
        let eager = EagerClient::start(&config, &app.key, "eager").await;
        let output = eager.trace("const a = await tools.read({path: 'guide.md'});\nreturn [a, await tools.read({path: 'guide.md'})]").await;
        assert_has!(output, {"result": ["Be brief.", "Be brief."], "run": {"calls": [
            {"tool": "read", "line": 1, "column": 17, "decision": "speculate", "class": "literal", "outcome": "used"},
            {"line": 2, "outcome": "shared"},
        ]}});
        let [tool] = &eager.session.list_all_tools().await.unwrap()[..] else { panic!() };
        jsonschema::validate(&json!(tool.output_schema), &output).unwrap();
        let asked = planner.seen().pop().unwrap();
        assert!(
            asked.contains("Returns the text of the file")
                && !asked.contains("Ends the server's process")
        );
        assert!(asked.contains("\"none\"") || asked.contains("\"disabled\""));
    }
    assert_eq!(toolbox.records().calls.len(), 3);
    eventually("the planner's calls are booked", async || app.report().await["requests"] == 3)
        .await;
}

#[tokio::test]
async fn calls_start_while_the_program_is_written_and_cancelling_the_plan_cancels_them() {
    let unfinished = |_: &_| {
        let mut answer =
            written_slowly("await tools.read({path: 'a.rs', ms: 1e6});\nreturn 1", Duration::ZERO);
        answer.chunks.pop();
        Raw { end: End::Hang, ..answer }.into()
    };
    let (planner, toolbox) = (Provider::forgetful(unfinished).await.unwrap(), example_toolbox());
    let eager = EagerClient::with(&planner, &served(&toolbox).await).await;
    tokio::select! {
        answer = eager.call("Go.") => panic!("{answer:?}"),
        () = eventually("the read starts", async || toolbox.records().running == 1) => {}
    }
    eventually("all is cancelled", async || {
        toolbox.records().cancelled == 1 && planner.open_answers() == 0
    })
    .await;
}

#[tokio::test]
async fn a_client_that_leaves_takes_its_plans_with_it() {
    let (planner, toolbox) = (echoing().await, example_toolbox());
    let eager = EagerClient::with(&planner, &served(&toolbox).await).await;
    let goal = json!({"goal": "try { await tools.read({path: 'a.rs', ms: 1e6}) } finally { await tools.write({}) }"});
    let call = rmcp::model::CallToolRequestParams::new("plan")
        .with_arguments(goal.as_object().unwrap().clone());
    let peer = eager.session.peer().clone();
    tokio::spawn(async move { peer.call_tool(call).await });
    eventually("the read starts", async || toolbox.records().running == 1).await;
    eager.session.cancel().await.unwrap();
    eventually("the read is cancelled", async || toolbox.records().cancelled == 1).await;
    assert_eq!(toolbox.records().calls.len(), 1);
}

#[tokio::test]
async fn a_program_that_cannot_run_gets_one_more_try_and_one_that_ran_gets_none() {
    let planner = Provider::recording(|seen| match goal_in(seen) {
        _ if seen.contains("reasoning_effort") => Raw::error(400, "unknown parameter").into(),
        "broken" => written_slowly(
            "await tools.read({path: 'a.rs', ms: 1e6});\nawait tools.write({});\n)",
            Duration::from_millis(100),
        )
        .into(),
        goal if goal.starts_with("broken") && goal.contains("does not parse") => {
            Move::says("```js\nreturn 2\n```").into()
        }
        goal if goal.starts_with("prose") => Move::says("I would rather not.").into(),
        "refused" => Raw::error(401, "bad key sk-planner").into(),
        _ => echo_goal(seen),
    });
    let (planner, toolbox) = (planner.await.unwrap(), example_toolbox());
    let eager = EagerClient::with(&planner, &served(&toolbox).await).await;
    assert_eq!(eager.plan("broken").await["result"], 2);
    eventually("its early call ends", async || toolbox.records().running == 0).await;
    assert!(toolbox.records().calls.iter().all(|(call, _)| call.starts_with("read")));
    for (goal, error, asked) in [
        ("prose", "no usable program in two tries: the answer has no fenced js block", 2),
        ("await tools.read({path: 'nothing'})", "threw Error: no such file (line 1", 1),
        ("refused", "the planner answered 401", 1),
        (" ", "goal must be", 0),
    ] {
        let before = planner.seen().len();
        let failure = eager.failure(goal).await;
        assert!(
            failure.contains(error)
                && !failure.contains("sk-")
                && planner.seen().len() == before + asked,
            "{failure}"
        );
    }
}

#[tokio::test]
async fn under_a_throttle_concurrency_falls_and_recovers_and_no_side_effect_is_repeated() {
    let (planner, toolbox) = (echoing().await, example_toolbox());
    let eager = EagerClient::with(&planner, &served(&toolbox).await).await;
    let reviews = "return (await Promise.all(Array.from({length: 64}, () => tools.review({path: 'a.rs', ms: 80})))).length";
    let at_once = |skipped: usize| {
        toolbox.records().calls.drain(..).skip(skipped).map(|(_, running)| running).max().unwrap()
    };

    toolbox.records().capacity = Some(2);
    assert_eq!(eager.plan(reviews).await["result"], 64);
    let throttled = toolbox.records().throttled;
    // Eight at a time would have most calls refused, again and again.
    assert!((1..40).contains(&throttled) && at_once(0) == 3, "{throttled}");

    toolbox.records().capacity = Some(0);
    assert!(eager.failure("await tools.write({path: 'once'})").await.contains("429"));
    assert_eq!(toolbox.records().calls.drain(..).count(), 1);

    toolbox.records().capacity = None;
    eager.plan(reviews).await;
    assert!(toolbox.records().calls[..4].iter().all(|(_, running)| *running <= 3));
    assert_eq!(at_once(0), 8);
}

#[tokio::test]
async fn workers_take_one_call_each_and_never_see_the_planners_key() {
    let planner = echoing().await;
    let eager = EagerClient::with(&planner, &on_stdio("workers = 3\nenv.OWN = 'given'")).await;
    let output = eager.trace("return Promise.all(['OWN', 'PLANNER_KEY', 'X', 'Y'].map(name => tools.process({name, ms: 300})))").await;
    let (results, calls) =
        (output["result"].as_array().unwrap(), output["run"]["calls"].as_array().unwrap());
    assert_eq!((&results[0]["value"], &results[1]["value"]), (&json!("given"), &Value::Null));
    let mut by_process = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (result, call) in results.iter().zip(calls) {
        by_process
            .entry(result["id"].as_u64())
            .or_default()
            .push((call["started_ms"].as_u64(), call["ended_ms"].as_u64()));
    }
    assert_eq!(by_process.len(), 3);
    assert!(
        by_process
            .values()
            .all(|own| own.windows(2).all(|two| two[0].1 <= two[1].0 || two[1].1 <= two[0].0)),
        "{output}"
    );
}

#[tokio::test]
async fn a_server_that_dies_is_named_and_started_again() {
    let planner = echoing().await;
    let eager = EagerClient::with(&planner, &on_stdio("timeout_seconds = 5")).await;
    let before = eager.plan("return (await tools.process()).id").await;
    assert!(eager.failure("await tools.exit()").await.contains("the tool server box was lost"));
    assert_ne!(eager.plan("return (await tools.process()).id").await["result"], before["result"]);
    assert!(
        eager.failure("await tools.process({ms: 1e6})").await.contains("box did not answer in 5 s")
    );
}

#[tokio::test]
async fn a_start_that_cannot_work_names_its_cause() {
    let (dir, planner) = (scratch(), planner_at("http://127.0.0.1:9/v1", "chat"));
    for (servers, flag, cause) in [
        (on_stdio("workers = 'two'"), "--http", "eager.toml, line 8, at `workers`: invalid type"),
        (
            on_stdio("") + "\nerase = {}",
            "--http",
            "[servers.box.tools.erase] is not among that server's tools: read,",
        ),
        (
            on_stdio("").replace("/proxium'", "/nothing'"),
            "--http",
            "the tool server box did not start",
        ),
        (on_stdio(""), "--listen=0.0.0.0:0", "must be a loopback address"),
    ] {
        let mut command = proxium(&["eager", flag, "--config"]);
        let said = complaint(
            command
                .arg(eager_config(dir.path(), &(planner.clone() + servers.as_str())))
                .env("PLANNER_KEY", "k"),
        );
        assert!(said.contains(cause), "{said}");
    }
}

#[tokio::test]
async fn the_example_needs_no_key_and_serves_mcp_to_this_machine_alone() {
    let example = Process::start(&mut proxium(&["eager", "--example"]));
    let page = client().get(example.get("run_url")).send().await.unwrap().text().await.unwrap();
    assert!(
        page.contains("simulated")
            && page.contains("a.rs has 5 words")
            && page.matches("<svg").count() == EXAMPLE_PROGRAM.matches("tools.").count() + 3
    );
    let mcp = crate::mcp::Mcp::connect(&example.get("url"), "").await.unwrap();
    assert_eq!(mcp.0.list_all_tools().await.unwrap()[0].name, "plan");
    let foreign =
        client().post(example.get("url") + "/mcp").header("origin", "https://site.example").send();
    assert_eq!(foreign.await.unwrap().status(), 403);
}

#[tokio::test]
async fn a_program_gets_every_block_and_every_digit_that_a_tool_returned() {
    let (planner, toolbox) = (echoing().await, example_toolbox());
    let eager =
        EagerClient::with(&planner, &format!("{}echo = {{}}\n", served(&toolbox).await)).await;
    let blocks = json!([
        {"type": "text", "text": "Here."},
        {"type": "resource", "resource": {"uri": "file:///a", "text": "the file"}},
        {"type": "image", "data": "AAAA", "mimeType": "image/png"},
        {"type": "resource_link", "uri": "file:///b", "name": "b"},
    ]);
    let run = eager.plan(&format!("return tools.echo({{content: {blocks}}})")).await;
    assert_eq!(run["result"], json!({"text": "Here.", "_content": blocks}));
    let as_text = format!(
        "const got = await tools.echo({{content: {blocks}}}); return [`${{got}}`, got.slice(1), await tools.echo({{got}})]"
    );
    assert_eq!(eager.plan(&as_text).await["result"], json!(["Here.", "ere.", {"got": "Here."}]));

    let program = r#"
        const text = await tools.echo({content: [{type: 'text', text: '{"id": 9007199254740993, "s": "9007199254740993"}'}]});
        const row = await tools.echo({...JSON.parse(text), least: -9223372036854775807n, third: 1 / 3});
        return [await tools.echo(row), `${row.id}`, JSON.stringify([row.id])]"#;
    let row = json!({"id": 9007199254740993_u64, "s": "9007199254740993", "least": -9223372036854775807_i64, "third": 1.0 / 3.0});
    assert_eq!(
        eager.plan(program).await["result"],
        json!([row, "9007199254740993", "[9007199254740993]"])
    );
}
