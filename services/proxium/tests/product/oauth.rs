//! The OAuth server, and the commands that sign in to it.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;

use nix::sys::signal::Signal;
use proxium_simulator::{Provider, Raw};
use serde_json::{Value, json};

use crate::mcp::Mcp;
use crate::support::*;

async fn refresh(app: &App, tokens: &Value, client: &str) -> Value {
    let fields = [
        ("grant_type", "refresh_token"),
        ("refresh_token", text_of(tokens, "refresh_token")),
        ("client_id", client),
    ];
    app.oauth("token", &fields).await
}

fn code_in(page: &Page) -> String {
    let address =
        url::Url::parse(&page.headers["refresh"].to_str().unwrap()["0; url=".len()..]).unwrap();
    assert!(address.as_str().starts_with(REDIRECT) && address.as_str().ends_with("state=s"));
    address.query_pairs().find(|(name, _)| name == "code").unwrap().1.into_owned()
}

async fn redeem(app: &App, client: &str, code: &str, changed: Option<(&str, &str)>) -> Value {
    let mut fields = vec![
        ("grant_type", "authorization_code"),
        ("code", code),
        ("client_id", client),
        ("redirect_uri", REDIRECT),
        ("code_verifier", VERIFIER),
    ];
    fields.retain(|(name, _)| changed.is_none_or(|(other, _)| other != *name));
    fields.extend(changed);
    app.oauth("token", &fields).await
}

#[tokio::test]
async fn a_signed_in_agent_calls_as_its_person_while_the_control_plane_and_postgres_are_away() {
    let mut fleet = Fleet::new(1, &[]);
    let app = fleet.app().await;
    app.op("set_window", json!({"source": "*", "tokens": 300_000})).await;
    let mut person = app.member("member").await;
    let device = app.oauth("device_authorization", &[("surface", "claude_code")]).await;
    assert_has!(app.poll_device(&device).await, {"error": "authorization_pending"});
    app.consent(&mut person.session, text_of(&device, "verification_uri_complete"), "false").await;
    assert_has!(app.poll_device(&device).await, {"error": "access_denied"});

    let tokens = app.sign_agent_in(&mut person.session).await;
    assert_has!(tokens, {"expires_in": 3600});
    let (token, pod) = (text_of(&tokens, "access_token"), fleet.pods[0].get("url"));
    let settings = app.client.get(format!("{}/managed/settings", app.url)).bearer_auth(token);
    assert!(settings.send().await.unwrap().text().await.unwrap().contains("300000"));
    assert_eq!(app.try_op_as(token, "list_keys", json!({})).await.0, 401);
    assert!(Mcp::connect(&app.url, token).await.is_none());
    fleet.settle().await;
    assert_eq!(app.status_at(&pod, text_of(&tokens, "refresh_token")).await, 401);
    assert_eq!(app.status_at(&pod, token).await, 200);
    app.report_of(1).await;
    assert_has!(app.last_request().await, {"person": person.email});

    fleet.control.stop(Signal::SIGTERM);
    fleet.database.stop();
    assert_eq!(app.status_at(&pod, token).await, 200);
    fleet.database.start();
}

#[tokio::test]
async fn a_refresh_token_or_a_device_code_that_is_used_twice_ends_the_sign_in() {
    let app = App::new().await;
    let mut session = app.member("member").await.session;
    let first = app.sign_agent_in(&mut session).await;
    let second = refresh(&app, &first, "").await;
    assert_eq!(app.status_with(text_of(&second, "access_token")).await, 200);
    for tokens in [&first, &second] {
        assert_has!(refresh(&app, tokens, "").await, {"error": "invalid_grant"});
    }
    eventually("its token stops", async || {
        app.status_with(text_of(&second, "access_token")).await == 401
    })
    .await;

    let device = app.oauth("device_authorization", &[]).await;
    app.consent(&mut session, text_of(&device, "verification_uri_complete"), "true").await;
    assert!(app.poll_device(&device).await["access_token"].is_string());
    assert_has!(app.poll_device(&device).await, {"error": "invalid_grant"});
}

#[tokio::test]
async fn a_member_who_may_not_sign_in_any_more_can_neither_begin_nor_renew() {
    let app = App::new().await;
    let mut session = app.member("member").await.session;
    let earlier = app.sign_agent_in(&mut session).await;
    app.op("set_personal_keys", json!({"sign_in": false})).await;
    assert_has!(refresh(&app, &earlier, "").await, {"error": "invalid_grant"});
    let device = app.oauth("device_authorization", &[]).await;
    assert_eq!(
        app.consent(&mut session, text_of(&device, "verification_uri_complete"), "true")
            .await
            .status,
        403
    );
}

