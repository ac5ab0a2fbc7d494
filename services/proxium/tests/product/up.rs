//! `proxium up`, and its private Postgres.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;

use nix::sys::signal::Signal;
use nix::unistd::{Uid, User};
use proxium_simulator::Api;
use serde_json::json;

use crate::support::*;

#[tokio::test]
async fn settings_gates_plans_in_flight_and_the_report_outlive_a_restart_and_a_kill() {
    let dir = scratch();
    // A long name with a space, so that the socket has to live elsewhere.
    let data_dir = dir.path().join(format!("my data {}", "x".repeat(80)));
    let start = || Process::start(up(&data_dir).env_remove("PROXIUM_SECRET"));
    let mut process = start();
    let mut app = App::of(&process.ready).await;
    app.set_mock(json!({"api_key": "stored"})).await;
    app.set_price().await;
    app.open_gate().await;

    for signal in [Signal::SIGTERM, Signal::SIGKILL] {
        let mut agent = app.planned(Api::Messages).await;
        let report = app.report().await;
        assert_eq!(process.stop(signal).success(), signal == Signal::SIGTERM);
        process = start();
        assert_has!(process.ready, {"project": "default", "gateway_key": app.key, "admin_token": app.token});
        (app.url, agent.url) = (process.get("url"), process.get("url"));
        assert_eq!(app.report().await, report);
        assert!(agent.ask().await.unwrap().was_skipped());
        agent.give(&["text"]);
        agent.ask().await.unwrap();
        assert_eq!(app.mock.last().headers["x-api-key"], "stored");
    }
    assert_eq!(data_dir.join("credentials.json").metadata().unwrap().mode() & 0o777, 0o600);
    process.stop(Signal::SIGTERM);
    assert!(
        !data_dir.join("postgres/data/postmaster.pid").exists(),
        "the server that was taken over is stopped"
    );
    std::fs::remove_dir(
        url::Url::parse(&process.get("database_url"))
            .unwrap()
            .query_pairs()
            .next()
            .unwrap()
            .1
            .as_ref(),
    )
    .unwrap();
}

#[tokio::test]
async fn the_private_postgres_has_no_tcp_and_keeps_fsync_for_root_and_for_an_ordinary_user() {
    let dir = scratch();
    let mut commands = vec![up(&dir.path().join("own data"))];
    if Uid::effective().is_root() {
        // An ordinary user cannot reach the build folder, or write beside root's data.
        let (nobody, binary, home) = (
            User::from_name("nobody").unwrap().unwrap(),
            dir.path().join("proxium"),
            dir.path().join("home"),
        );
        succeed(std::process::Command::new("cp").arg(env!("CARGO_BIN_EXE_proxium")).arg(&binary));
        std::fs::create_dir(&home).unwrap();
        nix::unistd::chown(&home, Some(nobody.uid), None).unwrap();
        let mut ordinary = std::process::Command::new(binary);
        ordinary
            .args(["up", "--json", "--listen", "127.0.0.1:0"])
            .env_clear()
            .env("HOME", home)
            .uid(nobody.uid.as_raw())
            .gid(nobody.gid.as_raw());
        // As under /root.
        std::fs::create_dir(dir.path().join("closed")).unwrap();
        std::fs::set_permissions(dir.path().join("closed"), PermissionsExt::from_mode(0o700))
            .unwrap();
        commands.extend([ordinary, up(&dir.path().join("closed/data"))]);
    }
    for mut command in commands {
        let process = Process::start(&mut command);
        let settings = "SELECT current_setting('listen_addresses'), current_setting('fsync'), count(*) FROM projects";
        assert_eq!(psql(&process.get("database_url"), settings), "|on|1");
        let sockets = psql(&process.get("database_url"), "SHOW unix_socket_directories");
        assert_eq!(std::fs::metadata(sockets.trim_matches('"')).unwrap().mode() & 0o777, 0o700);
        for path in ["healthz", "readyz"] {
            assert_eq!(
                client()
                    .get(format!("{}/{path}", process.get("url")))
                    .send()
                    .await
                    .unwrap()
                    .status(),
                200
            );
        }
    }
    std::fs::read_link(dir.path().join("closed/data/postgres"))
        .into_iter()
        .for_each(|moved| std::fs::remove_dir_all(moved).unwrap());
}

#[tokio::test]
async fn what_keeps_a_command_from_starting_is_named() {
    let deployment = Deployment::shared();
    assert!(complaint(&mut up(deployment.dir.path())).contains("another `proxium up` is using"));
    let taken = deployment.process.get("url").replace("http://", "");
    assert!(
        complaint(&mut deployment.command(&["gateway", "--listen", &taken]))
            .contains("cannot listen on")
    );
    assert!(
        complaint(deployment.command(&["gateway"]).env_remove("PROXIUM_SECRET"))
            .contains("PROXIUM_SECRET is not set")
    );
    assert!(
        complaint(deployment.command(&["control"]).env("PROXIUM_SECRET", "short"))
            .contains("32 characters or more")
    );

    let dir = scratch();
    std::fs::write(dir.path().join("credentials.json"), "{damaged").unwrap();
    let said = complaint(
        up(dir.path()).env("PROXIUM_DATABASE_URL", deployment.process.get("database_url")),
    );
    assert!(said.contains("credentials.json, and left it as it is"), "{said}");
}

#[tokio::test]
async fn up_starts_its_postgres_again_and_stores_the_calls_made_meanwhile() {
    let app = App::within(Deployment::new().into()).await;
    let deployment = app.deployment();
    let lock_file =
        std::fs::read_to_string(deployment.dir.path().join("postgres/data/postmaster.pid"))
            .unwrap();
    let postmaster = nix::unistd::Pid::from_raw(lock_file.lines().next().unwrap().parse().unwrap());
    nix::sys::signal::kill(postmaster, Signal::SIGQUIT).unwrap();
    assert_eq!(app.agent(Api::Chat).send().await.unwrap().status, 200);
    app.report_of(1).await;
    eventually("it is ready", async || {
        deployment.process.readiness().await == (200, "ready\n".to_owned())
    })
    .await;
}

#[tokio::test]
async fn up_prints_no_key_or_token_that_has_been_revoked() {
    let dir = scratch();
    let first = Process::start(&mut up(dir.path()));
    let app = App::of(&first.ready).await;
    for (list, revoke) in [("keys", "revoke_key"), ("tokens", "revoke_token")] {
        let id = app.op(&format!("list_{list}"), json!({})).await[list][0]["id"].take();
        app.op(revoke, json!({"id": id})).await;
    }
    drop(first);
    assert_has!(Process::start(&mut up(dir.path())).ready, {"gateway_key": null, "admin_token": null});
}
