//! Rescoring, retention and their schedule.

use std::sync::Arc;

use proxium_simulator::{Agent, Api, Move};
use serde_json::{Value, json};

use crate::support::*;

/// Records 100 steps whose plans have a fourth entry, with a path of this length, that is never eligible.
async fn record(app: &App, fourth_path: usize, misses: usize) -> Agent {
    app.set(json!({"mode": "shadow"})).await;
    let never =
        |length: usize| merged(reading("never"), json!({"args": {"path": "x".repeat(length)}}));
    let plan = json!([reading("a.rs"), never(400), never(400), never(fourth_path)]);
    let mut agent = app.agent(Api::Chat);
    for step in 0..=100 {
        app.step(
            &mut agent,
            read(if (1..=misses).contains(&step) { "other.rs" } else { "a.rs" })
                .planning(plan.clone()),
        )
        .await;
        agent.give(&["a.rs"]);
        agent.history.drain(1..agent.history.len() - 2);
    }
    assert_has!(app.report().await, {"recorded_steps": 100});
    agent
}

async fn lower_limit(app: &App) -> Value {
    app.op("read_instruction", json!({})).await["rescorings"][0]["variants"][6].take()
}

#[tokio::test]
async fn rescoring_promotes_a_winner_once_and_refuses_nine_percent_or_98_percent_precision() {
    let deployment = Arc::new(Deployment::new());
    let [broken, winner, small_cut, imprecise] = [(); 4].map(|()| App::within(deployment.clone()));
    let (broken, winner, small_cut, imprecise) =
        (broken.await, winner.await, small_cut.await, imprecise.await);
    let (mut running, ..) = tokio::join!(
        record(&winner, 400, 1),
        record(&small_cut, 20, 0),
        record(&imprecise, 400, 2)
    );
    let url = deployment.process.get("database_url");
    psql(
        &url,
        &format!("UPDATE projects SET instruction = '7' WHERE org_id = '{}'", broken.organisation),
    );

    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                assert!(
                    complaint(&mut deployment.command(&["worker", "--once", "rescore"]))
                        .contains("failed for 1 of the projects")
                )
            });
        }
    });
    assert_has!(winner.op("read_instruction", json!({})).await, {"instruction": {"version": 2, "max_entries": 3}, "rescorings": [{"steps": 100}]});
    assert_has!(lower_limit(&winner).await, {"variant": {"max_entries": 3}, "standing": "promoted", "selections": 100, "right": 99});
    assert_has!(lower_limit(&imprecise).await, {"standing": "imprecise", "selections": 100, "right": 98});
    let small = lower_limit(&small_cut).await;
    let cut = 1.0 - small["tokens"].as_f64().unwrap() / small["tokens_in_force"].as_f64().unwrap();
    assert!(small["standing"] == "cut_too_small" && (0.09..0.1).contains(&cut), "{cut}");
    for (app, version, words) in [
        (&winner, 2, "Won, and was promoted"),
        (&small_cut, 1, "Lost: cuts under 10%"),
        (&imprecise, 1, "Lost: precision under 99%"),
    ] {
        assert_has!(app.report().await, {"instruction_version": version});
        assert!(app.owner_session().await.get("/instruction").await.text.contains(words));
    }

    winner.set(json!({"mode": "shadow"})).await;
    for (agent, limit) in
        [(&mut running, "at most 4 entries"), (&mut winner.agent(Api::Chat), "at most 3 entries")]
    {
        agent.ask().await.unwrap();
        assert!(winner.mock.last().contains(limit), "{limit}");
    }

    for _ in 0..2 {
        assert_has!(winner.op("reset_instruction", json!({})).await["instruction"], {"version": 3, "max_entries": 4});
    }
    winner.agent(Api::Chat).send().await.unwrap();
    assert!(winner.mock.last().contains("at most 4 entries"));
}

#[tokio::test]
async fn a_regretted_skip_counts_as_a_wrong_selection() {
    let deployment = Arc::new(Deployment::new());
    let app = App::within(deployment.clone()).await;
    app.open_gate().await;
    for words in ["Done.", "That was not needed."] {
        app.step(&mut app.skipped(Api::Chat).await, Move::says(words)).await;
    }
    app.report().await;
    succeed(&mut deployment.command(&["worker", "--once", "rescore"]));
    assert_has!(lower_limit(&app).await, {"selections": 3, "right": 2});
}

#[tokio::test]
async fn a_missed_run_is_made_up_once_however_many_workers_there_are() {
    let fleet = Fleet::new(0, &[]);
    fleet.database.sql("UPDATE jobs SET schedule = '0 3 1 1 *', last_run_at = now() - CASE name WHEN 'rescore' THEN interval '3 years' ELSE '0' END");
    let workers: Vec<Process> = std::thread::scope(|scope| {
        [(); 3]
            .map(|()| scope.spawn(|| Process::start(&mut fleet.database.command(&["worker"]))))
            .map(|started| started.join().unwrap())
            .into()
    });
    let idle = "SELECT bool_and(last_run_at > now() - interval '1 hour') AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory') FROM jobs";
    eventually("the run is made up", async || fleet.database.sql(idle) == "t").await;
    for worker in &workers {
        assert_eq!(
            client().get(format!("{}/readyz", worker.get("url"))).send().await.unwrap().status(),
            200
        );
    }
    let logs: String = workers.iter().map(Process::log).collect();
    assert_eq!(
        (logs.matches("a job has run").count(), logs.matches("job=rescore").count()),
        (1, 1),
        "{logs}"
    );
}

#[tokio::test]
async fn retention_deletes_what_is_past_its_time_and_the_report_stays() {
    let deployment = Arc::new(Deployment::new());
    let app = App::within(deployment.clone()).await;
    app.open_gate().await;
    let (in_use, unused) = (app.planned(Api::Chat).await, app.planned(Api::Chat).await);
    let before = app.report().await;
    let sql = |sql: &str| psql(&deployment.process.get("database_url"), sql);
    let retain = |days: &str| {
        succeed(&mut deployment.command(&[
            "worker",
            "--once",
            "retention",
            "--request-retention-days",
            days,
        ]))
    };
    let counts = || {
        sql(
            "SELECT (SELECT count(*) FROM recorded_steps), (SELECT count(*) FROM journal), (SELECT count(*) FROM requests)",
        )
    };

    sql(
        "INSERT INTO recorded_steps SELECT project_id, gen_random_uuid(), source, sealed, now() - n * interval '1 s' FROM recorded_steps, generate_series(1, 25000) n",
    );
    retain("31");
    assert_eq!(counts(), "2000|4|4");
    sql(
        "UPDATE recorded_steps SET created_at = created_at - interval '8 days' WHERE ctid <> (SELECT ctid FROM recorded_steps LIMIT 1)",
    );
    retain("0");
    assert_eq!((counts().as_str(), app.report().await), ("1|4|0", before));

    sql("UPDATE journal SET used_at = now() - interval '32 days'");
    let skipped_on = async |pod: &Process, agent: &Agent| {
        let mut agent = agent.clone();
        agent.url = pod.get("url");
        agent.send().await.unwrap().was_skipped()
    };
    assert!(skipped_on(&deployment.pod(), &in_use).await);
    retain("31");
    let pod = deployment.pod();
    assert!(skipped_on(&pod, &in_use).await && !skipped_on(&pod, &unused).await);
}
