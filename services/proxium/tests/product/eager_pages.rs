//! The pages of eager plans.

use proxium_simulator::planner::example_toolbox;
use proxium_simulator::{Provider, Raw, Toolbox};
use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest};
use rmcp::service::PeerRequestOptions;
use serde_json::{Value, json};

use crate::support::*;

#[tokio::test]
async fn a_waterfall_is_compared_with_a_serial_run_that_repeats_no_side_effect() {
    let (planner, toolbox) = (Provider::forgetful(echo_goal).await.unwrap(), example_toolbox());
    let (eager, browser) =
        (EagerClient::with(&planner, &served(&toolbox).await).await, Browser::start().await);
    let program = "// <img src=x>\nconst text = await tools.read({path: 'a.rs'});\nreturn tools.write({path: 'copy', text, ms: 50})";
    let url = eager.plan(program).await["run"]["url"].as_str().unwrap().to_owned();
    browser.driver.goto(url.split("runs/").next().unwrap()).await.unwrap();
    browser.click("//td/a[contains(., '<img src=x>')]").await;
    browser.sees("#run", "line 3:8 · used · waited for its turn: the tool has side effects").await;
    browser.press("Compare").await;
    let serial = browser.sees("#serial", "line 3:8 · replayed").await;
    assert!(serial.contains("as long, measured"), "{serial}");
    let calls: Vec<String> = toolbox.records().calls.iter().map(|(call, _)| call.clone()).collect();
    assert_eq!(calls, ["read a.rs", "write copy", "read a.rs"]);
    assert_eq!(browser.complaints().await, Vec::<Value>::new());
}

async fn start() -> (EagerClient, Toolbox, Provider) {
    let answer = |seen: &proxium_simulator::Seen| {
        if goal_in(seen) == "refused" { Raw::error(401, "No key").into() } else { echo_goal(seen) }
    };
    let (planner, toolbox) = (Provider::forgetful(answer).await.unwrap(), example_toolbox());
    (EagerClient::with(&planner, &served(&toolbox).await).await, toolbox, planner)
}

async fn url_of(eager: &EagerClient, program: &str) -> String {
    eager.plan(program).await["run"]["url"].as_str().unwrap().to_owned()
}

async fn page(url: &str) -> String {
    Session::signed_out(url).get(url).await.text
}

#[tokio::test]
async fn a_plan_that_fails_runs_or_is_cancelled_is_listed_with_its_cause() {
    let (eager, toolbox, _planner) = start().await;
    let list = url_of(&eager, "return 1").await.split("runs/").next().unwrap().to_owned();
    eager.failure("refused").await;
    assert!(page(&list).await.contains("the planner answered 401"));

    let goal = json!({"goal": "await tools.write({path: 'made'}); await tools.read({path: 'made', ms: 600000})"});
    let call = CallToolRequestParams::new("plan").with_arguments(goal.as_object().unwrap().clone());
    let request = ClientRequest::CallToolRequest(CallToolRequest::new(call));
    let running = eager
        .session
        .send_cancellable_request(request, PeerRequestOptions::no_options())
        .await
        .unwrap();
    eventually("it reads", async || toolbox.records().calls.len() == 2).await;
    assert!(page(&list).await.contains(">running<"));
    running.cancel(None).await.unwrap();
    eventually("it is cancelled", async || page(&list).await.contains(">cancelled<")).await;
    let id = page(&list).await.split("/runs/").nth(1).unwrap()[..36].to_owned();
    let waterfall = page(&format!("{list}runs/{id}")).await;
    assert!(
        waterfall.contains("write <span")
            && waterfall.contains("· used")
            && !waterfall.contains("Compare"),
        "{waterfall}"
    );
}

#[tokio::test]
async fn a_failed_call_that_the_program_survives_shows_its_error_attempts_and_own_arguments() {
    let (eager, toolbox, _planner) = start().await;
    toolbox.records().capacity = Some(1);
    let program = "return Promise.allSettled(['first', 'second'].map((path) => tools.read({pad: 'x'.repeat(900), ms: 200, path})))";
    let waterfall = page(&url_of(&eager, program).await).await;
    for words in
        ["returned, 2 calls failed", "no such file", " attempts ·", "second&#34;}", "legend"]
    {
        assert!(waterfall.contains(words), "{words}: {waterfall}");
    }
}

#[tokio::test]
async fn compare_shows_that_it_works_runs_once_and_gives_no_ratio_for_an_unlike_run() {
    let (eager, toolbox, _planner) = start().await;
    let program = "const text = await tools.read({path: 'a.rs', ms: 1500}); await tools.write({path: 'a.rs', text: text + '!'}); return 1";
    let url = url_of(&eager, program).await;
    let compare =
        async || Session::signed_out(&url).post(&format!("{url}/compare"), &[]).await.status;
    assert_eq!([compare().await, compare().await], [303, 303]);
    let first = page(&url).await;
    assert!(first.contains("Comparing:") || first.contains("no ratio"), "{first}");
    eventually("it has compared", async || page(&url).await.contains("no ratio")).await;
    let last = page(&url).await;
    assert!(!last.contains("as long") && !last.contains("!!"), "{last}");
    assert_eq!(toolbox.records().calls.len(), 3);
}
