//! While pods of an earlier release still run on the newer schema.

use proxium_simulator::Api;
use serde_json::json;

use super::{releases, restored};
use crate::support::*;

/// Release 0.1.0 writes NULL into the columns of `requests` that it does not know, and leaves out others.
#[test]
fn no_new_column_can_refuse_a_released_pods_row() {
    let required = "SELECT table_name || '.' || column_name FROM information_schema.columns
        WHERE table_schema = 'public' AND is_nullable = 'NO' AND (column_default IS NULL OR table_name = 'requests')";
    for folder in releases() {
        let database = restored(&folder);
        let before = database.sql(required);
        succeed(&mut database.command(&["migrate"]));
        let after = database.sql(required);
        let is_of_a_released_table = |column: &&str| {
            before.lines().any(|old| old.split('.').next() == column.split('.').next())
        };
        let added: Vec<&str> = after
            .lines()
            .filter(is_of_a_released_table)
            .filter(|column| !before.contains(column))
            .collect();
        assert_eq!(added, [""; 0]);
    }
}

#[tokio::test]
async fn entries_are_whole_until_the_upgrade_is_complete_and_conversations_outlive_that() {
    let database = restored(&releases()[0]);
    let start = |role| Process::start(&mut database.command(&[role]));
    let fleet = Fleet {
        pods: vec![start("gateway"), start("gateway")],
        control: start("control"),
        database,
    };
    let app = fleet.app().await;
    app.set_pruning(json!({"mode": "on"})).await;
    fleet.settle(&app).await;
    let mut agent = fleet.agent(&app, Api::Chat);
    app.step(&mut agent, read("big.log")).await;
    agent.give(&[&listing("big", 100)]);
    app.mark(&mut agent, "PRUNE: ID").await;

    let mut pods = fleet.pods.iter().cycle();
    let mut step_and_count_deltas = async || {
        agent.url = pods.next().unwrap().get("url");
        assert!(app.go_on(&mut agent).await[0].starts_with("[pruned"));
        let apart = "SELECT count(*) FROM journal WHERE base IS NOT NULL OR get_byte(entry, 0) = 0 OR position('pruning_at' IN entry) > 0";
        fleet.database.sql(apart).parse::<u32>().unwrap()
    };
    for _ in 0..3 {
        assert_eq!(step_and_count_deltas().await, 0);
    }
    succeed(&mut fleet.database.command(&["migrate", "--complete"]));
    eventually("states are stored apart", async || step_and_count_deltas().await > 10).await;
    app.mock.assert_grew(6);
}

/// The pod keeps such a conversation's older entries only for their plans, without their pruning state.
#[tokio::test]
async fn a_rewind_finds_its_plans_and_its_pruning_before_and_after_the_upgrade_is_complete() {
    let database = restored(&releases()[0]);
    let start = |role| Process::start(&mut database.command(&[role]));
    let fleet = Fleet { pods: vec![start("gateway")], control: start("control"), database };
    let app = fleet.app().await;
    app.set(json!({"mode": "shadow", "keep_plans": true})).await;
    app.set_pruning(json!({"mode": "on"})).await;
    for calls in [8, 16] {
        fleet.settle(&app).await;
        let mut agent = fleet.agent(&app, Api::Chat);
        app.step(&mut agent, read("big.log").planning(json!([reading("a.rs")]))).await;
        agent.give(&[&listing("big", 100)]);
        app.mark(&mut agent, "PRUNE: ID").await;
        app.go_on(&mut agent).await;

        let mut rewound = agent.clone();
        assert!(app.go_on(&mut agent).await[0].starts_with("[pruned"));
        let first_time = app.mock.last().history().to_vec();
        assert!(json!(first_time).to_string().contains("proxium_next"));
        app.go_on(&mut agent).await;
        app.go_on(&mut agent).await;
        app.go_on(&mut rewound).await;
        assert_eq!(app.mock.last().history(), first_time);
        app.report_of(calls).await;
        succeed(&mut fleet.database.command(&["migrate", "--complete"]));
    }
}

#[tokio::test]
async fn a_pod_keeps_its_books_when_a_later_release_adds_a_column() {
    let fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    fleet.settle(&app).await;
    for table in ["requests", "rollups", "journal", "apps"] {
        fleet.database.sql(&format!("ALTER TABLE {table} ADD later int NOT NULL DEFAULT 1"));
    }
    fleet.agent(&app, Api::Chat).send().await.unwrap();
    assert_has!(app.report_of(1).await, {"dropped_events": 0});
}

#[tokio::test]
async fn what_a_released_pod_books_after_the_migration_is_in_the_spend_once() {
    let database = restored(&releases()[0]);
    let fleet = Fleet {
        pods: vec![Process::start(&mut database.command(&["gateway"]))],
        control: Process::start(&mut database.command(&["control"])),
        database,
    };
    let app = fleet.app().await;
    fleet.settle(&app).await;
    let book_as_released = format!(
        r#"INSERT INTO rollups AS r
           SELECT id, 86400, date_bin('1 day', now(), 'epoch'), 'default', 'app', '', '{{"requests": 1, "priced": 1, "spend": 1000000000}}'
           FROM projects WHERE org_id = '{}'
           ON CONFLICT (project_id, grain_seconds, bucket, source, scope, name) DO UPDATE SET counts = add_counts(r.counts, excluded.counts)"#,
        app.organisation
    );
    fleet.database.sql(&book_as_released);
    fleet.agent(&app, Api::Chat).send().await.unwrap();
    app.report_of(1).await;
    fleet.database.sql(&book_as_released);
    assert_has!(app.op("read_spend", json!({"window": "7d", "group_by": ["model"]})).await["rows"],
        [{"model": "not recorded", "requests": 2, "spend_usd": 2}, {"model": "simulated", "requests": 1}]);
    assert_eq!(
        app.try_op("set_holdout", json!({"source": "*", "share_bp": 1000})).await.0,
        409,
        "released pods would treat every session"
    );
}
