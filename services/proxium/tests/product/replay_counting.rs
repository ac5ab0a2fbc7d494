//! Replay counts each real call once, says what it passes over, and its dollars add up.

use std::path::Path;

use serde_json::{Value, json};

use crate::replay::{lines, replay, replay_of};
use crate::support::*;

fn answer(id: &str, minute: usize, model: &str, usage: Value) -> Value {
    let message = json!({"id": id, "model": model, "content": [{"type": "text", "text": format!("At {minute}.")}], "usage": usage});
    json!({"type": "assistant", "timestamp": format!("2026-01-01T00:{minute:02}:00Z"), "message": message})
}

/// Claude Code's records of one turn for each minute, of $0.50 each.
fn turns(minutes: std::ops::Range<usize>, id: impl Fn(usize) -> String, model: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 100_000, "output_tokens": 0});
    let turn = |minute| {
        [
            json!({"type": "user", "message": {"content": "Go."}}),
            answer(&id(minute), minute, model, usage.clone()),
        ]
    };
    minutes.flat_map(turn).collect()
}

fn three_turns() -> Vec<Value> {
    turns(0..3, |minute| format!("m{minute}"), "claude-opus-4-5")
}

#[test]
fn ids_neither_merge_different_calls_nor_split_copies_of_one() {
    let one_id = lines(turns(0..3, |_| "same".to_owned(), "claude-opus-4-5"));
    assert_has!(replay_of(&[one_id.as_bytes()]), {"steps": 3, "usd": 1.5});
    let fork = lines(turns(0..4, |minute| format!("new{minute}"), "claude-opus-4-5"));
    assert_has!(replay_of(&[lines(three_turns()).as_bytes(), fork.as_bytes()]), {"steps": 4, "usd": 2});
}

#[test]
fn a_transcript_counts_the_same_after_other_tools_have_saved_it() {
    let clean = lines(three_turns());
    let expected = replay_of(&[clean.as_bytes()]);
    assert_has!(expected, {"steps": 3, "damaged_lines": 0});
    for copy in [
        zstd::encode_all(clean.as_bytes(), 1).unwrap(),
        clean.replace("100000", "100000.0").into(),
        clean.replace("100000", "\"100000\"").into(),
        clean.replace("Z\"", "+0000\"").replace("opus-4-5", "opus-4-5 ").into(),
        json!(three_turns()).to_string().into(),
        format!("{:#}", json!(three_turns())).into(),
    ] {
        assert_eq!(replay_of(&[&copy]), expected, "{}", String::from_utf8_lossy(&copy));
    }
}

#[test]
fn a_line_that_is_passed_over_is_reported() {
    let run = |id: &str| {
        json!({"id": id, "model": "claude-opus-4-5", "steps": [{"usage": {"input": 100_000}}]})
            .to_string()
    };
    let report =
        replay_of(&[format!("{}\n{}\n", run("a"), run("b").replace("}]", "},]")).as_bytes()]);
    assert_has!(report, {"runs": 1, "damaged_lines": 1});
    assert!(report["damaged_files"][0].as_str().unwrap().ends_with("0.jsonl"));
}

#[test]
fn one_priced_call_among_many_does_not_become_the_analysis() {
    let unpriced = crate::replay::recorded("new-model");
    let one = json!({"id": "one", "agent": "claude-code", "model": "claude-opus-4-5", "steps": [{"usage": {"input": 100}}]});
    let [alone, mixed] = [
        replay_of(&[unpriced.as_bytes()]),
        replay_of(&[unpriced.as_bytes(), lines([one]).as_bytes()]),
    ];
    assert_has!(mixed, {"steps": 7, "unpriced_steps": 6, "usd": 0.0005});
    assert_eq!(mixed["agents"][0]["advice"], alone["agents"][0]["advice"]);
}

#[test]
fn the_dollar_rows_add_up_when_output_was_not_logged() {
    let usage = json!({"cache_write": 30_100, "cache_read": 20_000, "output": 1});
    let run = json!({"model": "claude-opus-4-5", "steps": [{"text": "x".repeat(40_000), "usage": usage}]});
    let report = replay_of(&[lines([run]).as_bytes()]);
    let whole = report["usd"].as_f64().unwrap();
    let dollars = |row: &str| report["spent_on"][row].as_f64().unwrap() * whole;
    assert!(
        (dollars("writes") - 0.188125).abs() < 1e-4 && (dollars("cache_reads") - 0.01).abs() < 1e-4,
        "{report}"
    );
    assert!((report["unlogged_output_usd"].as_f64().unwrap() - 0.25).abs() < 1e-4, "{report}");
}

