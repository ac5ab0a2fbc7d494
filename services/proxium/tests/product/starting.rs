//! A process that cannot do its job does not start, and what a start prints.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use proxium_simulator::Api;
use serde_json::json;

use crate::support::*;

const OTHER_SECRET: &str = "another-secret-for-tests-0123456789";

/// Its standard output until it has printed `last_words`, and its log.
fn output_until(command: &mut Command, last_words: &str) -> String {
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut printed = String::new();
    let mut stdout = BufReader::new(child.stdout.take().unwrap());
    while !printed.contains(last_words) && stdout.read_line(&mut printed).unwrap() > 0 {}
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    while stdout.read_line(&mut printed).unwrap() > 0 {}
    printed + String::from_utf8(child.wait_with_output().unwrap().stderr).unwrap().as_str()
}

/// What a server says that must not become ready.
fn refusal_to_start(command: &mut Command) -> String {
    let said = output_until(command, "url");
    assert!(!said.contains("is ready"), "{said}");
    said
}

#[tokio::test]
async fn up_puts_no_credential_into_a_services_log() {
    for (is_systemd, first_start_shows) in [(false, true), (true, false)] {
        let dir = scratch_with_cluster();
        let mut command = up(dir.path());
        command.env_remove("PROXIUM_JSON").envs(is_systemd.then_some(("JOURNAL_STREAM", "8:1")));
        for shows in [first_start_shows, false] {
            let log = output_until(&mut command, "Sign in");
            for secret in ["pxk_", "PROXIUM_TOKEN=ey", "/sign-in/"] {
                assert_eq!(log.contains(secret), shows, "{secret} in {log}");
            }
        }
        assert!(
            std::fs::read_to_string(dir.path().join("sign-in-link")).unwrap().contains("/sign-in/")
        );
    }
}

#[tokio::test]
async fn no_role_starts_with_the_wrong_secret_and_a_lost_one_can_be_replaced() {
    let fleet = Fleet::new(0, &[]);
    let (app, database) = (fleet.app().await, &fleet.database);
    app.set_mock(json!({"api_key": "stored"})).await;
    let with_other_secret = |arguments: &[&str]| {
        let mut command = database.command(arguments);
        command.env("PROXIUM_SECRET", OTHER_SECRET);
        command
    };
    for role in ["gateway", "control", "worker"] {
        assert!(
            refusal_to_start(&mut with_other_secret(&[role]))
                .contains("PROXIUM_SECRET is not the one")
        );
    }
    // A database from before the check is judged by what it holds.
    database.sql("DELETE FROM secret_check");
    assert!(refusal_to_start(&mut with_other_secret(&["gateway"])).contains("--secret-lost"));

    succeed(&mut with_other_secret(&["reseal", "--secret-lost"]));
    let pod = Process::start(&mut with_other_secret(&["gateway"]));
    let mut agent = app.agent(Api::Chat);
    agent.url = pod.get("url");
    let heard = agent.send().await.unwrap();
    assert!(heard.status == 503 && heard.raw.contains("set it again"), "{}", heard.raw);
    assert_eq!(app.mock.calls(), 0);
}

/// A database of its own for the user `team`. Returns that user's URL.
fn database_for_team(database: &Database, owner: &str) -> String {
    database.sql("CREATE ROLE team LOGIN");
    database.sql(&format!("CREATE DATABASE shared OWNER {owner}"));
    format!("{}&user=team&dbname=shared", database.url)
}

#[tokio::test]
async fn a_schema_named_after_the_user_or_a_search_path_of_its_own_works() {
    for set_up in [
        "CREATE SCHEMA team",
        r#"CREATE SCHEMA "Own Schema"; ALTER ROLE team SET search_path = "Own Schema""#,
        "SELECT 1",
    ] {
        let mut database = Database::new();
        database.url = database_for_team(&database, "team");
        database.sql(set_up);
        succeed(&mut database.command(&["migrate"]));
        // One that is made later must not get a second set of tables.
        database.sql("CREATE SCHEMA IF NOT EXISTS team");
        let start = |role| Process::start(&mut database.command(&[role]));
        let fleet = Fleet { pods: vec![start("gateway")], control: start("control"), database };
        let app = fleet.app().await;
        fleet.settle().await;
        assert_eq!(fleet.agent(&app, Api::Chat).send().await.unwrap().status, 200);
        app.report_of(1).await;
        app.op("create_project", json!({"name": "second"})).await;
        app.op("delete_project", json!({"project": "second", "confirm": "second"})).await;
        assert_eq!(
            fleet.database.sql("SELECT count(*) FROM pg_tables WHERE tablename = 'projects'"),
            "1"
        );
    }
}

#[tokio::test]
async fn a_user_who_does_not_own_the_database_is_refused_with_the_fix() {
    let mut database = Database::new();
    let url = database_for_team(&database, "proxium");
    psql(&format!("{}&dbname=shared", database.url), "GRANT ALL ON SCHEMA public TO team");
    database.url = url;
    for role in ["migrate", "control"] {
        assert!(
            refusal_to_start(&mut database.command(&[role]))
                .contains("ALTER DATABASE shared OWNER TO team")
        );
    }
}
