//! While pods of an earlier release still run on the newer schema.

use std::path::Path;

use proxium_simulator::Api;
use serde_json::json;

use super::{being_recorded, read_json, releases, restored};
use crate::support::*;

/// A file for each release whose processes may still run, with one statement on each line.
const QUERIES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/queries");

fn record_queries(version: &str) {
    let prepared = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.sqlx")).unwrap();
    let mut lines = Vec::from_iter(prepared.map(|file| {
        let prepared = read_json(file.unwrap().path());
        Vec::from_iter(text_of(&prepared, "query").split_whitespace()).join(" ") + "\n"
    }));
    lines.sort();
    std::fs::write(Path::new(QUERIES).join(format!("{version}.sql")), lines.concat()).unwrap();
}

#[test]
fn the_queries_of_released_processes_run_on_the_present_schema() {
    if let Some(folder) = being_recorded() {
        record_queries(folder.file_name().unwrap().to_str().unwrap());
    }
    let database = Database::new();
    succeed(&mut database.command(&["migrate"]));
    // Only planning finds an `ON CONFLICT` that has lost its constraint.
    let plan =
        "SELECT 'EXPLAIN EXECUTE query' || coalesce('(' || string_agg('NULL', ',') || ')', '')
                FROM pg_prepared_statements, unnest(parameter_types) \\gexec";
    let mut script = "SET plan_cache_mode = force_generic_plan;\n".to_owned();
    for file in std::fs::read_dir(QUERIES).unwrap() {
        for query in std::fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            script += &format!("PREPARE query AS {query};\n{plan}\nDEALLOCATE query;\n");
        }
    }
    let dir = scratch();
    let file = dir.path().join("queries.sql");
    std::fs::write(&file, script).unwrap();
    let flags = [&database.url, "-qX", "-v", "ON_ERROR_STOP=1", "-f"];
    assert!(succeed(postgres_program("psql").args(flags).arg(file)).contains("QUERY PLAN"));
}

#[test]
fn no_new_column_can_refuse_a_released_pods_row() {
    let required = "SELECT table_name || '.' || column_name FROM information_schema.columns
        WHERE table_schema = 'public' AND is_nullable = 'NO' AND column_default IS NULL AND is_generated = 'NEVER'";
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

    fleet.settle().await;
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
    fleet.settle().await;
    for table in ["requests", "rollups", "journal", "apps"] {
        fleet.database.sql(&format!("ALTER TABLE {table} ADD later int NOT NULL DEFAULT 1"));
    }
    fleet.agent(&app, Api::Chat).send().await.unwrap();
    assert_has!(app.report_of(1).await, {"dropped_events": 0});
}

#[tokio::test]
async fn the_savers_that_the_autopilot_ran_are_in_force_after_the_migration() {
    let database = restored(&releases()[1]);
    let key = read_json(releases()[1].join("postgres.json"))["key"].as_str().unwrap().to_owned();
    database.sql(
        r#"DELETE FROM app_settings;
           INSERT INTO apps (project_id, name) SELECT id, unnest(ARRAY['own', 'left', 'other']) FROM projects;
           INSERT INTO app_settings (project_id, saver, source, settings) SELECT id, saver, source, settings::jsonb
           FROM projects, (VALUES
               ('autopilot', '*', '{"mode": "on", "max_loss_bp": 100}'),
               ('autopilot', 'left', '{"mode": "off", "max_loss_bp": 50}'),
               ('plan', '*', '{"mode": "shadow", "min_samples": 9}'),
               ('plan', 'own', '{"mode": "off", "min_samples": 7}'),
               ('prune', '*', '{"mode": "on", "drop_thinking": true}')) AS given (saver, source, settings)"#,
    );
    let control = Process::start(&mut database.command(&["control"]));
    let organisation = database.sql("SELECT org_id FROM projects LIMIT 1");
    let link = succeed(&mut database.command(&["org", "sign-in", &organisation]));
    let mut session = Session::signed_out(&control.get("url"));
    session.get(&format!("/sign-in/{}", link.trim().rsplit('/').next().unwrap())).await;
    let token = session.create("create_token", &[("name", "test")]).await;
    let app = App::at(control.get("url"), key, token).await;

    let report = app.op("read_autopilot", json!({})).await;
    let of = |name: &str| {
        report["apps"].as_array().unwrap().iter().find(|app| app["source"] == name).unwrap().clone()
    };
    for name in ["own", "other"] {
        let running = json!({"in_force": "auto", "state": "learning"});
        assert_has!(of(name), {"mode": "on", "allowance_usd": 5});
        assert_has!(
            json!(of(name)["savers"].as_array().unwrap()[..3]),
            [running, running, running]
        );
    }
    assert_has!(of("left"), {"mode": "off", "max_loss_bp": 50, "allowance_usd": 0});
    assert_has!(json!(of("left")["savers"].as_array().unwrap()[..3]), [{"in_force": "shadow"}, {"in_force": "on"}, {"in_force": "off"}]);
    assert_has!(report["plan_reuse_settings"], [{"min_samples": 9}, {"min_samples": 9}, {"source": "own", "min_samples": 7}]);
    assert_has!(report["pruning_settings"], [{"source": "*", "drop_thinking": false}, {"source": "left", "drop_thinking": true}]);

    let address = json!({"base_url": app.mock.provider.base_url()});
    database.sql(&format!("UPDATE providers SET config = config || '{address}'"));
    let pod = Process::start(&mut database.command(&["gateway"]));
    let mut agent = app.agent(Api::Chat);
    agent.url = pod.get("url");
    agent.headers.push(("x-proxium-source", "own".to_owned()));
    eventually("the pod has the provider", async || agent.send().await.unwrap().status == 200)
        .await;
    assert!(app.mock.last().is_instructed());
}
