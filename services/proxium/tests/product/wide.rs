//! Wide plans, and plans that the model gets to see again.

use proxium_simulator::{Agent, Api, Call, Move};
use serde_json::{Value, json};

use crate::support::*;

async fn wide() -> App {
    let app = App::new().await;
    app.set(json!({"mode": "skip", "min_samples": 1, "wide": true})).await;
    app
}

fn bash(command: &str) -> Call {
    Call::new("Bash", json!({"command": command}))
}

fn entry(calls: &[Call]) -> Value {
    let calls: Vec<Value> = calls.iter().map(|call| json!({"tool": call.name, "args": call.args})).collect();
    merged(
        if let [only] = &calls[..] { only.clone() } else { json!({"calls": calls}) },
        json!({"guard": {"min_lines": 1}}),
    )
}

async fn planned(app: &App, api: Api, plan: &Value, result: &str) -> Agent {
    let mut agent = app.agent(api);
    agent.offer("Bash", &["command"]);
    agent.tools.push((
        "Read".into(),
        json!({"type": "object", "properties": {"path": {"type": "string"}, "offset": {"type": "integer"}}}),
    ));
    app.step(&mut agent, grep().planning(plan.clone())).await;
    agent.give(&[result]);
    agent
}

/// Samples a match of `calls`, and returns a conversation at the same point.
async fn after_a_match(app: &App, api: Api, plan: Value, calls: &[Call]) -> Agent {
    app.op("reset_plan_gates", json!({"source": "*"})).await;
    app.step(&mut planned(app, api, &plan, "a.rs:30: hit").await, Move::calls(calls.to_vec())).await;
    app.report().await;
    planned(app, api, &plan, "a.rs:30: hit").await
}

fn spelled(calls: &[Call]) -> Vec<(&str, &Value)> {
    calls.iter().map(|call| (call.name.as_str(), &call.args)).collect()
}

#[tokio::test]
async fn a_proven_shell_read_has_its_own_pair_and_skips_only_when_wide() {
    let app = wide().await;
    for (command, is_wide, skips) in
        [("rg -n pool src | head", true, true), ("rg pool > out", true, false), ("rg pool", false, false)]
    {
        app.set(json!({"wide": is_wide})).await;
        let mut agent = after_a_match(&app, Api::Messages, entry(&[bash(command)]), &[bash(command)]).await;
        assert_eq!(app.mock.last().contains("$from"), is_wide);
        assert_eq!(agent.ask().await.unwrap().was_skipped(), skips, "{command}");
    }
    assert_has!(app.report().await, {"pairs": [{"pair": "Bash:read|min_lines", "never_skips": false}, {"pair": "Bash|min_lines", "never_skips": true}]});
}

#[tokio::test]
async fn a_group_of_reads_skips_whole_in_each_format_and_folds() {
    let app = wide().await;
    let group = [read("a.rs"), bash("cat b.rs")];
    for (api, stream, profile) in
        Api::ALL.into_iter().flat_map(|api| [(api, true, "generic"), (api, false, "kimi")])
    {
        app.set_mock(json!({"profile": profile})).await;
        let plan = json!([
            merged(entry(&group), json!({"label": "g"})),
            merged(reading("c.rs"), json!({"after": "g"}))
        ]);
        let mut agent = after_a_match(&app, api, plan, &[group[1].clone(), group[0].clone()]).await;
        agent.stream = stream;
        let heard = agent.ask().await.unwrap();
        assert!(
            heard.was_skipped()
                && spelled(&heard.calls) == spelled(&group)
                && heard.calls[0].id != heard.calls[1].id
        );
        agent.give(&["text of a", "see c.rs"]);
        assert_eq!(app.step(&mut agent, read("c.rs")).await.status, 200);
        let results = app.mock.last().results();
        assert!(
            results.concat().contains("text of a") && results.len() == if profile == "kimi" { 1 } else { 3 },
            "{results:?}"
        );
    }
    assert_has!(app.report().await, {"samples": 12, "matches": 12, "skips": 6, "regrets": 0, "repairs": {}});
}

#[tokio::test]
async fn a_group_needs_every_call_to_match_and_to_be_a_read_and_parallel_calls_to_be_allowed() {
    let app = wide().await;
    let reads = [read("a.rs"), read("b.rs")];
    assert!(
        !after_a_match(&app, Api::Chat, entry(&reads), &reads[..1]).await.ask().await.unwrap().was_skipped()
    );
    let mut agent = after_a_match(&app, Api::Chat, entry(&reads), &reads).await;
    agent.extra.insert("parallel_tool_calls".into(), json!(false));
    assert!(!app.step(&mut agent, Move::calls(reads.clone())).await.was_skipped());
    let mut mixed = planned(&app, Api::Chat, &entry(&[read("a.rs"), bash("rm b.rs")]), "hit").await;
    assert!(!mixed.ask().await.unwrap().was_skipped());
    assert_has!(app.report().await, {"withheld": {"tool_choice": 1}, "skips": 0});
    let pairs = app.report().await["pairs"].as_array().unwrap().clone();
    let samples = |name: &str| &pairs.iter().find(|pair| pair["pair"] == name).unwrap()["samples"];
    assert_eq!(samples("group:mixed|min_lines"), 1);
}

