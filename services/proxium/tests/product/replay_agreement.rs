//! Whole runs, driven through the gateway and the simulator's cache, and replay's estimate against them.
//!
//! Set `AGREEMENT_RUNS` to a transcript to use its runs in place of the made-up one.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use proxium_replay::{Reach, Run, read_runs, skippable_steps};
use proxium_simulator::{Api, Call, Heard, Move, Provider};
use serde_json::{Value, json};

use crate::support::*;

const MODEL: &str = "claude-opus-4-5";

fn made_up() -> String {
    let call = |name: &str, arguments: Value, result: String| json!({"name": name, "arguments": arguments, "result": result});
    let steps = (0..30).map(|step| {
        let calls = match step % 5 {
            0 => {
                vec![call(
                    "Bash",
                    json!({"command": "make"}),
                    format!("see src/f{step}.rs, src/g{step}.rs"),
                )]
            }
            1 => vec![call("Edit", json!({"file_path": "a"}), "Edited.".into())],
            2 => vec![call(
                "Read",
                json!({"file_path": format!("src/f{}.rs", step - 2)}),
                listing("f", 90),
            )],
            3 => vec![
                call("Bash", json!({"command": "git diff"}), listing("d", 30)),
                call("Read", json!({"file_path": format!("src/g{}.rs", step - 3)}), "g".into()),
            ],
            _ => {
                vec![call("Read", json!({"file_path": format!("new{step}.rs")}), listing("n", 50))]
            }
        };
        json!({"text": "", "calls": calls, "usage": {}})
    });
    json!({"agent": "claude-code", "task": "Work.", "steps": steps.collect::<Value>()}).to_string()
}

fn runs() -> Vec<Run> {
    let transcript = std::env::var("AGREEMENT_RUNS")
        .map_or_else(|_| made_up().into_bytes(), |path| std::fs::read(path).unwrap());
    let mut runs = Vec::new();
    read_runs(&transcript[..], |run| runs.push(run)).unwrap();
    runs.retain(|run| !run.steps.is_empty());
    runs
}

/// The first sample opens a gate, and nothing closes it.
fn lenient(mode: &str) -> Value {
    json!({"mode": mode, "wide": true, "min_samples": 1, "min_precision_bp": 0, "max_regret_bp": 10_000, "min_fill_bp": 0})
}

fn calls_of(run: &Run, step: usize) -> Vec<Call> {
    let object =
        |args: &Value| if args.is_object() { args.clone() } else { json!({"input": args}) };
    run.steps[step].calls.iter().map(|call| Call::new(&call.tool, object(&call.args))).collect()
}

/// The step's answer, with a plan for the skips that follow it.
fn answer(run: &Run, step: usize, skips: &[bool]) -> Move {
    let chain = (step + 1..run.steps.len()).take_while(|next| skips[*next]).map(|next| {
        let calls: Value = calls_of(run, next).iter().map(|call| json!({"tool": call.name, "args": call.args})).collect();
        json!({"label": next, "after": if next == step + 1 { json!("root") } else { json!(next - 1) }, "calls": calls, "guard": {"min_lines": 0}})
    });
    let (plan, mut calls): (Vec<Value>, _) = (chain.collect(), calls_of(run, step));
    if let Some(last) = calls.last_mut().filter(|_| !plan.is_empty()) {
        last.args["proxium_next"] = plan.into();
    }
    Move { text: format!("{}.", run.steps[step].text), ..Move::calls(calls) }
}

/// Returns the answer to each step. The model marks every output as soon as it is listed.
async fn drive(app: &App, api: Api, stream: bool, run: &Run, skips: &[bool]) -> Vec<Heard> {
    let (next, marked) = (Arc::new(Mutex::new(Move::default())), Mutex::new(0));
    let coming = next.clone();
    let provider = Provider::forgetful(move |seen| {
        let (mut answer, listed, mut marked) =
            (coming.lock().unwrap().clone(), seen.listed(), marked.lock().unwrap());
        listed
            .iter()
            .skip(std::mem::replace(&mut marked, listed.len()))
            .for_each(|id| answer.text += &format!("\nPRUNE: {id}"));
        answer.into()
    });
    let provider = provider.await.unwrap();
    app.add_provider("mock", &provider, json!({})).await;
    let mut agent = app.agent(api);
    (agent.model, agent.stream, agent.system) = (MODEL.into(), stream, "Be careful. ".repeat(5000));
    agent.say(&format!("{}.", run.task));
    let mut tools: BTreeSet<String> =
        run.steps.iter().flat_map(|step| &step.calls).map(|call| call.tool.clone()).collect();
    tools.extend(
        (tools.len()..if run.agent == "claude-code" { 20 } else { 10 })
            .map(|n| format!("unused{n}"))
            .collect::<Vec<_>>(),
    );
    agent.tools =
        tools.into_iter().map(|tool| (tool, json!({"type": "object", "properties": {}}))).collect();
    let mut answers = Vec::new();
    for (at, step) in run.steps.iter().enumerate() {
        *next.lock().unwrap() = answer(run, at, skips);
        let heard = agent.ask().await.unwrap();
        assert_eq!(heard.status, 200, "{}", heard.raw);
        if !step.calls.is_empty() {
            agent.give(&step.calls.iter().map(|call| call.result.as_str()).collect::<Vec<_>>());
        }
        if step.calls.is_empty() || !step.user.is_empty() {
            agent.say(&format!("{}.", step.user));
        }
        answers.push(heard);
    }
    answers
}