#[tokio::test]
async fn a_code_is_good_once_for_its_client_its_redirect_and_the_mcp_server_alone() {
    let (app, other) = (App::new().await, App::new().await);
    let mut session = app.owner_session().await;
    assert_has!(app.register_client("c", "http://elsewhere.example/").await, {"error": "invalid_redirect_uri"});
    let [client, stranger] = [
        app.register_client("<b>Own", "http://127.0.0.1:1/callback").await,
        app.register_client("Other", REDIRECT).await,
    ];
    let [client, stranger] = [&client, &stranger].map(|each| text_of(each, "client_id"));
    for fault in [
        json!({"redirect_uri": "https://elsewhere.example/callback"}),
        json!({"redirect_uri": "http://127.0.0.1:5555/other"}),
        json!({"code_challenge_method": "plain"}),
        json!({"resource": "https://elsewhere.example/mcp"}),
        json!({"client_id": "made-up"}),
    ] {
        let page = app.consent(&mut session, &authorize_path(client, fault.clone()), "true").await;
        assert!(page.status == 400 && !page.headers.contains_key("refresh"), "{fault}");
    }
    let path = authorize_path(client, json!({}));
    assert!(!session.get(&path).await.text.contains("<b>Own"));
    assert_eq!(
        other.consent(&mut session, &path, "true").await.status,
        400,
        "another organisation's project"
    );

    let fields = [("place", &*app.project_id().await), ("allow", "true"), ("read_only", "true")];
    let code = code_in(&session.post(&path, &fields).await);
    for fault in [
        ("code_verifier", "wrong"),
        ("client_id", stranger),
        ("redirect_uri", "http://127.0.0.1:1/callback"),
        ("resource", "https://elsewhere.example/mcp"),
    ] {
        assert!(redeem(&app, client, &code, Some(fault)).await["error"].is_string(), "{fault:?}");
    }
    let tokens = refresh(&app, &redeem(&app, client, &code, None).await, client).await;
    let token = text_of(&tokens, "access_token");
    assert_eq!(
        [app.status_with(token).await, app.try_op_as(token, "list_keys", json!({})).await.0],
        [401; 2]
    );
    let mcp = Mcp::connect(&app.url, token).await.unwrap();
    let fails =
        async |name: &str, arguments: Value| mcp.call(name, arguments).await.is_error == Some(true);
    assert!(
        !fails("list_keys", json!({})).await && fails("create_key", json!({"name": "k"})).await
    );
    assert!(fails("list_keys", json!({"project": other.project_id().await})).await);

    assert_has!(redeem(&app, client, &code, None).await, {"error": "invalid_grant"});
    assert!(Mcp::connect(&app.url, token).await.is_none());
}

#[tokio::test]
async fn what_an_mcp_client_has_made_ends_with_its_grant() {
    let app = App::new().await;
    let client = app.register_client("c", REDIRECT).await;
    let client = text_of(&client, "client_id");
    let fields = [("place", app.organisation.as_str()), ("allow", "true")];
    let page = app.owner_session().await.post(&authorize_path(client, json!({})), &fields).await;
    let tokens = redeem(&app, client, &code_in(&page), None).await;
    let mcp = Mcp::connect(&app.url, text_of(&tokens, "access_token")).await.unwrap();
    let made = mcp.call("create_token", json!({"name": "t"})).await.structured_content.unwrap();
    let status = async || app.try_op_as(text_of(&made, "token"), "list_keys", json!({})).await.0;
    assert_eq!(status().await, 200);
    app.oauth("revoke", &[("token", text_of(&tokens, "refresh_token"))]).await;
    assert_eq!(status().await, 401);
}

#[tokio::test]
async fn a_clients_metadata_is_fetched_under_the_address_rules() {
    let app = App::new().await;
    let server = Provider::recording(|seen| {
        let own = format!("http://{}/v1", seen.headers["host"].to_str().unwrap());
        Raw::json(
            200,
            json!({"client_id": own, "client_name": "Listed", "redirect_uris": [REDIRECT]}),
        )
        .into()
    });
    let server = server.await.unwrap();
    let strict = Process::start(&mut app.deployment().command(&["control"]));
    let mut session = app.owner_session().await;
    for id in [server.base_url(), server.base_url().replace("http:", "https:")] {
        let page =
            session.get(&(strict.get("url") + authorize_path(&id, json!({})).as_str())).await;
        assert!(
            page.status == 400 && (id.starts_with("http:") || page.text.contains("private")),
            "{}",
            page.text
        );
    }
    assert!(server.seen().is_empty());
    assert!(
        session
            .get(&authorize_path(&server.base_url(), json!({})))
            .await
            .text
            .contains("Let Listed run")
    );
    assert_eq!(
        session.get(&authorize_path(&(server.base_url() + "/other"), json!({}))).await.status,
        400
    );
}

#[tokio::test]
async fn login_keeps_a_private_file_that_many_agents_renew_at_once_and_logout_ends_it() {
    let (app, home) = (App::new().await, scratch());
    let command = |arguments: &[&str]| {
        let mut command = proxium(arguments);
        command
            .env_remove("PROXIUM_JSON")
            .arg("--state-dir")
            .arg(home.path())
            .stdout(Stdio::piped());
        command
    };
    assert!(complaint(&mut command(&["token"])).contains("proxium login"));
    let mut login = command(&["login", &app.url]).spawn().unwrap();
    let mut output = BufReader::new(login.stdout.take().unwrap()).lines();
    let line = output.next().unwrap().unwrap();
    app.consent(&mut app.member("member").await.session, line.split(' ').nth(1).unwrap(), "true")
        .await;
    assert!(login.wait().unwrap().success());

    let file = home.path().join("login.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
    let stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    std::fs::write(
        &file,
        merged(stored.clone(), json!({"issued_at": "2020-01-01T00:00:00Z"})).to_string(),
    )
    .unwrap();
    let running = [(); 4].map(|()| command(&["token"]).spawn().unwrap());
    let tokens =
        running.map(|child| String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap());
    let token = tokens[0].trim();
    assert!(tokens.iter().all(|each| each.trim() == token) && token != stored["access_token"]);
    assert_eq!(app.status_with(token).await, 200);

    succeed(&mut command(&["logout"]));
    assert!(app.status_with(token).await == 401 && !file.exists());
}
