//! `proxium replay`, on made-up transcripts of each agent's shape.

use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

const MODEL: &str = "claude-opus-4-5";

/// Each step's tool, arguments and result. The task names `src/a.rs`.
fn steps() -> Vec<(&'static str, Value, String)> {
    vec![
        ("Grep", json!({"pattern": "lease"}), "src/b.rs:40:fn lease()".into()),
        ("Read", json!({"file_path": "src/b.rs", "offset": 30}), listing("b", 40)),
        ("Read", json!({"file_path": "src/a.rs"}), "small".into()),
        ("Bash", json!({"command": "git diff src/a.rs"}), "small".into()),
        ("Read", json!({"file_path": "src/unheard_of.rs"}), "small".into()),
        ("Bash", json!({"command": "cargo test"}), "ok".into()),
    ]
}

/// Input, cache read, cache write and output. Only step 1's result is large.
fn usage(step: usize) -> [u64; 4] {
    let context = |step: usize| 50_000 + 200 * step as u64 + if step > 1 { 900 } else { 0 };
    let read = step.checked_sub(1).map_or(0, context);
    [0, read, context(step) - read, 100]
}

pub(crate) fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

pub(crate) fn recorded(model: &str) -> String {
    let steps = steps().into_iter().enumerate().map(|(at, (name, arguments, result))| {
        let [input, cache_read, cache_write, output] = usage(at);
        json!({"text": "So.", "calls": [{"name": name, "arguments": arguments, "result": result}], "user": null,
               "usage": {"input": input, "cache_read": cache_read, "cache_write": cache_write, "output": output}})
    });
    lines([
        json!({"id": "r", "agent": "claude-code", "model": model, "task": "Fix src/a.rs", "steps": steps.collect::<Value>()}),
    ])
}

