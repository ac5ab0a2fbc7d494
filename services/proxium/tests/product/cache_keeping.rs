//! Pings from real pods. The engine's own tests cover the policy and the ledger.

use futures_util::future::join_all;
use nix::sys::signal::Signal;
use proxium_simulator::{Agent, Api, Bill, End, Move, Raw, Script};
use serde_json::json;
use tokio::time::sleep;

use crate::support::*;

#[tokio::test]
async fn of_three_pods_only_the_last_pings_and_a_killed_one_loses_only_its_pings() {
    let app = App::new().await.keeping_warm().await;
    let mut pods = [(); 3].map(|()| app.deployment().pod());
    let [mut paused, mut orphaned, mut slow] =
        ["paused", "orphaned", "slow"].map(|name| app.large_agent(name));
    for (agent, turns) in
        [(&mut paused, &[0, 1, 2, 0, 1][..]), (&mut orphaned, &[2]), (&mut slow, &[0])]
    {
        for pod in turns {
            agent.url = pods[*pod].get("url");
            app.go_on(agent).await;
        }
    }
    let last = app.mock.provider.seen().into_iter().rfind(|seen| seen.contains("paused")).unwrap();
    pods[2].stop(Signal::SIGKILL);
    // This call is still under way on another pod when the ping for the one before it falls due.
    slow.url = pods[1].get("url");
    app.step(&mut slow, Move { delay: PAUSE, ..Move::says("At last.") }).await;

    let [ping] = &pings(&app.mock.provider)[..] else { panic!("{}", app.caching().await) };
    let mut expected = merged(last.body.clone(), json!({"max_tokens": 0}));
    expected.as_object_mut().unwrap().remove("stream");
    assert_eq!((&ping.body, &ping.headers["x-api-key"]), (&expected, &last.headers["x-api-key"]));
    for agent in [&mut paused, &mut orphaned] {
        agent.url.clone_from(&app.url);
        app.go_on(agent).await;
    }
    let report = app.caching().await;
    assert_has!(report, {"pings": {"count": 1, "failed": 0}, "kept": {"count": 1}, "misses": {"expired": {"count": 1}}});
    let log = app.op("list_requests", json!({})).await["requests"].take();
    assert_has!(log[0], {"cache_miss": "expired", "cache_miss_usd": report["misses"]["expired"]["usd"], "ping": false});
    let logged = log.as_array().unwrap().iter().find(|request| request["ping"] == true).unwrap();
    assert_has!(logged, {"usd": report["pings"]["usd"], "conversation": log[1]["conversation"], "output_tokens": 0});

    let net = &report["net_all_in_usd"];
    assert!(net.as_f64() > Some(0.05), "{report}");
    assert_has!(app.op("read_overview", json!({})).await["total"], {"caching_net_all_in_usd": net, "net_all_in_usd": net});
    assert!(
        app.op("read_spend", json!({"format": "csv"})).await["csv"]
            .as_str()
            .unwrap()
            .contains(&format!(",{:.6},", net.as_f64().unwrap()))
    );
}

#[tokio::test]
async fn no_ping_uses_a_login_or_a_revoked_or_spent_key_and_nothing_held_is_stored_or_logged() {
    let app = App::new().await.keeping_warm().await;
    let key = async |limits| app.op("create_key", merged(json!({"name": "k"}), limits)).await;
    let (revoked, spent) = (key(json!({})).await, key(json!({"monthly_budget_usd": 0.01})).await);
    let own = |name: &'static str, secret: &str| {
        vec![("x-proxium-key", app.key.clone()), (name, secret.to_owned())]
    };
    let gateway_key =
        |key: &serde_json::Value| vec![("x-api-key", key["key"].as_str().unwrap().to_owned())];
    let mut switched_off = own("x-api-key", "sk-ant-api03-other");
    switched_off.push(("x-proxium-source", "switched-off".to_owned()));
    for (name, headers) in [
        ("of_a_login", own("authorization", "Bearer sk-ant-oat01-secret")),
        ("of_an_unclear_token", own("authorization", "Bearer eyJhbGciOi")),
        ("of_a_revoked_key", gateway_key(&revoked)),
        ("of_a_spent_key", gateway_key(&spent)),
        ("of_an_app_that_is_off", switched_off),
        ("of_an_api_key", own("authorization", "Bearer sk-ant-api03-secret")),
    ] {
        let mut agent = app.large_agent(name);
        agent.headers = headers;
        app.go_on(&mut agent).await;
    }
    app.op("revoke_key", json!({"id": revoked["id"]})).await;
    app.set_caching(json!({"source": "switched-off", "mode": "off"})).await;
    sleep(PAUSE).await;

    let [ping] = &pings(&app.mock.provider)[..] else { panic!("{}", app.caching().await) };
    assert_eq!(ping.headers["authorization"], "Bearer sk-ant-api03-secret");
    assert!(
        app.caching().await["advice"]
            .to_string()
            .contains("2 calls of default, because its credential")
    );
    let process = &app.deployment().process;
    let dump =
        succeed(postgres_program("pg_dump").args(["--data-only", &process.get("database_url")]))
            + process.log().as_str();
    for held in ["sk-ant-api03-secret", "Be careful. Be careful."] {
        let in_hex: String = held.bytes().map(|byte| format!("{byte:02x}")).collect();
        assert!(!dump.contains(held) && !dump.contains(&in_hex), "{held}");
    }
}

