//! What is set is what runs, and what every page says.

use proxium_simulator::Api;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::mcp::Mcp;
use crate::support::*;

const SAVERS: [(&str, &str, &[&str]); 3] = [
    ("plan_reuse", "Plan reuse", &["off", "shadow", "skip", "auto", "inherit"]),
    ("pruning", "Pruning", &["off", "on", "auto", "inherit"]),
    ("caching", "Cache keeping", &["off", "on", "auto", "inherit"]),
];

/// The modes of `*` and of the app, as the manual says that they change.
#[derive(Default)]
struct Expected([[Option<&'static str>; 3]; 2]);

impl Expected {
    fn in_force(&self, row: usize, saver: usize) -> &'static str {
        self.0[row][saver].or(self.0[0][saver]).unwrap_or("off")
    }

    fn set(&mut self, row: usize, saver: usize, mode: &'static str) {
        self.0[row][saver] = Some(mode).filter(|mode| *mode != "inherit");
    }

    fn set_autopilot(&mut self, row: usize, mode: &'static str) {
        for saver in 0..3 {
            if mode != "off" || self.in_force(row, saver) == "auto" {
                self.set(row, saver, if mode == "on" { "auto" } else { mode });
            }
        }
    }
}

/// Whether the provider sees each saver in a new conversation.
async fn seen_by_provider(app: &App) -> [bool; 3] {
    let mut agent = app.agent(Api::Messages);
    agent.marks_cache = false;
    app.step(&mut agent, read("big.log")).await;
    agent.give(&[&listing("big", 30)]);
    agent.send().await.unwrap();
    let seen = app.mock.last();
    [seen.is_instructed(), !seen.listed().is_empty(), seen.body["cache_control"].is_object()]
}

/// The mode that the page's switch shows for the app.
fn pressed<'a>(page: &'a str, title: &str) -> &'a str {
    let switch = page.split_once(&format!("aria-label=\"{title} for default\"")).unwrap().1;
    switch.split_once("\" aria-pressed=\"true\"").unwrap().0.rsplit_once('"').unwrap().1
}

#[tokio::test]
async fn what_the_last_answer_called_in_force_is_what_the_provider_sees_and_every_page_says() {
    let app = App::new().await;
    app.set_mock(json!({"profile": "anthropic"})).await;
    let mut session = app.owner_session().await;
    let mcp = Mcp::connect(&app.url, &app.token).await.unwrap();
    let mut random = StdRng::seed_from_u64(29);
    let mut expected = Expected::default();
    for _ in 0..60 {
        let (row, saver) = (random.random_range(0..2), random.random_range(0..4));
        let (name, _, modes) =
            SAVERS.get(saver).copied().unwrap_or(("autopilot", "", &["off", "on", "inherit"]));
        let mode = modes[random.random_range(0..modes.len())];
        let in_force = if name == "autopilot" {
            expected.set_autopilot(row, mode);
            if (0..3).any(|saver| expected.in_force(row, saver) == "auto") { "on" } else { "off" }
        } else {
            expected.set(row, saver, mode);
            expected.in_force(row, saver)
        };
        let (operation, source) = (format!("set_{name}"), ["*", "default"][row]);
        let arguments = json!({"source": source, "mode": mode});
        match random.random_range(0..3) {
            0 => assert_has!(app.op(&operation, arguments).await, {"in_force": in_force}),
            1 => {
                assert_has!(mcp.call(&operation, arguments).await.structured_content.unwrap(), {"in_force": in_force})
            }
            _ => {
                let page = session
                    .post(&format!("/do/{operation}"), &[("source", source), ("mode", mode)])
                    .await;
                assert!(page.text.contains(&format!("is now: {in_force}")), "{}", page.text);
            }
        }

        let modes = [0, 1, 2].map(|saver| expected.in_force(1, saver));
        let runs =
            [0, 1, 2].map(|saver| modes[saver] != "off" && (modes[saver] != "auto" || saver == 2));
        assert_eq!(seen_by_provider(&app).await, runs, "{modes:?}");
        let savers = app.op("read_autopilot", json!({})).await["apps"][0]["savers"].take();
        let savings = session.get("/savings").await.text;
        for (saver, (name, title, _)) in SAVERS.into_iter().enumerate() {
            let state = savers[saver]["state"].as_str().unwrap();
            assert_eq!(
                (&savers[saver]["in_force"], ["off", "watching"].contains(&state)),
                (&json!(modes[saver]), !runs[saver])
            );
            let details = session.get(&format!("/{}", name.replace('_', "-"))).await.text;
            assert_eq!([pressed(&savings, title), pressed(&details, title)], [modes[saver]; 2]);
            assert_eq!(details.contains("data-state>Off<"), state == "off");
        }
        assert_eq!(pressed(&session.get("/requests").await.text, "Plan reuse"), modes[0]);
    }
}