/// The run in the run format, with the usage of these Messages answers, and its cost.
fn billed(run: &Run, answers: &[Heard]) -> (Value, f64) {
    let (mut steps, mut cost) = (Vec::new(), 0.0);
    for (step, heard) in run.steps.iter().zip(answers) {
        let [read, written, output] =
            ["cache_read_input_tokens", "cache_creation_input_tokens", "output_tokens"]
                .map(|name| heard.events[0]["usage"][name].as_u64().unwrap());
        cost += if heard.was_skipped() {
            0.0
        } else {
            0.1 * read as f64 + 1.25 * written as f64 + 5.0 * output as f64
        };
        let calls: Value = step
            .calls
            .iter()
            .map(|call| json!({"name": call.tool, "arguments": call.args, "result": call.result}))
            .collect();
        steps.push(json!({"text": step.text, "calls": calls, "user": step.user, "usage": {"cache_read": read, "cache_write": written, "output": output}}));
    }
    (
        json!({"id": uuid::Uuid::new_v4(), "agent": run.agent, "model": MODEL, "task": run.task, "steps": steps}),
        cost,
    )
}

#[tokio::test]
async fn the_estimate_is_within_two_points_of_driving_the_runs_with_the_gates_open() {
    let runs: Vec<Run> = runs().into_iter().step_by(10).collect();
    let drive_all = async |app: &App, reach: Option<Reach>| {
        let (mut lines, mut cost) = (String::new(), 0.0);
        for run in &runs {
            let skips = reach.map_or(vec![false; run.steps.len()], skippable_steps(run));
            let (recorded, own) = billed(run, &drive(app, Api::Messages, false, run, &skips).await);
            (lines, cost) = (format!("{lines}{recorded}\n"), cost + own);
        }
        (lines, cost)
    };
    let (app, dir) = (App::new().await, scratch());
    let (recorded, whole) = drive_all(&app, None).await;
    std::fs::write(dir.path().join("runs.jsonl"), recorded).unwrap();
    let estimate = crate::replay::replay(dir.path());

    // A first pass in shadow opens the gates.
    app.set(lenient("shadow")).await;
    drive_all(&app, Some(Reach::Wide)).await;
    for (name, reach, pruning) in [
        ("plan_reuse", Some(Reach::Plain), "off"),
        ("plan_reuse_wide", Some(Reach::Wide), "off"),
        ("pruning", None, "on"),
        ("together", Some(Reach::Wide), "on"),
    ] {
        app.set(json!({"mode": if reach.is_some() { "skip" } else { "off" }})).await;
        app.set_pruning(json!({"mode": pruning})).await;
        let (driven, estimated) = (
            1.0 - drive_all(&app, reach).await.1 / whole,
            estimate["ceiling"][name].as_f64().unwrap(),
        );
        println!("{name}: driven {driven:.4}, estimated {estimated:.4}");
        assert!(
            (driven - estimated).abs() < 0.02 && driven > 0.0,
            "{name}: driven {driven}, estimated {estimated}"
        );
    }
}

#[tokio::test]
async fn every_run_goes_through_in_each_format_with_every_saver_on() {
    let runs = runs();
    for api in Api::ALL {
        let app = App::new().await;
        app.set(lenient("skip")).await;
        app.set_pruning(json!({"mode": "on"})).await;
        app.set_caching(json!({"mode": "on"})).await;
        let (mut calls, mut skips) = (0, 0);
        for (at, run) in runs.iter().enumerate() {
            let answers =
                drive(&app, api, at % 2 == 0, run, &skippable_steps(run)(Reach::Wide)).await;
            assert!(answers.iter().all(|heard| !heard.raw.contains("proxium_next")));
            calls += answers.len();
            skips += answers.iter().filter(|heard| heard.was_skipped()).count();
        }
        println!("{api:?}: {} runs, {calls} calls, {skips} skips", runs.len());
        assert!(skips > 0);
        assert_has!(app.report().await, {"requests": calls, "skips": skips, "errors": 0});
    }
}
