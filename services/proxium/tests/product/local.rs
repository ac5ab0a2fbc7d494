//! The local router.

use std::path::Path;
use std::process::Command;

use proxium_simulator::{Agent, Api, Call};
use serde_json::{Value, json};

use crate::support::*;

pub(crate) fn local(state: &Path, mock: &Mock, flags: &[&str]) -> Command {
    let mut command = proxium(&[
        "local",
        "--state-dir",
        state.to_str().unwrap(),
        "--upstream",
        &mock.provider.base_url(),
    ]);
    command.args(flags).env_remove("PROXIUM_SECRET");
    command
}

pub(crate) async fn stats(router: &Process, path: &str) -> Value {
    client().get(router.get("url") + path).send().await.unwrap().json().await.unwrap()
}

/// A conversation whose plan reads `path` if that exists.
async fn planned(router: &Process, mock: &Mock, folder: Option<&Path>, path: &str) -> Agent {
    let mut agent = Agent::new(&client(), Api::Messages, &router.get("url"), "sk-own", "Go.");
    agent.system += &folder
        .map(|folder| format!("\nWorking directory: {}\n", folder.display()))
        .unwrap_or_default();
    agent.offer("read", &["path"]);
    mock.will(read("first").planning(
        json!([{"tool": "read", "args": {"path": path}, "guard": {"file_exists": path}}]),
    ));
    agent.ask().await.unwrap();
    agent.give(&[&listing("big", 100)]);
    agent
}

#[tokio::test]
async fn it_checks_files_prunes_and_keeps_its_state_for_other_routers() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let start = || {
        Process::start(&mut local(
            &dir.path().join("state"),
            &mock,
            &["--plan-reuse", "skip", "--min-samples", "1", "--prune"],
        ))
    };
    std::fs::write(dir.path().join("there"), "").unwrap();
    let (first, folder) = (start(), Some(dir.path()));
    let mut agent = planned(&first, &mock, folder, "there").await;
    assert_eq!(mock.last().headers["authorization"], "Bearer sk-own");
    assert!(!format!("{:?}", mock.last().headers).contains("pxk_"));
    mock.will(read("there"));
    agent.send().await.unwrap();
    mock.will(saying(&format!("PRUNE: {}", mock.last().listed()[0]), read("there")));
    agent.ask().await.unwrap();
    agent.give(&["small"]);

    let second = start();
    drop(first);
    agent.url = second.get("url");
    agent.ask().await.unwrap();
    assert!(mock.last().results()[0].contains("pruned"));
    let whole = dir.path().join("there");
    for (folder, path, skips) in [
        (folder, "there", true),
        (None, whole.to_str().unwrap(), true),
        (folder, "missing", false),
        (None, "Cargo.toml", false),
    ] {
        assert_eq!(
            planned(&second, &mock, folder, path).await.ask().await.unwrap().was_skipped(),
            skips,
            "{path}"
        );
    }
    assert_has!(stats(&second, "/_plan/stats").await, {
        "instruction_version": 1, "samples": 1, "skips": 2, "pairs": [{"pair": "read|file_exists", "gate": "open"}],
    });
    assert_has!(stats(&second, "/_prune/stats").await, {"marks": [{"benefiting_turns": 1, "original_tokens": 2500}]});
    let page = client().get(second.get("url")).send().await.unwrap().text().await.unwrap();
    assert!(page.contains("read|file_exists") && page.contains("of 2,500"), "{page}");
}

#[tokio::test]
async fn it_refuses_other_sites_and_other_addresses() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let router = Process::start(&mut local(dir.path(), &mock, &[]));
    for (name, value) in [("host", "rebound.example"), ("origin", "https://site.example")] {
        for request in [
            client().get(router.get("url") + "/_plan/stats"),
            client().post(router.get("url") + "/v1/messages").body("{}"),
        ] {
            assert_eq!(request.header(name, value).send().await.unwrap().status(), 403);
        }
    }
    assert_eq!(mock.calls(), 0);
    assert!(
        complaint(&mut local(dir.path(), &mock, &["--listen", "0.0.0.0:0"])).contains("loopback")
    );
    assert!(
        complaint(&mut local(dir.path(), &mock, &["--min-fill-bp", "10001"])).contains("0..=10000")
    );
}

#[tokio::test]
async fn an_unreadable_state_file_is_named_and_left_as_it_is() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let file = dir.path().join("state.sqlite");
    succeed(&mut local(dir.path(), &mock, &["--", "true"]));
    let mut newer = std::fs::read(&file).unwrap();
    // The header's user_version.
    newer[63] = 99;
    for bytes in [b"not a database, but somebody's notes".repeat(40), newer] {
        std::fs::write(&file, &bytes).unwrap();
        assert!(complaint(&mut local(dir.path(), &mock, &[])).contains(file.to_str().unwrap()));
        assert_eq!(std::fs::read(&file).unwrap(), bytes);
    }
}

#[tokio::test]
async fn several_agents_run_at_once_and_each_exit_code_comes_back() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let runs = [3, 0, 7].map(|code| {
        let mut command = local(
            dir.path(),
            &mock,
            &["--", "sh", "-c", &format!("echo $ANTHROPIC_BASE_URL; exit {code}")],
        );
        command.env_remove("PROXIUM_LISTEN").env_remove("PROXIUM_JSON");
        (code, std::thread::spawn(move || command.output().unwrap()))
    });
    for (code, run) in runs {
        let output = run.join().unwrap();
        assert_eq!(output.status.code(), Some(code), "{output:?}");
        assert!(
            output.stdout.starts_with(b"http://127.0.0.1:")
                && String::from_utf8_lossy(&output.stderr).contains("\nProxium: 0 calls"),
            "{output:?}"
        );
    }
    assert!(
        complaint(&mut local(dir.path(), &mock, &["--", "no-such-agent"]))
            .contains("cannot start no-such-agent")
    );
}

#[tokio::test]
async fn in_auto_mode_a_shell_read_of_a_link_that_leaves_the_folder_is_withheld() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let folder = dir.path().join("repo");
    std::fs::create_dir(&folder).unwrap();
    std::os::unix::fs::symlink(dir.path(), folder.join("link")).unwrap();
    let router = Process::start(&mut local(
        dir.path(),
        &mock,
        &["--plan-reuse=skip", "--min-samples=1", "--wide"],
    ));
    for (line, skips) in [("ls .", false), ("ls link", false), ("ls .", true)] {
        let mut agent = Agent::new(&client(), Api::Messages, &router.get("url"), "sk-own", "Go.");
        agent.system += &format!("\nPrimary working directory: {}\n", folder.display());
        let call = Call::new("Bash", json!({"command": line}));
        crate::auto_mode::plan(&mut agent, &mock, &call, &json!([{"type": "dangerous_tool_use"}]))
            .await;
        mock.will(call);
        assert_eq!(agent.ask().await.unwrap().was_skipped(), skips, "{line}");
    }
}