#[tokio::test]
async fn a_mode_and_the_thresholds_are_inherited_apart() {
    let app = App::new().await;
    app.op("set_autopilot", json!({"source": "codex", "mode": "on"})).await;
    app.op("set_plan_reuse", json!({"source": "opencode", "min_samples": 7})).await;
    app.set(json!({"mode": "shadow", "min_samples": 9})).await;
    assert_has!(app.report().await["settings"], [
        {"source": "*"},
        {"source": "codex", "mode": "auto", "min_samples": 9},
        {"source": "opencode", "mode": "shadow", "min_samples": 7}]);

    app.op("set_autopilot", json!({"source": "opencode", "mode": "inherit"})).await;
    assert_has!(app.report().await["settings"][2], {"min_samples": 7});
}

#[tokio::test]
async fn a_state_is_that_of_now_and_of_30_days_whatever_the_period_is() {
    let app = App::skipping().await;
    app.set_price().await;
    for _ in 0..3 {
        let mut agent = app.agent(Api::Chat);
        agent.system = "Be careful. ".repeat(20_000);
        app.step(&mut agent, grep().planning(json!([reading("a.rs")]))).await;
        agent.give(&["a.rs"]);
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&["text"]);
        agent.ask().await.unwrap();
    }
    let plan_reuse =
        async |when: Value| app.op("read_autopilot", when).await["apps"][0]["savers"][0].take();
    let idle_days = json!({"from": "2026-01-01", "to": "2026-01-02"});
    assert_has!(plan_reuse(idle_days).await, {"state": "saving", "net_all_in_usd": 0});

    app.set(json!({"mode": "off"})).await;
    assert_has!(plan_reuse(json!({})).await, {"state": "off"});
    assert_has!(app.report().await, {"advice": [], "pairs": [{"story": "Plan reuse is off, so new conversations skip nothing."}]});
}

#[tokio::test]
async fn a_setting_that_cannot_act_is_refused_or_warned_of_with_the_nearest_name() {
    let app = App::new().await;
    app.agent(Api::Chat).send().await.unwrap();
    let warnings = async |operation: &str, arguments: Value| {
        app.op(operation, arguments).await["warnings"].to_string()
    };
    for operation in ["set_plan_reuse", "set_pruning", "set_caching", "set_autopilot"] {
        for (source, nearest) in [("Claude Code", "claude-code"), ("defualt", "default")] {
            let said = warnings(operation, json!({"source": source, "mode": "off"})).await;
            assert!(said.contains(&format!("The nearest name is {nearest}.")), "{said}");
        }
        assert_eq!(warnings(operation, json!({"source": "default", "mode": "off"})).await, "[]");
    }
    assert!(
        warnings("set_holdout", json!({"source": "codx", "share_bp": 1}))
            .await
            .contains("is codex.")
    );
    assert!(
        warnings("set_autopilot", json!({"source": "*", "mode": "on"}))
            .await
            .contains("keep a mode of their own")
    );

    app.add_provider("chat", &app.mock.provider, json!({"formats": ["chat"]})).await;
    let route = |name: &str| json!({"name": name, "targets": ["chat/other"]});
    assert!(
        warnings("set_route", route("claude-opus-5-6")).await.contains("No target speaks messages")
    );
    let (status, refusal) = app.try_op("set_route", route("claude-opus-*")).await;
    assert_has!(json!([status, refusal["error"]["argument"]]), [400, "name"]);
}

#[tokio::test]
async fn savings_stand_beside_the_period_before() {
    let app = App::new().await;
    app.set_price().await;
    app.agent(Api::Chat).send().await.unwrap();
    let tomorrow = chrono::Utc::now().date_naive().succ_opt().unwrap().to_string();
    let next_day = app.op("read_autopilot", json!({"from": tomorrow, "to": tomorrow})).await;
    assert_has!(next_day, {"requests": 0, "previous": {"requests": 1}});
    assert_has!(app.op("read_autopilot", json!({"window": "30d"})).await, {"requests": 1, "previous": {"requests": 0}});
}