#[tokio::test]
async fn a_ping_that_goes_wrong_is_bounded_and_never_touches_a_call() {
    let billed = |bill: Bill| Script::from(Move { bill: Some(bill), ..Move::default() });
    let cases: [(Script, usize); 6] = [
        (Raw::error(403, "No.").into(), 1),
        (Raw::error(429, "Later.").into(), 3),
        (Raw { end: End::Hang, ..Raw::json(200, "{") }.into(), 1),
        (billed(Bill { cache_write: 6000, ..Bill::default() }), 1),
        (billed(Bill { cache_read: 6000, output: 300, ..Bill::default() }), 1),
        (Raw::json(200, "not JSON").into(), 3),
    ];
    let runs = cases.into_iter().map(async |(answer, most)| {
        let app = App::new().await.keeping_warm().await;
        app.set_caching(json!({"pings": 5})).await;
        app.mock.provider.model().answer_pings_with(answer);
        (app, most)
    });
    let apps = join_all(runs).await;
    let pauses = apps.iter().map(async |(app, most)| {
        let mut agent = app.large_agent("one");
        app.go_on(&mut agent).await;
        sleep(LIFETIME * 18 / 10).await;
        assert!((1..=*most).contains(&pings(&app.mock.provider).len()), "{}", app.caching().await);
        app.go_on(&mut agent).await;
        let report = app.caching().await;
        assert!(
            report["kept"]["count"] == 0 && report["pings"]["failed"] == report["pings"]["count"],
            "{report}"
        );
    });
    join_all(pauses).await;
}

#[tokio::test]
async fn a_model_whose_pings_keep_failing_is_left_alone_and_one_that_refuses_no_output_gets_one_token()
 {
    let (failing, strict) =
        (App::new().await.keeping_warm().await, App::new().await.keeping_warm().await);
    failing.mock.provider.model().answer_pings_with(Raw::error(400, "No."));
    strict
        .mock
        .provider
        .model()
        .answer_pings_with(Raw::error(400, "max_tokens: must be at least 1"));
    for name in ["first", "second", "third"] {
        failing.go_on(&mut failing.large_agent(name)).await;
    }
    let mut agent = strict.large_agent("one");
    strict.go_on(&mut agent).await;
    strict.mock.will(Move::says("A"));
    sleep(PAUSE).await;

    assert_eq!(strict.mock.last().body["max_tokens"], 1);
    strict.go_on(&mut agent).await;
    assert_has!(strict.caching().await, {"pings": {"count": 2, "failed": 1}, "kept": {"count": 1}});
    failing.go_on(&mut failing.large_agent("fourth")).await;
    assert!(failing.caching().await["advice"].to_string().contains("left alone for a while"));
}

#[tokio::test]
async fn the_local_router_keeps_the_cache_of_anthropics_own_api() {
    let (dir, mock) = (scratch(), Mock::new().await);
    mock.provider.model().set_cache_lifetime(LIFETIME);
    let internet = FakeInternet::before(&mock.provider).await;
    let mut command =
        proxium(&["local", "--keep-warm", "--state-dir", dir.path().to_str().unwrap()]);
    let router = Process::start(
        command
            .args(["--cache-lifetime", &LIFETIME.as_secs().to_string()])
            .envs(internet.variables()),
    );
    let mut agent =
        Agent::new(&client(), Api::Messages, &router.get("url"), "sk-ant-api03-own", "Go.");
    (agent.model, agent.system) = ("claude-opus-5-6".to_owned(), "Be careful. ".repeat(2000));
    agent.ask().await.unwrap();
    sleep(PAUSE).await;
    agent.say("Go on.");
    agent.ask().await.unwrap();
    let report = crate::local::stats(&router, "/_cache/stats").await;
    assert_has!(report, {"pings": {"count": 1, "failed": 0}, "kept": {"count": 1}, "misses": {}});
    assert!(report["net_all_in_usd"].as_f64() > Some(0.02), "{report}");
}
