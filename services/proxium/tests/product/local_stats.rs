//! What the local router shows of its traffic: its page, its summary, `proxium stats` and the status line.

use std::path::Path;

use proxium_simulator::{Agent, Api, Bill, Move, Raw};
use serde_json::{Value, json};

use crate::local::local;
use crate::support::*;

fn agent(router: &Process, task: &str) -> Agent {
    let mut agent = with_usual_tools(Agent::new(
        &client(),
        Api::Messages,
        &router.get("url"),
        "sk-own-secret",
        task,
    ));
    agent.model = "claude-opus-4-5".to_owned();
    agent.headers.push(("x-claude-code-session-id", task.to_owned()));
    agent
}

async fn page(router: &Process) -> String {
    Session::signed_out(&router.get("url")).get("/").await.text
}

fn stats(state: &Path) -> std::process::Command {
    proxium(&["stats", "--state-dir", state.to_str().unwrap()])
}

fn status_line(state: &Path, session: &str) -> String {
    let dir = scratch();
    let input = dir.path().join("input");
    std::fs::write(&input, json!({"session_id": session}).to_string()).unwrap();
    succeed(stats(state).arg("--status-line").stdin(std::fs::File::open(input).unwrap()))
}

async fn sample(router: &Process, mock: &Mock, task: &str) {
    let mut agent = agent(router, task);
    mock.will(grep().planning(json!([reading("a.rs")])));
    agent.ask().await.unwrap();
    agent.give(&["a.rs:1: hit"]);
    mock.will(read("a.rs"));
    agent.ask().await.unwrap();
    page(router).await;
}

#[tokio::test]
async fn the_page_shows_calls_and_errors_as_they_happen_and_that_the_router_has_stopped() {
    let (dir, mock, browser) = (scratch(), Mock::new().await, Browser::start().await);
    let router = Process::start(&mut local(dir.path(), &mock, &[]));
    browser.driver.goto(router.get("url")).await.unwrap();
    browser.sees("main", "No calls yet").await;
    mock.will(Raw::error(529, "Overloaded <b>for sk-own-secret"));
    agent(&router, "a").send().await.unwrap();
    browser.sees("#calls", "It failed at the provider 127.0.0.1: Overloaded <b>for [hidden]").await;
    browser.sees("#savers", "1 failed").await;
    drop(router);
    browser.sees("#stale", "The router has stopped").await;
}

#[tokio::test]
async fn the_page_goes_by_the_flags_of_the_traffic_and_shows_every_gate() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let start = |flags: &[&str]| Process::start(&mut local(dir.path(), &mock, flags));
    let (viewer, skipping) = (
        start(&["--plan-reuse=shadow"]),
        start(&["--plan-reuse=skip", "--min-samples=1", "--wide"]),
    );
    sample(&viewer, &mock, "a").await;
    assert!(page(&viewer).await.contains("1 of 500 sampled"));
    sample(&skipping, &mock, "b").await;
    let shown = page(&viewer).await;
    let (own, other) = shown.split_once("Gates under other").unwrap();
    assert!(
        own.contains(">open<")
            && !own.contains("--plan-reuse")
            && other.contains("1 of 500 sampled"),
        "{shown}"
    );
}

/// Runs the router around a shell that makes one call, and then runs `afterwards`. Returns what the router said.
async fn around_a_call(dir: &Path, mock: &Mock, afterwards: &str) -> String {
    let call = r#"curl -s "$ANTHROPIC_BASE_URL/v1/messages" -H 'x-api-key: k' --json '{"model": "m", "messages": []}'"#;
    let mut command = local(dir, mock, &["--", "sh", "-c", &format!("{call}; {afterwards}")]);
    command.env_remove("PROXIUM_JSON").current_dir(dir);
    let output = tokio::process::Command::from(command).kill_on_drop(true).output().await;
    String::from_utf8(output.unwrap().stderr).unwrap()
}

#[tokio::test]
async fn around_an_agent_it_prints_its_address_and_sums_up_the_errors() {
    let (dir, mock) = (scratch(), Mock::new().await);
    mock.will(Raw::error(529, "Overloaded"));
    let said = around_a_call(dir.path(), &mock, "true").await;
    assert!(
        said.contains("its page is at http://127.0.0.1:")
            && said.contains("1 call failed. The last said: Overloaded"),
        "{said}"
    );
}

