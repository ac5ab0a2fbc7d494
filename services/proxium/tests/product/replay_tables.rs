//! Replay as a report of spend: its tables, its dates, opencode's store, and what it ends with.

use std::path::Path;

use serde_json::{Value, json};

use crate::replay::{lines, recorded};
use crate::support::*;

fn answer(id: usize, time: &str, project: &str, model: &str) -> Value {
    let usage = json!({"input_tokens": 1000 + 337 * id, "output_tokens": 11 * id});
    let message = json!({"id": format!("m{id}"), "model": model, "content": [], "usage": usage});
    json!({"type": "assistant", "timestamp": time, "cwd": project, "sessionId": format!("session of {project}"), "message": message})
}

/// Two projects over three days, a resumed copy of one call, a call with no price, and a run with no dates.
fn history() -> tempfile::TempDir {
    let dir = scratch();
    let first = answer(1, "2026-03-01T10:00:00Z", "/<b>a", "claude-opus-4-5");
    for (name, text) in [
        (
            "a",
            lines([first.clone(), answer(2, "2026-03-02T23:30:00Z", "/<b>a", "claude-haiku-4-5")]),
        ),
        ("copy", lines([first])),
        (
            "b",
            lines([
                answer(3, "2026-03-02T08:00:00Z", "/b", "claude-opus-4-5"),
                answer(4, "2026-03-03T08:00:00Z", "/b", "unknown"),
            ]),
        ),
        ("undated", recorded("claude-opus-4-5")),
    ] {
        std::fs::write(dir.path().join(name), text).unwrap();
    }
    dir
}

fn report(path: &Path, flags: &[&str], zone: &str) -> Value {
    serde_json::from_str(&succeed(proxium(&["replay"]).args(flags).arg(path).env("TZ", zone)))
        .unwrap()
}

#[test]
fn the_rows_add_up_to_the_totals_in_every_grouping() {
    let dir = history();
    for (by, count) in [("day", 4), ("project", 3), ("model", 3), ("session", 3)] {
        let report = report(dir.path(), &["--by", by], "UTC");
        let rows = report["rows"].as_array().unwrap();
        assert!(rows.len() == count && report["steps"] == 10, "{by}: {rows:?}");
        for field in ["steps", "usd", "unpriced_steps"] {
            let sum: f64 = rows.iter().filter_map(|row| row[field].as_f64()).sum();
            assert!((sum - report[field].as_f64().unwrap()).abs() < 1e-9, "{by}: {field}");
        }
    }
}

#[test]
fn dates_are_inclusive_and_in_the_machines_time_zone() {
    let dir = history();
    let flags = ["--by", "day", "--since", "2026-03-02", "--until", "2026-03-02"];
    assert_has!(report(dir.path(), &flags, "UTC"), {"steps": 2, "rows": [{"key": "2026-03-02", "steps": 2}]});
    assert_has!(report(dir.path(), &flags, "CET-1"), {"steps": 1});
    for day in ["March", "02-03-26"] {
        assert!(complaint(&mut proxium(&["replay", "--since", day])).contains("like 2026-01-31"));
    }
    assert!(
        complaint(
            proxium(&["replay", "--since", "2026-03-02", "--until", "2026-03-01"]).arg(dir.path())
        )
        .contains("after --until")
    );
}

#[test]
fn calls_with_no_date_are_counted_by_default_and_named_when_dates_leave_them_out() {
    let (dir, since) = (history(), ["--since", "2026-01-01"]);
    assert_has!(report(dir.path(), &[], "UTC"), {"steps": 10, "undated_steps": 0});
    assert_has!(report(dir.path(), &since, "UTC"), {"steps": 4, "undated_steps": 6});
    let text = succeed(proxium(&["replay"]).args(since).arg(dir.path()).env_remove("PROXIUM_JSON"));
    assert!(text.contains("leave out 6 calls with no date"), "{text}");
}

