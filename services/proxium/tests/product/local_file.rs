//! The local router, while its state file is locked.

use proxium_simulator::{Agent, Api};
use rusqlite::Connection;
use serde_json::Value;

use crate::support::*;

fn start(mock: &Mock, state: &std::path::Path) -> (Process, Agent) {
    let mut command =
        proxium(&["local", "--plan-reuse=shadow", "--upstream", &mock.provider.base_url()]);
    let router = Process::start(command.arg("--state-dir").arg(state));
    let agent =
        with_usual_tools(Agent::new(&client(), Api::Chat, &router.get("url"), "sk-own", "Go."));
    (router, agent)
}

fn lock(state: &std::path::Path) -> Connection {
    let holder = Connection::open(state.join("state.sqlite")).unwrap();
    holder.execute_batch("BEGIN EXCLUSIVE").unwrap();
    holder
}

#[tokio::test]
async fn it_starts_and_answers_while_the_lock_is_held_and_books_the_calls_afterwards() {
    let (mock, state) = (Mock::new().await, scratch());
    drop(start(&mock, state.path()));
    let holder = lock(state.path());
    let (router, mut agent) = start(&mock, state.path());
    for _ in 0..2 {
        mock.will(grep().planning(serde_json::json!([reading("a.rs")])));
        assert_eq!(agent.ask().await.unwrap().status, 200);
        agent.give(&["a.rs"]);
    }
    drop((holder, router));
    let stats = succeed(proxium(&["stats", "--state-dir"]).arg(state.path()));
    assert_has!(serde_json::from_str::<Value>(&stats).unwrap(), {"requests": 2});
}

#[tokio::test]
async fn a_file_that_cannot_be_set_up_for_now_is_left_alone_and_the_run_goes_on_in_memory() {
    let (mock, state) = (Mock::new().await, scratch());
    let _holder = lock(state.path());
    let (router, agent) = start(&mock, state.path());
    assert_eq!(agent.send().await.unwrap().text, "Done.");
    assert!(
        router.log().contains("its figures are not kept") && !router.log().contains("move it away")
    );
}
