//! Rate limits, budgets and caps.

use proxium_simulator::{Agent, Api, Bill, Heard, Move};
use serde_json::{Value, json};

use crate::support::*;

const RELOAD: &str = "SELECT pg_notify('proxium_projects', 'budget ' || payer) FROM daily_spend";

async fn with_key(app: &App, limits: Value) -> Agent {
    let key = app.op("create_key", merged(json!({"name": "limited"}), limits)).await["key"].take();
    let mut agent = app.agent(Api::Messages);
    agent.headers = vec![("x-api-key", key.as_str().unwrap().to_owned())];
    agent
}

fn retry_after(heard: &Heard, cause: &str) -> u64 {
    assert!(
        heard.status == 429 && heard.raw.contains("rate_limit_error") && heard.raw.contains(cause),
        "{}",
        heard.raw
    );
    heard.headers["retry-after"].to_str().unwrap().parse().unwrap()
}

#[tokio::test]
async fn a_key_over_its_rate_gets_429_and_other_keys_do_not() {
    let app = App::new().await;
    let agent = with_key(&app, json!({"requests_per_minute": 2})).await;
    assert_eq!(
        (agent.send().await.unwrap().status, agent.send().await.unwrap().status),
        (200, 200)
    );
    app.set(json!({"mode": "off"})).await;
    assert!((1..=31).contains(&retry_after(&agent.send().await.unwrap(), "2 requests a minute")));
    assert_eq!((app.agent(Api::Chat).send().await.unwrap().status, app.mock.calls()), (200, 3));
}

#[tokio::test]
async fn a_spent_budget_holds_on_every_pod_until_the_month_ends() {
    let app = App::new().await;
    app.set_price().await;
    let mut agent = with_key(&app, json!({"monthly_budget_usd": 1.5})).await;
    let pod = app.deployment().pod();
    for _ in 0..2 {
        app.mock.will(Move {
            bill: Some(Bill { input: 100_000, ..Bill::default() }),
            ..Move::says("A dollar's worth.")
        });
        assert_eq!(agent.send().await.unwrap().status, 200);
        app.report().await;
    }
    assert!(
        (1..=31 * 86_400 + 1)
            .contains(&retry_after(&agent.send().await.unwrap(), "monthly budget of $1.5"))
    );
    assert_has!(app.op("list_keys", json!({})).await["keys"][1], {"spent_usd": 2, "monthly_budget_usd": 1.5});
    agent.url = pod.get("url");
    eventually("the other pod follows", async || agent.send().await.unwrap().status == 429).await;
    drop(pod);

    let own = &app.organisation;
    psql(
        &app.deployment().process.get("database_url"),
        &format!("UPDATE daily_spend SET day = day - 31 WHERE org_id = '{own}'; {RELOAD}"),
    );
    app.set(json!({"mode": "off"})).await;
    agent.url.clone_from(&app.url);
    assert_eq!(agent.send().await.unwrap().status, 200);
    assert_eq!(
        with_key(&app, json!({"monthly_budget_usd": 0})).await.send().await.unwrap().status,
        429
    );
}

#[tokio::test]
async fn past_1024_apps_new_ones_share_a_name() {
    let app = App::new().await;
    let seed = format!(
        "INSERT INTO apps SELECT id, 'app' || n FROM projects, generate_series(1, 1023) n WHERE org_id = '{}'",
        app.organisation
    );
    psql(&app.deployment().process.get("database_url"), &seed);
    for (name, booked_as) in [("the last", "the last"), ("one more", "other"), ("app7", "app7")] {
        let mut agent = app.agent(Api::Chat);
        agent.headers.push(("x-proxium-source", name.into()));
        agent.send().await.unwrap();
        assert_eq!(app.last_request().await["source"], booked_as);
    }
}

#[tokio::test]
async fn a_coding_agent_with_a_spent_budget_gets_402_and_no_time_to_wait_for() {
    let app = App::new().await;
    for name in ["claude-cli/2.1.358", "codex_exec/0.177.3", "opencode/1.19.5"] {
        let mut agent = with_key(&app, json!({"monthly_budget_usd": 0, "source": "named"})).await;
        agent.headers.push(("user-agent", name.into()));
        let heard = agent.send().await.unwrap();
        assert!(
            heard.status == 402
                && heard.raw.contains("monthly budget")
                && !heard.headers.contains_key("retry-after")
        );
    }
}

#[tokio::test]
async fn spend_booked_in_a_later_month_does_not_lift_a_budget() {
    let app = App::new().await;
    app.set_price().await;
    let agent = with_key(&app, json!({"monthly_budget_usd": 0.0001})).await;
    agent.send().await.unwrap();
    app.report().await;
    let own = &app.organisation;
    let from_a_wrong_clock = format!(
        "INSERT INTO daily_spend SELECT org_id, payer, day + 62, 1, 0 FROM daily_spend WHERE org_id = '{own}'; {RELOAD}"
    );
    psql(&app.deployment().process.get("database_url"), &from_a_wrong_clock);
    app.set(json!({"mode": "off"})).await;
    assert_eq!(agent.send().await.unwrap().status, 429);
}

#[tokio::test]
async fn apps_that_are_made_at_once_do_not_pass_the_cap() {
    let app = App::new().await;
    let seed = format!(
        "INSERT INTO apps SELECT id, 'app' || n FROM projects, generate_series(1, 1014) n WHERE org_id = '{}'",
        app.organisation
    );
    psql(&app.deployment().process.get("database_url"), &seed);
    let calls = (0..40).map(async |number| {
        let mut agent = app.agent(Api::Chat);
        agent.headers.push(("x-proxium-source", format!("new {number}")));
        agent.send().await.unwrap();
    });
    futures_util::future::join_all(calls).await;
    let apps = app.report_of(40).await["apps"].take();
    assert_eq!(apps.as_array().unwrap().len(), 1025);
    assert_has!(apps[1024], {"source": "other", "requests": 30});
}

#[tokio::test]
async fn a_spent_budget_refuses_only_what_costs_money() {
    let app = App::new().await;
    let free = json!({"model": "own", "input": 0, "cache_read": 0, "cache_write": 0, "output": 0});
    app.op("set_price", free).await;
    app.set_price().await;
    let targets = ["simulated", "own"].map(|model| json!({"provider": "mock", "model": model}));
    app.op("set_route", json!({"name": "either", "targets": targets})).await;
    let mut agent = with_key(&app, json!({"monthly_budget_usd": 0})).await;
    for (model, status) in [("simulated", 429), ("unpriced", 429), ("own", 200), ("either", 200)] {
        agent.model = model.to_owned();
        assert_eq!(agent.send().await.unwrap().status, status, "{model}");
    }
    assert!(app.mock.provider.seen().iter().all(|seen| seen.body["model"] == "own"));
    agent.model = "simulated".to_owned();
    let counted = agent.post("/v1/messages/count_tokens").json(&agent.body()).send().await;
    assert_eq!(counted.unwrap().status(), 200);
}