#[test]
fn a_history_is_repriced_as_another_model_or_by_a_price_file_however_that_was_saved() {
    let dir = scratch();
    let [runs, prices] = ["runs.jsonl", "prices.json"]
        .map(|name| dir.path().join(name).to_str().unwrap().to_owned());
    std::fs::write(&runs, lines(turns(0..3, |minute| minute.to_string(), "mine"))).unwrap();
    let usd = |flags: &[&str]| {
        serde_json::from_str::<Value>(&succeed(proxium(&["replay", &runs]).args(flags))).unwrap()["usd"]
            .take()
    };
    assert_eq!(usd(&["--price-as", "claude-opus-5-6"]), 1.2);
    assert!(
        complaint(&mut proxium(&["replay", &runs, "--price-as", "nothing"])).contains("nothing")
    );
    let text = "\u{feff}{\r\n\"MINE\": {\"input\": \"10\", \"cache_read\": 1.0, \"cache_write\": 1, \"output\": 1}}\r\n";
    for saved in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        std::fs::write(&prices, saved).unwrap();
        assert_eq!(usd(&["--prices", &prices]), 3.0);
    }
}

fn save(folder: &Path, name: &str, records: Vec<Value>) {
    let path = folder.join(name);
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, lines(records)).unwrap();
}

fn by_session(folder: &Path) -> Value {
    serde_json::from_str(&succeed(proxium(&["replay", "--by=session"]).arg(folder))).unwrap()
}

/// The report as text, and as a page.
fn text_and_page(folder: &Path) -> [String; 2] {
    let text = succeed(proxium(&["replay"]).arg(folder).env_remove("PROXIUM_JSON"));
    [text, succeed(proxium(&["replay"]).arg(folder).arg("--html"))]
}

