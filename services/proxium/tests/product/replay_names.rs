//! How replay names its bars, projects and sessions, and how its page follows the flags.

use std::path::Path;

use serde_json::json;
use tempfile::TempDir;

use crate::replay::{lines, recorded};
use crate::support::*;

const PARENT: &str = "/home/someone/work/clients/a-long-name-for-a-client/repositories";

/// A session of one call for each project and day.
fn history(sessions: &[(&str, &str)]) -> TempDir {
    let dir = scratch();
    for (at, (project, day)) in sessions.iter().enumerate() {
        let task = format!("<system-reminder>Be brief.</system-reminder>\nFix <b>fault</b>\n{at}");
        let usage = json!({"input_tokens": 100_000 + at});
        let answer = json!({"id": format!("m{at}"), "model": "claude-opus-4-5", "content": [], "usage": usage});
        let place = json!({
            "timestamp": format!("{day}T12:00:00Z"),
            "cwd": format!("{PARENT}/{project}"),
            "sessionId": format!("0a1b2c3d-0000-4000-8000-{at:012}"),
        });
        let records = [
            json!({"type": "user", "message": {"content": task}}),
            json!({"type": "assistant", "message": answer}),
        ];
        let records = records.map(|record| merged(record, place.clone()));
        std::fs::write(dir.path().join(format!("{at}.jsonl")), lines(records)).unwrap();
    }
    dir
}

fn text_and_page(folder: &Path, flags: &[&str]) -> [String; 2] {
    let run = |more: &[&str]| {
        let mut command = proxium(&["replay"]);
        succeed(
            command.arg(folder).args(flags).args(more).env("TZ", "UTC").env_remove("PROXIUM_JSON"),
        )
    };
    [run(&[]), run(&["--html"])]
}

#[test]
fn a_bar_of_several_days_is_labelled_with_its_range() {
    let dir = history(&[("a", "2026-01-01"), ("a", "2026-01-04"), ("a", "2026-05-01")]);
    let [_, page] = text_and_page(dir.path(), &[]);
    assert!(page.contains("2026-01-03 to 2026-01-04: $0.50"), "{page}");
}

#[test]
fn projects_have_their_own_names_and_sessions_their_project_date_and_first_words() {
    let day = "2026-03-01";
    let dir = history(&[("shop", day), ("blog", day), ("one/api", day), ("two/api", day)]);
    for output in text_and_page(dir.path(), &[]) {
        for name in ["…/shop", "…/blog", "…/one/api", "…/two/api"] {
            assert!(output.contains(name), "{name}: {output}");
        }
    }
    let [text, page] = text_and_page(dir.path(), &["--by=session"]);
    assert!(text.contains("…/blog · 2026-03-01 · Fix <b>fault</b> 1\n"), "{text}");
    assert!(page.contains("…/blog · 2026-03-01 · Fix ") && !page.contains("<b>fault"), "{page}");
    assert!(page.contains("<small>0a1b2c3d-0000-4000-8000-000000000001</small>"), "{page}");
}

#[test]
fn claude_codes_own_files_are_not_listed_as_skipped() {
    let dir = history(&[("a", "2026-03-01")]);
    for name in ["0/tool-results/1.txt", "0/subagents/agent-1.meta.json"] {
        let path = dir.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, "{}").unwrap();
    }
    let [text, page] = text_and_page(dir.path(), &[]);
    assert!(!text.contains("Skipped") && !page.contains("were skipped"), "{text}");
}

#[test]
fn the_page_follows_by_and_says_how_it_is_priced() {
    let dir = history(&[("a", "2026-03-01"); 20]);
    let flags = ["--by=session", "--price-as=claude-haiku-4-5"];
    let [text, page] = text_and_page(dir.path(), &flags);
    for output in [&text, &page] {
        assert!(
            output.contains("priced as claude-haiku-4-5") && output.contains("$2.00"),
            "{output}"
        );
    }
    assert!(page.contains("Spend by session") && !page.contains("<th>Project"), "{page}");
    assert_eq!(page.matches("data-label=\"Calls\"").count(), 20);
}

#[test]
fn the_pages_headline_has_the_figures_of_the_text() {
    let dated = scratch();
    let calls = (0..6).flat_map(|at| {
        let usage = json!({"cache_creation_input_tokens": 100_000 + at});
        let answer = json!({"id": format!("m{at}"), "model": "claude-opus-4-5", "content": [], "usage": usage});
        let records = [json!({"type": "user", "message": {"content": "Go on."}}), json!({"type": "assistant", "message": answer})];
        records.map(|record| merged(record, json!({"timestamp": format!("2026-03-01T12:{at}0:00Z"), "sessionId": "s"})))
    });
    std::fs::write(dated.path().join("s.jsonl"), lines(calls)).unwrap();
    let undated = scratch();
    let runs =
        (0..40).map(|run| {
            recorded("claude-opus-4-5")
                .replacen("\"id\":\"", &format!("\"id\":\"{run}"), 1)
                .replacen("\"task\":\"", &format!("\"task\":\"{run}"), 1)
        });
    std::fs::write(undated.path().join("runs.jsonl"), runs.collect::<String>()).unwrap();
    for (dir, row, headline) in [
        (dated, "    Cache keeping", "Saving, forecast"),
        (undated, "    What the autopilot would start", "Saving, ceiling"),
    ] {
        let [text, page] = text_and_page(dir.path(), &[]);
        let line = text.lines().find(|line| line.starts_with(row)).expect(&text);
        let amount = line.rsplit(' ').next().unwrap();
        assert!(page.contains(&format!("{headline}</dt><dd><b>{amount}</b>")), "{line}: {page}");
    }
}
