//! Real Codex, on its default model, waits for a slow command.

use proxium_simulator::{Call, Move};
use serde_json::json;

use crate::has_tools;
use crate::local::scripted;
use crate::workplace::Workplace;

/// The calls that reached the model, and the polls that it took to see the output.
async fn wait_for_a_slow_command(mode: &str) -> (usize, usize) {
    let provider = scripted(|seen| {
        let script = match seen.results().last() {
            None => "text(await tools.exec_command({cmd: 'sleep 47; echo finished', login: false, yield_time_ms: 250}))".to_owned(),
            Some(result) if result.contains("finished") => return Move::says("It has finished."),
            Some(result) => {
                let session = result.split("\"session_id\":").nth(1).unwrap().split([',', '}']).next().unwrap();
                format!("text(await tools.write_stdin({{session_id: {session}, chars: '', yield_time_ms: 5000}}))")
            }
        };
        Move::calls([Call::new("exec", json!(script))])
    })
    .await;
    let line = format!("--plan-reuse {mode} -- codex exec --skip-git-repo-check 'Run it.'");
    let place = Workplace::new();
    assert!(place.run_local(&provider, &line).await.contains("It has finished."));
    let calls: Vec<_> = provider.seen().into_iter().filter(|seen| has_tools(seen)).collect();
    assert_eq!(place.replay(&provider, "").await["steps"], calls.len(), "a skip is no model call");
    (calls.len(), calls.last().unwrap().results().len())
}

#[tokio::test]
async fn codex_waits_with_under_half_of_the_model_calls_and_sees_the_output_no_later() {
    // Which requests are sampled is left to chance, so three runs are added up.
    let run = wait_for_a_slow_command;
    let ((calls, polls), a, b, c) = tokio::join!(run("off"), run("auto"), run("auto"), run("auto"));
    println!("{calls} calls and {polls} polls, against {:?}", [a, b, c]);
    assert!(2 * (a.0 + b.0 + c.0) < 3 * calls && [a, b, c].iter().all(|run| run.1 <= polls));
}
