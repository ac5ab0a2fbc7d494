//! The local router with no flags.

use std::process::Command;

use proxium_simulator::{Agent, Api, Raw};
use serde_json::json;

use crate::local::{local, stats};
use crate::support::*;

fn agent(router: &Process, api: Api) -> Agent {
    with_usual_tools(Agent::new(&client(), api, &router.get("url"), "relay-key", "Go."))
}

#[tokio::test]
async fn on_its_own_it_sends_calls_where_the_environment_says() {
    let (dir, relay, makers) = (scratch(), Mock::new().await, Mock::new().await);
    let internet = FakeInternet::before(&makers.provider).await;
    let standalone = || -> Command {
        let mut command = proxium(&["local", "--state-dir", dir.path().to_str().unwrap()]);
        command.env("HOME", dir.path()).envs(internet.variables());
        command
    };
    let mut command = standalone();
    command.env("ANTHROPIC_BASE_URL", root_of(&relay.provider));
    let mut router = Process::start(command.env("OPENAI_BASE_URL", relay.provider.base_url()));
    for api in Api::ALL {
        assert_eq!(agent(&router, api).send().await.unwrap().status, 200);
    }
    assert_eq!((relay.calls(), makers.calls()), (3, 0));

    // A variable that names the router itself must not make a loop.
    let url = router.get("url");
    router.stop(nix::sys::signal::Signal::SIGTERM);
    let mut command = standalone();
    command.env("ANTHROPIC_BASE_URL", &url).env("PROXIUM_LISTEN", url.replace("http://", ""));
    let router = Process::start(&mut command);
    assert_eq!(agent(&router, Api::Messages).send().await.unwrap().status, 200);
    assert_eq!(makers.last().headers["host"], "api.anthropic.com");
}

#[tokio::test]
async fn it_runs_the_autopilot_unless_a_savers_mode_is_named() {
    for (flags, plan_reuse, prunes) in [
        (&[][..], "auto", false),
        (&["--wide"], "auto", false),
        (&["--prune"], "off", true),
        (&["--keep-warm"], "off", false),
        (&["--plan-reuse", "shadow"], "shadow", false),
        (&["--auto=false"], "off", false),
        (&["--auto", "--prune"], "auto", true),
        (&["--auto", "--plan-reuse", "off"], "off", false),
    ] {
        let (dir, mock) = (scratch(), Mock::new().await);
        let router = Process::start(&mut local(dir.path(), &mock, flags));
        let mut agent = agent(&router, Api::Chat);
        mock.will(read("big.log"));
        agent.ask().await.unwrap();
        agent.give(&[&listing("big", 100)]);
        agent.ask().await.unwrap();
        assert_eq!(!mock.last().listed().is_empty(), prunes, "{flags:?}");
        assert_has!(stats(&router, "/_plan/stats").await["apps"], [{"mode": plan_reuse}]);
    }
}

#[tokio::test]
async fn an_answer_that_stops_short_or_is_a_web_page_counts_as_failed() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let router = Process::start(&mut local(dir.path(), &mock, &[]));
    let page = Raw {
        headers: vec![("content-type", "text/html".into())],
        ..Raw::json(200, "<html>Sign in</html>")
    };
    let start = json!({"type": "message_start", "message": {"usage": {"input_tokens": 10}}});
    let stop = json!({"type": "message_delta", "delta": {"stop_reason": "end_turn"}});
    let cases = [
        (Api::Messages, true, Raw::events([format!("data: {start}\n\ndata: {stop}\n\n")])),
        (Api::Responses, true, Raw::events(["data: {\"type\":\"response.created\"}\n\n"])),
        (
            Api::Chat,
            true,
            Raw::events(["data: {\"choices\":[{\"delta\":{\"content\":\"a\"}}]}\n\n"]),
        ),
        (Api::Chat, false, Raw::json(200, "not JSON")),
        (Api::Chat, false, page.clone()),
        (Api::Messages, true, page),
    ];
    for (failures, (api, stream, answer)) in (1..).zip(cases) {
        let mut agent = agent(&router, api);
        agent.stream = stream;
        mock.will(answer);
        let sending = agent.post(api.path()).json(&agent.body()).send();
        sending.await.unwrap().bytes().await.unwrap();
        assert_has!(stats(&router, "/_plan/stats").await, {"requests": failures, "errors": failures});
    }
}

#[tokio::test]
async fn an_offer_to_upgrade_to_http_2_is_no_websocket() {
    let (mock, state) = (Mock::new().await, scratch());
    let router = Process::start(
        proxium(&["local", "--upstream", &mock.provider.base_url(), "--state-dir"])
            .arg(state.path()),
    );
    for (upgrade, status) in [("h2c", 200), ("WebSocket", 426)] {
        let request =
            client().get(router.get("url") + "/v1/models").header("connection", "Upgrade");
        assert_eq!(request.header("upgrade", upgrade).send().await.unwrap().status(), status);
    }
}

#[tokio::test]
async fn auto_and_drop_thinking_both_hold_and_every_report_has_the_same_state() {
    let (dir, mock) = (scratch(), Mock::new().await);
    let router = Process::start(&mut local(dir.path(), &mock, &["--auto", "--drop-thinking"]));
    agent(&router, Api::Messages).send().await.unwrap();
    let get = async |path: &str| {
        client().get(router.get("url") + path).send().await.unwrap().text().await.unwrap()
    };
    assert!(
        get("/_prune/stats")
            .await
            .contains(r#""mode":"auto","min_output_chars":2000,"drop_thinking":true"#)
    );

    let sentence =
        "It adds nothing to requests. It decides after 200 answers, and has seen 1 answer.";
    let printed = succeed(
        proxium(&["stats", "--state-dir", dir.path().to_str().unwrap()]).env_remove("PROXIUM_JSON"),
    );
    assert!(printed.contains(&format!("Pruning: watching. {sentence}")), "{printed}");
    assert!(get("/").await.contains(sentence));
}