#[tokio::test]
async fn arguments_come_from_a_result_that_names_exactly_one() {
    let app = wide().await;
    let plan = entry(&[Call::new(
        "Read",
        json!({"path": {"$from": "path"}, "offset": {"$from": "line", "plus": -20}}),
    )]);
    after_a_match(&app, Api::Chat, plan.clone(), &[Call::new("Read", json!({"path": "a.rs", "offset": 10}))])
        .await;
    let heard = planned(&app, Api::Chat, &plan, "src/z.rs:120: hit").await.ask().await.unwrap();
    assert!(heard.was_skipped() && heard.calls[0].args == json!({"path": "src/z.rs", "offset": 100}));
    for result in ["nothing", "a.rs:1: hit\nb.rs:1: hit", "a.rs:1: hit\n(Results are truncated)"] {
        assert!(
            !planned(&app, Api::Chat, &plan, result).await.ask().await.unwrap().was_skipped(),
            "{result}"
        );
    }
    assert_has!(app.report().await, {"samples": 1, "pairs": [{"pair": "Read|from+min_lines"}]});
}

#[tokio::test]
async fn in_code_mode_the_plan_is_a_comment_and_only_a_script_of_reads_skips() {
    let app = wide().await;
    let script = |command: &str| format!("text(await tools.exec_command({{cmd: '{command}'}}))\n");
    for (planned, is_sample, skips) in [
        (json!({"tool": "exec", "args": {"input": script("cat a")}}), true, false),
        (json!({"tool": "exec", "args": script("cat a")}), false, true),
        (json!({"tool": "exec_command", "args": {"cmd": "cat a"}}), false, true),
        (json!({"tool": "exec", "args": script("rm a")}), false, false),
    ] {
        let mut agent = app.agent(Api::Responses);
        agent.extra.insert("tools".into(), json!([{"type": "custom", "name": "exec"}]));
        let plan = json!([merged(planned, json!({"guard": {"contains": "a"}}))]);
        let heard = app
            .step(&mut agent, Call::new("exec", json!(format!("{}// proxium_next: {plan}", script("ls")))))
            .await;
        assert!(!heard.raw.contains("proxium_next") && heard.calls[0].args == script("ls"), "{}", heard.raw);
        agent.give(&["a"]);
        let own = if is_sample {
            "const r = await tools.exec_command({\"cmd\": `cat a`}); text(r.output)"
        } else {
            ""
        };
        let heard = app.step(&mut agent, Call::new("exec", json!(own))).await;
        assert_eq!(
            (heard.was_skipped(), heard.calls[0].args.to_string().contains("cat a")),
            (skips, skips || is_sample)
        );
        app.report().await;
    }
    assert_has!(app.report().await, {"pairs": [{"pair": "exec:read|contains", "gate": "open"}, {"pair": "exec|contains"}]});
}

#[tokio::test]
async fn kept_plans_go_back_to_the_provider_on_every_pod_and_the_report_labels_them() {
    let app = App::new().await;
    let pod = app.deployment().pod();
    for api in Api::ALL {
        app.set(json!({"mode": "shadow", "keep_plans": true})).await;
        let mut agent = app.planned(api).await;
        for _ in 0..14 {
            app.step(&mut agent, Call::new("grep", json!({})).planning(json!([reading("z.rs")]))).await;
            agent.give(&["none"]);
        }
        assert_has!(app.report().await, {"pairs": [{"swayed": true, "samples": 1}]});
        app.set(json!({"keep_plans": false})).await;
        agent.url = pod.get("url");
        assert!(!agent.ask().await.unwrap().raw.contains("proxium_next"));
        let seen = app.mock.last();
        assert!(
            seen.body.to_string().matches("z.rs").count() == 28 && !seen.contains("not shown in the history")
        );
        app.mock.assert_grew(16);
    }
}

#[tokio::test]
async fn changing_either_setting_resets_the_gates_of_the_apps_that_it_reaches() {
    for setting in ["wide", "keep_plans"] {
        let app = App::skipping().await;
        for (source, gate) in [("other", "open"), ("*", "shadow")] {
            app.set(json!({"source": source, setting: true})).await;
            assert_eq!(app.report().await["pairs"][0]["gate"], gate);
        }
    }
}
