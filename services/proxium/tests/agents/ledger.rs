//! The report of a whole interactive session, against what the provider billed with and without Proxium.

use std::time::Duration;

use proxium_simulator::{Bill, Call, Move, Provider, Seen};
use serde_json::json;

use crate::local::scripted;
use crate::support::*;
use crate::terminal::Terminal;
use crate::workplace::Workplace;

const FILES: usize = 6;

/// The list prices of Claude Code's default model.
pub(crate) fn dollars(bill: Bill) -> f64 {
    (bill.input as f64 * 4.0
        + bill.cache_read as f64 * 0.2
        + bill.cache_write as f64 * 5.0
        + bill.output as f64 * 20.0)
        / 1e6
}

/// It reads a run of files for each prompt and in its subagent, and plans only if it is asked to.
fn model(seen: &Seen, repository: &std::path::Path, thinks: bool) -> Move {
    let history = serde_json::Value::from(seen.history()).to_string();
    let prompts = [
        "CRITICAL: Respond with TEXT ONLY",
        "First task",
        "Subtask",
        "Get a helper",
        "Ramble",
        "Last task",
    ];
    let (place, prompt) = prompts
        .into_iter()
        .filter_map(|prompt| Some((history.rfind(prompt)?, prompt)))
        .max()
        .unwrap();
    let step = history[place..].matches(r#""type":"tool_result""#).count();
    let args = |step: usize| json!({"file_path": repository.join(format!("{step}.txt"))});
    let answer = match prompt {
        "CRITICAL: Respond with TEXT ONLY" => {
            Move::says("<summary>Some files were read.</summary>")
        }
        "Ramble" => Move { pace: Duration::from_secs(600), ..Move::says("This never ends.") },
        "Get a helper" => {
            let task = json!({"description": "Read", "prompt": "Subtask"});
            Move::calls([Call::new("Agent", task)])
        }
        "Subtask" if !seen.headers.contains_key("x-claude-code-agent-id") => {
            let has_ended = history.contains("The helper has started.");
            Move::says(if has_ended { "The helper is back." } else { "The helper has started." })
        }
        // The helper runs in the background, and must not end before its parent's turn does.
        "Subtask" if step == FILES => {
            Move { delay: Duration::from_secs(3), ..Move::says("All read.") }
        }
        _ if step == FILES => Move::says(&format!("Done with the {}.", prompt.to_lowercase())),
        _ if seen.is_instructed() && step + 1 < FILES => {
            let plan =
                json!([{"tool": "Read", "args": args(step + 1), "guard": {"contains": "line"}}]);
            Move::calls([Call::new("Read", args(step)).planning(plan)])
        }
        _ => Move::calls([Call::new("Read", args(step))]),
    };
    Move { thinks, ..answer }
}

async fn session(place: &Workplace, provider: &Provider, line: &str) {
    (0..FILES)
        .for_each(|file| place.write(&format!("repository/{file}.txt"), &listing("file", 20)));
    let mut terminal = Terminal::claude(place, provider, line).await;
    for (prompt, answer) in [
        ("First task", "Done with the first task."),
        ("/compact", "Compacted"),
        ("Get a helper", "The helper is back."),
    ] {
        terminal.say(prompt).await;
        terminal.wait_for(answer).await;
    }
    terminal.say("Ramble").await;
    let has_begun = || {
        provider.open_answers() == 1 && provider.seen().iter().any(|seen| seen.contains("Ramble"))
    };
    eventually("the answer has begun", async || has_begun()).await;
    terminal.press("\x03").await;
    eventually("the agent has hung up", async || provider.open_answers() == 0).await;
    // The interrupted prompt is back in the input line.
    terminal.press("\x15").await;
    terminal.say("Last task").await;
    terminal.wait_for("Done with the last task.").await;
}

#[tokio::test]
async fn the_net_of_a_session_with_a_compaction_a_subagent_and_ctrl_c_is_the_difference_of_the_bills()
 {
    // Without thinking, the answer that a compaction keeps has no signature by which to find its conversation.
    for (mode, thinks) in [("skip", true), ("shadow", false)] {
        let start = async || {
            let place = Workplace::new();
            let repository = place.repository();
            (place, scripted(move |seen| model(seen, &repository, thinks)).await)
        };
        let (place, alone) = start().await;
        let direct = format!(
            "NO_PROXY=127.0.0.1 ANTHROPIC_BASE_URL={} claude",
            alone.base_url().replace("/v1", "")
        );
        session(&place, &alone, &direct).await;

        let (app, (place, through)) = (App::new().await, start().await);
        app.add_provider("mock", &through, json!({"passthrough": true})).await;
        app.set(json!({"mode": mode, "min_samples": 1})).await;
        session(&place, &through, &place.recipe(&app, "Claude Code")).await;

        let report = app.report().await;
        let (net, bill) =
            (report["net_all_in"]["usd"].as_f64().unwrap(), dollars(through.billed()));
        let saved = dollars(alone.billed()) - bill;
        println!("{mode}: reported {net:.5}, saved {saved:.5}, of a bill of {bill:.5}");
        assert!((net - saved).abs() <= 0.005 * bill, "{net} for {saved} of {bill}: {report}");
        assert_has!(report, {"errors": 1, "regrets": 0, "net_all_in": {"cache_rewrite_usd": 0}});
        assert_eq!(report["skips"].as_u64().unwrap() > 5, mode == "skip");
        assert!(
            through.seen().iter().any(|seen| seen.headers.contains_key("x-claude-code-agent-id"))
        );
    }
}