/// `split` writes each block of an answer as a record of its own.
fn claude(count: usize, split: bool) -> String {
    let mut records = vec![json!({"type": "user", "message": {"content": "Fix src/a.rs"}})];
    for (at, (name, input, result)) in steps().into_iter().enumerate().take(count) {
        let [_, read, written, output] = usage(at);
        let answer = |content: Value, output: u64| {
            let usage = json!({"input_tokens": 0, "cache_read_input_tokens": read, "cache_creation_input_tokens": written, "output_tokens": output});
            json!({"type": "assistant", "message": {"id": format!("m{at}"), "model": MODEL, "content": content, "usage": usage}})
        };
        let (text, call) = (
            json!({"type": "text", "text": "So."}),
            json!({"type": "tool_use", "id": format!("t{at}"), "name": name, "input": input}),
        );
        records.extend(if split {
            vec![answer(json!([text]), 1), answer(json!([call]), output)]
        } else {
            vec![answer(json!([text, call]), output)]
        });
        records.push(json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": format!("t{at}"), "content": result}]}}));
    }
    lines(records)
}

fn opencode() -> String {
    let answers = steps().into_iter().enumerate().map(|(at, (tool, input, output))| {
        let [_, read, write, written] = usage(at);
        let tokens = json!({"input": 0, "output": written - 10, "reasoning": 10, "cache": {"read": read, "write": write}});
        json!({"info": {"id": format!("m{at}"), "role": "assistant", "modelID": MODEL, "tokens": tokens},
               "parts": [{"type": "tool", "tool": tool, "state": {"input": input, "output": output}}, {"type": "step-finish", "tokens": tokens}]})
    });
    let task =
        json!({"info": {"role": "user"}, "parts": [{"type": "text", "text": "Fix src/a.rs"}]});
    format!(
        "{:#}",
        json!({"info": {}, "messages": std::iter::once(task).chain(answers).collect::<Value>()})
    )
}

fn codex() -> String {
    let item = |payload: Value| json!({"type": "response_item", "payload": payload});
    let mut records = vec![
        json!({"type": "turn_context", "payload": {"model": "gpt-5"}}),
        item(json!({"type": "message", "role": "user", "content": [{"text": "Fix a.rs"}]})),
    ];
    for (at, command) in ["make", "cat a.rs", "make"].into_iter().enumerate() {
        let last =
            json!({"input_tokens": 100_000, "cached_input_tokens": 90_000, "output_tokens": 100});
        let count = json!({"type": "event_msg", "payload": {"type": "token_count", "info": {"last_token_usage": last, "total_token_usage": {"input_tokens": at + 1}}}});
        let call = json!({"type": "function_call", "name": "exec_command", "call_id": format!("c{at}"), "arguments": json!({"cmd": command}).to_string()});
        records.extend([
            item(call),
            count.clone(),
            item(json!({"type": "function_call_output", "call_id": format!("c{at}"), "output": "ok"})),
            count,
        ]);
    }
    lines(records)
}

pub(crate) fn replay(path: &Path) -> Value {
    serde_json::from_str(&succeed(&mut proxium(&["replay", path.to_str().unwrap()]))).unwrap()
}

pub(crate) fn replay_of(files: &[&[u8]]) -> Value {
    let dir = scratch();
    files.iter().enumerate().for_each(|(at, bytes)| {
        std::fs::write(dir.path().join(format!("{at}.jsonl")), bytes).unwrap()
    });
    replay(dir.path())
}

/// In input tokens, at 0.1 to read, 1.25 to write and 5 for output. The run costs 25,470 in reads, 64,875 in
/// writes and 3,000 in output: 93,345, or $0.466725 at $5 a million.
#[test]
fn the_ceilings_equal_a_case_worked_out_on_paper() {
    let report = replay_of(&[recorded(MODEL).as_bytes()]);
    assert_has!(report, {"runs": 1, "steps": 6, "usd": 0.466725, "skipped_files": [], "unpriced_models": []});
    let saved = |name: &str| report["ceiling"][name].as_f64().unwrap() * 93_345.0;
    // Step 2 is skipped: one read of 51,300 less. Its plan is 25 tokens. The injection of 771 is written once and read four times.
    assert!((saved("plan_reuse") - (5130.0 - 125.0 - 771.0 * 1.65)).abs() < 1.0, "{report}");
    // Wide plans skip steps 1 to 3, and not the read of a file that nothing had named.
    assert!((12_000.0..15_300.0).contains(&saved("plan_reuse_wide")), "{report}");
    // 1,000 tokens, gone for three calls, do not pay for the inventory and the rewrite.
    assert!(saved("pruning") < 0.0 && report["autopilot"]["pruning"] == false, "{report}");
    assert!(report["note"].as_str().unwrap().contains("ceiling"));
}

#[test]
fn every_format_and_every_way_of_saving_it_gives_the_same_result() {
    let (clean, expected) = (claude(6, false), replay_of(&[recorded(MODEL).as_bytes()]));
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(clean.as_bytes()).unwrap();
    let gzip = gzip.finish().unwrap();
    let untidy = format!(
        "\u{feff}{}{{\"type\":\"assistant\",\"mess",
        clean.replace('\n', "\r\n\r\n{\"type\":\"new\"}\nnot json\n")
    );
    let utf16: Vec<u8> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let (split, earlier) = (claude(6, true), claude(3, true));
    let copies: [&[&[u8]]; 7] = [
        &[clean.as_bytes()],
        &[split.as_bytes()],
        &[untidy.as_bytes()],
        &[&gzip],
        &[&gzip[..gzip.len() - 4]],
        &[&utf16],
        &[earlier.as_bytes(), clean.as_bytes(), clean.as_bytes()],
    ];
    for (at, files) in copies.into_iter().enumerate() {
        let report = replay_of(files);
        assert_eq!(report["damaged_lines"] != 0, files == [untidy.as_bytes()], "copy {at}");
        assert_eq!(
            merged(report, json!({"damaged_lines": 0, "damaged_files": [], "unknown_records": []})),
            expected,
            "copy {at}"
        );
    }
    assert_has!(replay_of(&[opencode().as_bytes()]), {"steps": 6, "usd": expected["usd"], "spent_on": expected["spent_on"], "agents": [{"agent": "opencode"}]});
}

#[test]
fn codex_gains_only_from_wide_plans_and_its_repeated_counts_are_one_step() {
    let report = replay_of(&[codex().as_bytes()]);
    assert_has!(report, {"steps": 3, "usd": 0.07425, "agents": [{"agent": "codex"}]});
    assert!(
        report["ceiling"]["plan_reuse"].as_f64() < Some(0.0)
            && report["ceiling"]["plan_reuse_wide"].as_f64() > Some(0.2),
        "{report}"
    );
}

#[test]
fn other_files_and_unknown_models_are_named() {
    let report =
        replay_of(&[b"", b"{\"a\": 1}", &[0xff; 5000], recorded("<b>new-model").as_bytes()]);
    assert_has!(report, {"runs": 1, "usd": null, "unpriced_models": ["<b>new-model"]});
    assert!(
        report["skipped_files"].as_array().unwrap().len() == 3
            && report["ceiling"]["plan_reuse"].as_f64() > Some(0.0)
    );
    assert!(complaint(&mut proxium(&["replay", "/no/such/place"])).contains("/no/such/place"));
}

#[test]
fn with_no_path_it_finds_the_users_own_and_every_output_says_ceiling() {
    let home = scratch();
    let run = |flags: &[&str]| {
        proxium(&["replay"])
            .args(flags)
            .env("HOME", home.path())
            .env_remove("PROXIUM_JSON")
            .output()
            .unwrap()
    };
    assert!(String::from_utf8(run(&[]).stderr).unwrap().contains("found no transcripts"));
    let own = home.path().join(".claude/projects/p/a.jsonl");
    std::fs::create_dir_all(own.parent().unwrap()).unwrap();
    std::fs::write(&own, recorded("<b>new-model")).unwrap();
    let [text, page] = [&[][..], &["--html", own.to_str().unwrap()]]
        .map(|flags| String::from_utf8(run(flags).stdout).unwrap());
    assert!(
        [&text, &page]
            .iter()
            .all(|output| output.contains("is a ceiling") && output.contains("6 model calls")),
        "{text}"
    );
    assert!(page.contains("<svg") && !page.contains("<b>new-model") && !page.contains("src="));
    assert_eq!(std::fs::read_to_string(&own).unwrap(), recorded("<b>new-model"));
}
