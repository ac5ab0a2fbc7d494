//! The real agents under `--window`. The model reports a context that grows by 40,000 tokens at each call.

use std::sync::{Arc, Mutex};

use proxium_engine::window::KEEP_THE_RULES;
use proxium_simulator::{Bill, Call, Move, Provider, Raw, Seen};
use serde_json::json;

use crate::has_tools;
use crate::workplace::Workplace;

const STEPS: usize = 6;
const LAST_WORDS: &str = "The task is finished.";

#[derive(Default)]
struct Progress {
    steps: usize,
    context: u64,
    /// The context at each request for a summary.
    compactions: Vec<u64>,
}

fn asks_for_summary(seen: &Seen) -> bool {
    let headers = format!("{:?}", seen.headers).replace('\\', "");
    headers.contains(r#"-class": "compaction"#)
        || headers.contains(r#""request_kind":"compaction"#)
        || (seen.contains(KEEP_THE_RULES) && !has_tools(seen))
}

/// OpenAI's own compaction.
fn compacted() -> Raw {
    let item = json!({"type": "response.output_item.done", "item": {"type": "compaction", "encrypted_content": "sealed"}});
    let end = json!({"type": "response.completed", "response": {"id": "resp_1", "status": "completed", "output": []}});
    Raw::events([item, end].map(|event| format!("data: {event}\n\n")).to_vec())
}

/// Runs the agent to the end of its task. Returns where it compacted, what it printed, and the provider.
async fn run(place: &Workplace, line: &str, call: Call) -> (Vec<u64>, String, Provider) {
    let progress = Arc::new(Mutex::new(Progress::default()));
    let shared = progress.clone();
    let provider = Provider::recording(move |seen| {
        if !seen.uri.path().starts_with("/v1/") {
            return Raw::error(403, "no way out").into();
        }
        let mut progress = shared.lock().unwrap();
        if asks_for_summary(seen) {
            let context = std::mem::take(&mut progress.context);
            progress.compactions.push(context);
            if seen.contains("compaction_trigger") {
                return compacted().into();
            }
            return Move::says("<summary>The files are being read.</summary>").into();
        }
        if !has_tools(seen) {
            return Move::says("A title").into();
        }
        progress.steps += 1;
        progress.context += 40_000;
        let bill = Some(Bill { input: progress.context, output: 10, ..Bill::default() });
        let call = Call::new(&call.name, call.args.clone());
        Move {
            bill,
            ..if progress.steps < STEPS { Move::calls([call]) } else { Move::says(LAST_WORDS) }
        }
        .into()
    })
    .await
    .unwrap();
    let printed = place.run_local(&provider, &format!("--window 180k -- {line}")).await;
    assert!(printed.contains(LAST_WORDS), "{printed}");
    let compactions = progress.lock().unwrap().compactions.clone();
    (compactions, printed, provider)
}

#[tokio::test]
async fn claude_code_compacts_at_the_window_unless_its_user_has_set_one() {
    let place = Workplace::new();
    let line = "claude -p 'Read on.' --allowedTools Read";
    let read = Call::new("Read", json!({"file_path": place.repository().join("a.txt")}));
    let (compactions, _, provider) = run(&place, line, read.clone()).await;
    assert_eq!(compactions, [160_000]);
    assert!(provider.seen().iter().any(|seen| seen.contains(KEEP_THE_RULES)));

    place.write(".claude/settings.json", r#"{"autoCompactWindow": 350000}"#);
    let (compactions, printed, _) = run(&place, line, read).await;
    assert!(compactions.is_empty() && printed.contains("a window of your own"), "{printed}");
}

#[tokio::test]
async fn codex_compacts_at_the_window_unless_its_user_has_set_one() {
    let place = Workplace::new();
    let script = Call::new("exec", json!("text('read')"));
    let line = "codex exec --skip-git-repo-check 'Read on.'";
    assert_eq!(run(&place, line, script.clone()).await.0, [160_000]);

    let (compactions, printed, _) =
        run(&place, &format!("{line} -c model_auto_compact_token_limit=250000"), script).await;
    assert!(compactions.is_empty() && printed.contains("a window of your own"), "{printed}");
}

#[tokio::test]
async fn opencode_compacts_at_the_window() {
    let place = Workplace::new();
    let read = Call::new("read", json!({"filePath": place.repository().join("a.txt")}));
    assert_eq!(
        run(&place, "opencode run --model anthropic/claude-opus-5-6 'Read on.'", read).await.0,
        [160_000]
    );
}