#[tokio::test]
async fn two_routers_on_one_state_file_each_sum_up_their_own_errors() {
    let (dir, mock) = (scratch(), Mock::new().await);
    mock.will(Raw::error(529, "Overloaded"));
    mock.will(Raw::error(400, "Too long"));
    // The first router outlives the second, whose error is the later one.
    let wait = "touch called; while [ -e called ]; do sleep 0.1; done";
    let called = dir.path().join("called");
    let (first, second) = tokio::join!(around_a_call(dir.path(), &mock, wait), async {
        eventually("the first call has failed", async || called.exists()).await;
        let said = around_a_call(dir.path(), &mock, "true").await;
        std::fs::remove_file(&called).unwrap();
        said
    });
    assert!(first.contains("1 call failed. The last said: Overloaded"), "{first}");
    assert!(second.contains("1 call failed. The last said: Too long"), "{second}");
}

#[tokio::test]
async fn stats_and_the_status_line_say_what_was_spent_and_how_long_the_cache_lasts() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let state = dir.path().join("state");
    assert!(
        succeed(stats(&state).env_remove("PROXIUM_JSON")).starts_with("No calls yet")
            && !state.exists()
    );
    let router = Process::start(&mut local(&state, &mock, &["--plan-reuse=off"]));
    for session in ["a", "b"] {
        mock.will(Move {
            bill: Some(Bill { cache_write: 160_000, ..Bill::default() }),
            ..Move::says("Done.")
        });
        agent(&router, session).send().await.unwrap();
    }
    mock.will(Raw::error(500, "oops"));
    agent(&router, "b").send().await.unwrap();
    page(&router).await;

    let sums = json!({"requests": 3, "errors": 1, "spend_usd": 2, "net_all_in_usd": 0});
    let shown: Value = serde_json::from_str(&succeed(&mut stats(&state))).unwrap();
    assert_has!(shown, {"requests": 3, "spend_usd": 2, "days": [sums], "apps": [sums], "models": [merged(sums.clone(), json!({"key": "claude-opus-4-5"}))]});
    let line = |session: &str| status_line(&state, session);
    assert!(
        line("a").starts_with("Proxium: $1.00 spent · $0 saved net · cache warm for "),
        "{}",
        line("a")
    );
    assert!(line("b").ends_with("1 failed\n") && line("c").contains("no calls"));
}

#[tokio::test]
async fn the_status_line_gives_a_session_and_its_fork_each_their_own_calls() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let router = Process::start(&mut local(dir.path(), &mock, &["--plan-reuse=shadow"]));
    let mut agent = agent(&router, "original");
    for turn in 0..5 {
        if turn == 3 {
            agent.headers.pop();
            agent.headers.push(("x-claude-code-session-id", "fork".to_owned()));
        }
        let bill = Bill { cache_write: 160_000, ..Bill::default() };
        mock.will(Move { bill: Some(bill), ..Move::says("Done.") });
        agent.ask().await.unwrap();
        agent.say("Go on.");
        page(&router).await;
    }
    for (session, start) in [("original", "Proxium: $3.00 spent"), ("fork", "Proxium: $2.00 spent")]
    {
        let line = status_line(dir.path(), session);
        assert!(line.starts_with(start), "{line}");
    }
}

#[tokio::test]
async fn a_routers_total_that_leaves_out_unpriced_calls_is_marked_where_it_stands() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let mut script = String::new();
    for model in ["new-model"; 5].into_iter().chain(["claude-opus-4-5"]) {
        let bill = Bill { input: 420, ..Bill::default() };
        mock.will(Move { bill: Some(bill), ..Move::says("Done.") });
        let body = json!({"model": model, "max_tokens": 10, "messages": [{"role": "user", "content": "Go."}]});
        script += r#"curl -s "$ANTHROPIC_BASE_URL/v1/messages" -H 'x-api-key: k' "#;
        script += &format!("-H 'x-claude-code-session-id: a' --json '{body}'\n");
    }
    let mut command = local(dir.path(), &mock, &["--plan-reuse=off", "--", "sh", "-c", &script]);
    command.env_remove("PROXIUM_JSON");
    let output = tokio::process::Command::from(command).output().await.unwrap();
    let summary = String::from_utf8(output.stderr).unwrap();
    let table = succeed(stats(dir.path()).env_remove("PROXIUM_JSON"));
    let line = status_line(dir.path(), "a");
    let router = Process::start(&mut local(dir.path(), &mock, &[]));
    let shown = page(&router).await;
    for (output, words) in [
        (&summary, "6 calls, spend $0.0021 (partial: 5 unpriced)."),
        (&table, "Spend $0.0021 (partial: 5 unpriced)."),
        (&table, "$0.0021          $0 (partial: 5 unpriced)\n"),
        (&line, "$0.0021 spent (partial: 5 unpriced)"),
        (&shown, "<b>$0.0021<small> (partial: 5 unpriced)</small></b>"),
    ] {
        assert!(output.contains(words), "{words}: {output}");
    }
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish"] {
        assert!(succeed(&mut proxium(&["completions", shell])).contains("keep-warm"), "{shell}");
    }
}