fn rollout_record(kind: &str, payload: Value) -> Value {
    json!({"timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload})
}

/// At $5 for a million tokens of input.
fn rollout_start(meta: Value) -> Vec<Value> {
    vec![
        rollout_record("session_meta", meta),
        rollout_record("turn_context", json!({"model": "gpt-5.5"})),
    ]
}

fn tool_call(command: &str) -> Value {
    let arguments = json!({"cmd": command}).to_string();
    let call = json!({"type": "function_call", "name": "exec_command", "call_id": command, "arguments": arguments});
    rollout_record("response_item", call)
}

fn count_event(input: u64, total: u64) -> Value {
    let info = json!({"last_token_usage": {"input_tokens": input}, "total_token_usage": {"input_tokens": total}});
    rollout_record("event_msg", json!({"type": "token_count", "info": info}))
}

fn usage_record(response: &str, input: u64) -> Value {
    let payload =
        json!({"turn_id": "turn", "response_id": response, "usage": {"input_tokens": input}});
    rollout_record("token_usage_record", payload)
}

#[test]
fn a_codex_compaction_is_counted_and_a_call_with_both_a_record_and_an_event_counts_once() {
    let mut records = rollout_start(json!({"id": "a"}));
    records.extend([
        tool_call("make"),
        usage_record("first", 200_000),
        count_event(200_000, 200_000),
        usage_record("compaction", 210_000),
        rollout_record("compacted", json!({"compaction_response_id": "compaction"})),
        count_event(0, 200_000),
        tool_call("make test"),
        count_event(10_000, 210_000),
        usage_record("last", 10_000),
        usage_record("last", 10_000),
    ]);
    let rollout = lines(records);
    for files in [&[rollout.as_bytes()][..], &[rollout.as_bytes(), rollout.as_bytes()][..]] {
        assert_has!(replay_of(files), {"runs": 1, "steps": 3, "usd": 2.1, "unknown_records": []});
    }
}

#[test]
fn a_codex_subagent_that_repeats_its_parents_counts_adds_only_its_own_calls() {
    let dir = scratch();
    let counts = [count_event(100_000, 100_000), count_event(200_000, 300_000)];
    let mut parent = rollout_start(json!({"id": "parent"}));
    parent.extend([tool_call("ls"), counts[0].clone(), tool_call("make"), counts[1].clone()]);
    save(dir.path(), "parent.jsonl", parent);
    // The two subagents' own calls have equal counts, and are two calls.
    for name in ["a", "b"] {
        let source = json!({"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}});
        let mut child = rollout_start(json!({"id": name, "source": source}));
        child.extend(counts.clone());
        child.extend([tool_call(name), count_event(50_000, 350_000)]);
        save(dir.path(), &format!("{name}.jsonl"), child);
    }
    assert_has!(by_session(dir.path()), {"runs": 3, "steps": 4, "usd": 2, "rows": [{"key": "parent"}]});
}

fn in_session(session: &str, minutes: std::ops::Range<usize>) -> Vec<Value> {
    let records = turns(minutes, |minute| format!("m{minute}"), "claude-opus-4-5");
    records.into_iter().map(|record| merged(record, json!({"sessionId": session}))).collect()
}

#[test]
fn a_forked_claude_code_session_has_only_the_calls_that_it_made() {
    let queued = json!({"type": "queue-operation", "timestamp": "2026-01-01T00:03:00Z"});
    let long_note = json!({"type": "summary", "summary": "long ".repeat(2000)});
    for (original, fork) in [
        (in_session("original", 0..3), in_session("fork", 0..5)),
        // The copies keep the original's session id.
        (
            in_session("original", 0..3),
            [in_session("original", 0..3), in_session("fork", 3..5)].concat(),
        ),
        // The original is the larger file, and the fork begins with its own prompt.
        (
            [in_session("original", 0..3), vec![long_note]].concat(),
            [vec![queued], in_session("fork", 0..5)].concat(),
        ),
    ] {
        let dir = scratch();
        save(dir.path(), "fork.jsonl", fork);
        save(dir.path(), "original.jsonl", original);
        assert_has!(by_session(dir.path()), {"rows": [{"key": "original", "steps": 3}, {"key": "fork", "steps": 2}]});
    }
}

#[test]
fn claude_codes_side_calls_are_counted_and_its_other_files_are_passed_over_in_silence() {
    let dir = scratch();
    save(dir.path(), "a.jsonl", in_session("a", 0..1));
    let side_records = [
        json!({"type": "attachment", "uuid": "1", "attachment": {"type": "model_call", "sent": {"model": "claude-opus-4-5"}}}),
        json!({"type": "user", "uuid": "2", "parentUuid": "1", "message": {"content": "Sum up."}}),
        json!({"type": "attachment", "uuid": "3", "parentUuid": "2", "attachment": {"type": "model_call", "came": {"usage": {"input_tokens": 200_000}}}}),
    ];
    let side_records = side_records
        .map(|record| merged(record, json!({"agentId": "model-calls", "sessionId": "a"})));
    save(dir.path(), "a/subagents/model-calls/calls.jsonl.record", side_records.to_vec());
    save(dir.path(), "a/subagents/agent-1.meta.json", vec![json!({"agentType": "Explore"})]);
    save(dir.path(), "a/tool-results/1.txt", in_session("printed", 5..6));
    assert_has!(by_session(dir.path()), {"runs": 1, "rows": [{"key": "a", "steps": 2, "usd": 1.5}], "skipped": [], "unknown_records": []});
}

/// A call of $0.50, as opencode 1 stores it.
fn opencode_call(minute: u64) -> Value {
    json!({
        "role": "assistant", "modelID": "claude-opus-4-5", "tokens": {"input": 100_000},
        "time": {"created": 1_767_225_600_000 + minute * 60_000},
    })
}

fn opencode_2_call(minute: u64) -> Value {
    let call = opencode_call(minute);
    let state =
        json!({"input": {"path": "a.rs"}, "content": [{"type": "text", "text": "fn a() {}"}]});
    let content = json!([{"type": "tool", "name": "read", "state": state}]);
    json!({"model": {"id": call["modelID"]}, "tokens": call["tokens"], "time": call["time"], "content": content})
}

const OPENCODE_2_TABLES: &str = "
    CREATE TABLE session_v2 (id, directory, parent_id, time_created);
    CREATE TABLE session_message (id, session_id, type, seq, data);
    INSERT INTO session_v2 VALUES ('old', '/a', NULL, 1), ('fork', '/a', NULL, 2);";

fn add_message(store: &rusqlite::Connection, id: &str, session: &str, kind: &str, data: &Value) {
    let insert = "INSERT INTO session_message SELECT ?1, ?2, ?3, count(*), ?4 FROM session_message";
    store.execute(insert, [id, session, kind, data.to_string().as_str()]).unwrap();
}

#[test]
fn every_call_in_an_upgraded_opencode_store_counts_once() {
    let dir = scratch();
    let store = rusqlite::Connection::open(dir.path().join("opencode.db")).unwrap();
    store.execute_batch(OPENCODE_2_TABLES).unwrap();
    add_message(&store, "copied", "old", "assistant", &opencode_2_call(0));
    // The copy of an old compaction has no usage, and a new one may name no model.
    add_message(&store, "asked", "old", "compaction", &json!({"summary": "So far."}));
    add_message(&store, "new", "old", "assistant", &opencode_2_call(2));
    add_message(&store, "compacted", "old", "compaction", &json!({"tokens": {"input": 100_000}}));
    add_message(&store, "new again", "fork", "assistant", &opencode_2_call(2));
    add_message(&store, "own", "fork", "assistant", &opencode_2_call(3));
    assert_has!(by_session(dir.path()), {"steps": 4, "usd": 2});

    let old_tables = format!(
        "CREATE TABLE session AS SELECT * FROM session_v2 WHERE id = 'old';
         CREATE TABLE part (id, message_id, data);
         CREATE TABLE message (id, session_id, time_created, data);
         INSERT INTO message VALUES ('copied', 'old', 1, '{}'), ('summary', 'old', 2, '{}');",
        opencode_call(0),
        opencode_call(1)
    );
    store.execute_batch(&old_tables).unwrap();
    assert_has!(by_session(dir.path()), {"usd": 2.5, "rows": [{"key": "old", "steps": 4}, {"key": "fork", "steps": 1}], "unknown_records": []});
}

#[test]
fn opencodes_storage_folder_and_the_stores_of_its_other_channels_are_found() {
    let home = scratch();
    let data = home.path().join(".local/share/opencode");
    save(&data, "storage/session/project/s.json", vec![json!({"id": "s", "directory": "/a"})]);
    save(&data, "storage/message/s/m.json", vec![opencode_call(0)]);
    save(&data, "storage/part/m/p.json", vec![json!({"type": "text", "text": "Done."})]);
    let store = rusqlite::Connection::open(data.join("opencode-next.db")).unwrap();
    store.execute_batch(OPENCODE_2_TABLES).unwrap();
    add_message(&store, "new", "old", "assistant", &opencode_2_call(1));
    let report = succeed(proxium(&["replay", "--by=project"]).env("HOME", home.path()));
    let report: Value = serde_json::from_str(&report).unwrap();
    assert_has!(report, {"rows": [{"key": "/a", "steps": 2, "usd": 1}], "skipped": []});
}

#[test]
fn an_unknown_record_type_table_or_store_is_named_in_every_output() {
    let dir = scratch();
    let others =
        vec![json!({"type": "ai-title"}), json!({"type": "novel"}), json!({"type": "novel"})];
    save(dir.path(), "claude.jsonl", [three_turns(), others].concat());
    let mut rollout = rollout_start(json!({"id": "a"}));
    rollout.extend([
        count_event(1000, 1000),
        rollout_record("world_state", json!({})),
        rollout_record("event_msg", json!({"type": "novel"})),
    ]);
    save(dir.path(), "codex.jsonl", rollout);
    let new_table = "CREATE TABLE session_v3 AS SELECT 1 AS id;";
    let store = rusqlite::Connection::open(dir.path().join("opencode.db")).unwrap();
    store.execute_batch(&[OPENCODE_2_TABLES, new_table].concat()).unwrap();
    add_message(&store, "1", "old", "idle", &json!({}));
    add_message(&store, "2", "old", "novel", &json!({}));
    let other = rusqlite::Connection::open(dir.path().join("other.db")).unwrap();
    other.execute_batch(new_table).unwrap();

    assert_has!(replay(dir.path()), {"unknown_records": [
        {"type": "event_msg/novel", "count": 1},
        {"type": "message/novel", "count": 1},
        {"type": "novel", "count": 2},
        {"type": "table/session_v3", "count": 1},
    ]});
    for output in text_and_page(dir.path()) {
        for words in ["novel: 2 records, first in", "session_v3: 1 record", "none of the tables"] {
            assert!(output.contains(words), "{words}: {output}");
        }
    }
}

#[test]
fn a_replayed_total_that_leaves_out_unpriced_calls_is_marked_where_it_stands() {
    let dir = scratch();
    let priced = answer("priced", 9, "claude-opus-4-5", json!({"input_tokens": 420}));
    save(dir.path(), "priced.jsonl", vec![priced]);
    assert!(text_and_page(dir.path()).iter().all(|output| !output.contains("(partial")));

    save(dir.path(), "unpriced.jsonl", turns(0..5, |minute| minute.to_string(), "new-model"));
    let [text, page] = text_and_page(dir.path());
    for words in [
        "6 model calls, $0.0021 spent (partial: 5 unpriced)\n",
        " $0.0021 (partial: 5 unpriced)\n",
        "Where the money went (partial: 5 unpriced)\n",
    ] {
        assert!(text.contains(words), "{words}: {text}");
    }
    assert!(page.contains("<b>$0.0021<small> (partial: 5 unpriced)</small></b>"), "{page}");
}
