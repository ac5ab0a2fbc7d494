//! While pods of an earlier release still run on the newer schema.

use proxium_simulator::Api;
use serde_json::json;

use super::{releases, restored};
use crate::support::*;

#[test]
fn no_new_column_can_refuse_a_released_pods_row() {
    let required = "SELECT table_name || '.' || column_name FROM information_schema.columns
        WHERE table_schema = 'public' AND is_nullable = 'NO' AND column_default IS NULL";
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

#[test]
fn the_journal_is_encrypted_at_the_first_start_and_the_flag_that_running_pods_read_is_set() {
    let database = restored(&releases()[0]);
    let plain =
        "SELECT count(*) FILTER (WHERE get_byte(entry, 0) <> 0) || ' of ' || count(*) FROM journal";
    let rows = database.sql("SELECT count(*) FROM journal");
    assert!(rows != "0" && database.sql(plain) == format!("{rows} of {rows}"));
    drop(Process::start(&mut database.command(&["gateway"])));
    assert_eq!(database.sql(plain), format!("0 of {rows}"));
    assert_eq!(database.sql("SELECT complete_through FROM upgrade"), "10");
}

/// As after a SIGTERM during the first `migrate`.
#[tokio::test]
async fn a_database_that_has_only_its_first_migrations_comes_to_have_every_feature() {
    let database = restored(&releases()[0]);
    let fleet = Fleet {
        pods: Vec::new(),
        control: Process::start(&mut database.command(&["control"])),
        database,
    };
    let budget =
        fleet.app().await.op("set_budget", json!({"scope": "project", "monthly_usd": 5})).await;
    assert_has!(budget, {"monthly_usd": 5});
}

/// The pod keeps such a conversation's older entries only for their plans, without their pruning state.
#[tokio::test]
async fn a_rewind_finds_its_plans_and_its_pruning() {
    let fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    app.set(json!({"mode": "shadow", "keep_plans": true})).await;
    app.set_pruning(json!({"mode": "on"})).await;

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