#[test]
fn it_ends_with_a_command_and_its_page_is_written_again_under_any_name() {
    let (dir, out) = (history(), scratch());
    let runs: String = (0..40)
        .map(|run| {
            crate::replay::recorded("claude-opus-4-5")
                .replacen("\"id\":\"", &format!("\"id\":\"{run}"), 1)
                .replacen("\"task\":\"", &format!("\"task\":\"{run}"), 1)
                + "\n"
        })
        .collect();
    std::fs::write(out.path().join("runs.jsonl"), runs).unwrap();
    let text = succeed(proxium(&["replay"]).arg(out.path()).env_remove("PROXIUM_JSON"));
    let last_word = |start: &str| {
        text.lines()
            .find(|line| line.trim().starts_with(start))
            .unwrap()
            .rsplit(' ')
            .next()
            .unwrap()
    };
    assert_eq!(
        last_word("What the autopilot would start"),
        last_word("The ceiling for plans").trim_end_matches('.')
    );
    assert!(
        text.contains("would start plan reuse with wide plans")
            && text.contains("would not start pruning"),
        "{text}"
    );
    assert!(text.ends_with("\n  proxium local --auto -- claude\n"), "{text}");

    let file = out.path().join("report");
    for _ in 0..2 {
        assert!(
            !succeed(proxium(&["replay", "--html"]).arg(&file).arg(dir.path())).contains("<html")
        );
    }
    let page = std::fs::read_to_string(file).unwrap();
    for words in [
        "What your agents spent",
        "Saving, ceiling",
        "Spend by project, over time",
        "session of /b",
    ] {
        assert!(page.contains(words) && !page.contains("/<b>a"), "{words}");
    }
}

#[tokio::test]
async fn no_amount_on_the_page_wraps_away_from_its_sign() {
    let (dir, out, browser) = (history(), scratch(), Browser::start().await);
    let file = out.path().join("report.html");
    succeed(proxium(&["replay", "--html"]).arg(&file).arg(dir.path()));
    browser.emulate_phone().await;
    browser.driver.goto(format!("file://{}", file.display())).await.unwrap();
    let wrapping = "return [...document.querySelectorAll('main *')]
        .filter((part) => !part.childElementCount && part.textContent.includes('−$'))
        .map((part) => getComputedStyle(part).whiteSpace)";
    let wrapping = browser.run(wrapping).await;
    let wrapping = wrapping.as_array().unwrap();
    assert!(!wrapping.is_empty() && wrapping.iter().all(|style| style == "nowrap"), "{wrapping:?}");
}

#[test]
fn misses_come_with_their_cause_and_its_remedy() {
    let dir = scratch();
    let call = |id: usize, time: &str| {
        let mut call = answer(id, time, "/a", "claude-opus-4-5");
        call["message"]["usage"] =
            json!({"cache_creation_input_tokens": 50_000 + id, "output_tokens": 1});
        call
    };
    std::fs::write(
        dir.path().join("a"),
        lines([
            call(1, "2026-03-01T10:00:00Z"),
            call(2, "2026-03-01T10:50:00Z"),
            call(3, "2026-03-01T11:40:00Z"),
        ]),
    )
    .unwrap();
    let text = succeed(proxium(&["replay"]).arg(dir.path()).env_remove("PROXIUM_JSON"));
    assert!(text.contains("Cache misses by cause\n    expired"), "{text}");
    assert!(
        text.contains("Cache keeping can bridge it, with pings or a cache of 1 hour."),
        "{text}"
    );
}

#[test]
fn opencodes_store_is_read_unchanged_and_a_locked_or_cut_one_is_named() {
    let home = scratch();
    let folder = home.path().join(".local/share/opencode");
    std::fs::create_dir_all(&folder).unwrap();
    let file = folder.join("opencode.db");
    let message =
        json!({"role": "assistant", "modelID": "claude-opus-4-5", "tokens": {"input": 1_000_000}});
    let tables = format!(
        "PRAGMA journal_mode = WAL;
         CREATE TABLE session AS SELECT 's' AS id, '/a' AS directory, NULL AS parent_id, 1 AS time_created;
         CREATE TABLE message AS SELECT 'm' AS id, 's' AS session_id, 1 AS time_created, '{message}' AS data;
         CREATE TABLE part AS SELECT 'p' AS id, 'm' AS message_id, '[\"cut' AS data;"
    );
    rusqlite::Connection::open(&file).unwrap().execute_batch(&tables).unwrap();
    let before = std::fs::read(&file).unwrap();
    let replay = || -> Value {
        serde_json::from_str(&succeed(
            proxium(&["replay", "--by=project"]).env("HOME", home.path()),
        ))
        .unwrap()
    };
    assert_has!(replay(), {"rows": [{"key": "/a", "usd": 5}], "agents": [{"agent": "opencode"}], "damaged_lines": 1});
    assert!(std::fs::read(&file).unwrap() == before && folder.read_dir().unwrap().count() == 1);

    let agent = rusqlite::Connection::open(&file).unwrap();
    agent
        .execute_batch("PRAGMA locking_mode = EXCLUSIVE; UPDATE session SET time_created = 2")
        .unwrap();
    assert!(replay()["skipped"][0]["reason"].as_str().unwrap().contains("locked"));
    drop(agent);
    std::fs::write(&file, &before[..5000]).unwrap();
    assert!(
        replay()["skipped"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("cannot be read as opencode's store")
    );
}
