//! Wide plans, and plans that the model gets to see again.

use proxium_simulator::{Api, Call, Move};
use serde_json::{Value, json};

use crate::harness::*;

fn wide() -> App {
    let app = App::new();
    app.set(json!({"mode": "skip", "min_samples": 1, "wide": true}));
    app
}

fn bash(command: &str) -> Call {
    Call::new("Bash", json!({"command": command}))
}

fn entry(calls: &[Call]) -> Value {
    let calls: Vec<Value> =
        calls.iter().map(|call| json!({"tool": call.name, "args": call.args})).collect();
    merged(
        if let [only] = &calls[..] { only.clone() } else { json!({"calls": calls}) },
        json!({"guard": {"min_lines": 1}}),
    )
}

fn planned(app: &App, api: Api, plan: &Value, result: &str) -> Agent {
    let mut agent = app.agent(api);
    agent.offer("Bash", &["command"]);
    agent.tools.push((
        "Read".into(),
        json!({"type": "object", "properties": {"path": {"type": "string"}, "offset": {"type": "integer"}}}),
    ));
    app.step(&mut agent, grep().planning(plan.clone()));
    agent.give(&[result]);
    agent
}

/// Samples a match of `calls`, and returns a conversation at the same point.
fn after_a_match(app: &App, api: Api, plan: Value, calls: &[Call]) -> Agent {
    app.reset_gates();
    app.step(&mut planned(app, api, &plan, "a.rs:30: hit"), Move::calls(calls.to_vec()));
    planned(app, api, &plan, "a.rs:30: hit")
}

fn spelled(calls: &[Call]) -> Vec<(&str, &Value)> {
    calls.iter().map(|call| (call.name.as_str(), &call.args)).collect()
}

#[test]
fn a_proven_shell_read_has_its_own_pair_and_skips_only_when_wide() {
    let app = wide();
    for (command, is_wide, skips) in [
        ("rg -n pool src | head", true, true),
        ("rg pool > out", true, false),
        ("rg pool", false, false),
    ] {
        app.set(json!({"wide": is_wide}));
        let mut agent =
            after_a_match(&app, Api::Messages, entry(&[bash(command)]), &[bash(command)]);
        assert_eq!(app.mock.last().contains("$from"), is_wide);
        assert_eq!(agent.ask().was_skipped(), skips, "{command}");
    }
    assert_has!(app.report(), {"pairs": [{"pair": "Bash:read|min_lines", "never_skips": false}, {"pair": "Bash|min_lines", "never_skips": true}]});
}

#[test]
fn a_group_of_reads_skips_whole_in_each_format_and_folds() {
    let app = wide();
    let group = [read("a.rs"), bash("cat b.rs")];
    for (api, stream, profile) in
        Api::ALL.into_iter().flat_map(|api| [(api, true, "generic"), (api, false, "kimi")])
    {
        app.set_profile(profile);
        let plan = json!([
            merged(entry(&group), json!({"label": "g"})),
            merged(reading("c.rs"), json!({"after": "g"}))
        ]);
        let mut agent = after_a_match(&app, api, plan, &[group[1].clone(), group[0].clone()]);
        agent.stream = stream;
        let heard = agent.ask();
        assert!(
            heard.was_skipped()
                && spelled(&heard.calls) == spelled(&group)
                && heard.calls[0].id != heard.calls[1].id
        );
        agent.give(&["text of a", "see c.rs"]);
        assert_eq!(app.step(&mut agent, read("c.rs")).status, 200);
        let results = app.mock.last().results();
        assert!(
            results.concat().contains("text of a")
                && results.len() == if profile == "kimi" { 1 } else { 3 },
            "{results:?}"
        );
    }
    assert_has!(app.report(), {"samples": 12, "matches": 12, "skips": 6, "regrets": 0, "repairs": {}});
}

#[test]
fn a_group_needs_every_call_to_match_and_to_be_a_read_and_parallel_calls_to_be_allowed() {
    let app = wide();
    let reads = [read("a.rs"), read("b.rs")];
    assert!(!after_a_match(&app, Api::Chat, entry(&reads), &reads[..1]).ask().was_skipped());
    let mut agent = after_a_match(&app, Api::Chat, entry(&reads), &reads);
    agent.extra.insert("parallel_tool_calls".into(), json!(false));
    assert!(!app.step(&mut agent, Move::calls(reads.clone())).was_skipped());
    let mut mixed = planned(&app, Api::Chat, &entry(&[read("a.rs"), bash("rm b.rs")]), "hit");
    assert!(!mixed.ask().was_skipped());
    assert_has!(app.report(), {"withheld": {"tool_choice": 1}, "skips": 0});
    let pairs = app.report()["pairs"].as_array().unwrap().clone();
    let samples = |name: &str| &pairs.iter().find(|pair| pair["pair"] == name).unwrap()["samples"];
    assert_eq!(samples("group:mixed|min_lines"), 1);
}

#[test]
fn arguments_come_from_a_result_that_names_exactly_one() {
    let app = wide();
    let plan = entry(&[Call::new(
        "Read",
        json!({"path": {"$from": "path"}, "offset": {"$from": "line", "plus": -20}}),
    )]);
    after_a_match(
        &app,
        Api::Chat,
        plan.clone(),
        &[Call::new("Read", json!({"path": "a.rs", "offset": 10}))],
    );
    let heard = planned(&app, Api::Chat, &plan, "src/z.rs:120: hit").ask();
    assert!(
        heard.was_skipped() && heard.calls[0].args == json!({"path": "src/z.rs", "offset": 100})
    );
    for result in ["nothing", "a.rs:1: hit\nb.rs:1: hit", "a.rs:1: hit\n(Results are truncated)"] {
        assert!(!planned(&app, Api::Chat, &plan, result).ask().was_skipped(), "{result}");
    }
    assert_has!(app.report(), {"samples": 1, "pairs": [{"pair": "Read|from+min_lines"}]});
}

#[test]
fn in_code_mode_the_plan_is_a_comment_and_only_a_script_of_reads_skips() {
    let app = wide();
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
        let heard = app.step(
            &mut agent,
            Call::new("exec", json!(format!("{}// proxium_next: {plan}", script("ls")))),
        );
        assert!(
            !heard.raw.contains("proxium_next") && heard.calls[0].args == script("ls"),
            "{}",
            heard.raw
        );
        agent.give(&["a"]);
        let own = if is_sample {
            "const r = await tools.exec_command({\"cmd\": `cat a`}); text(r.output)"
        } else {
            ""
        };
        let heard = app.step(&mut agent, Call::new("exec", json!(own)));
        assert_eq!(
            (heard.was_skipped(), heard.calls[0].args.to_string().contains("cat a")),
            (skips, skips || is_sample)
        );
    }
    assert_has!(app.report(), {"pairs": [{"pair": "exec:read|contains", "gate": "open"}, {"pair": "exec|contains"}]});
}
