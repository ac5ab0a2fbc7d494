//! What an organisation's projects share, and what follows a project.

use proxium_simulator::{Api, Move, Provider, Raw};
use serde_json::{Value, json};

use crate::support::*;

/// Returns a key of it.
async fn new_project(app: &App, name: &str) -> String {
    app.op("create_project", json!({"name": name})).await;
    text_of(&app.op("create_key", json!({"project": name, "name": "k"})).await, "key").to_owned()
}

async fn listed(app: &App, project: &str, list: &str) -> Value {
    app.op("list_providers", json!({"project": project})).await[list].take()
}

#[tokio::test]
async fn a_new_project_uses_the_organisations_provider_until_it_has_its_own() {
    let (app, own) = (App::new().await, Mock::new().await);
    app.set_mock(json!({"api_key": "shared", "project": "default"})).await;
    app.set_mock(json!({"everywhere": true})).await;
    let key = new_project(&app, "second").await;
    assert_has!(listed(&app, "second", "providers").await[0], {"name": "mock", "everywhere": true});
    assert_eq!(app.status_with(&key).await, 200);
    assert_eq!(app.mock.last().headers["authorization"], "Bearer shared");

    let limited = app.op("create_token", json!({"name": "t", "only_project": "second"})).await;
    let moved = json!({"name": "mock", "base_url": own.provider.base_url(), "formats": ["chat"]});
    for (name, arguments) in
        [("set_provider", moved.clone()), ("delete_provider", json!({"name": "mock"}))]
    {
        assert_eq!(app.try_op_as(text_of(&limited, "token"), name, arguments).await.0, 403);
    }
    let own_copy = merged(moved, json!({"everywhere": false}));
    assert_eq!(app.try_op_as(text_of(&limited, "token"), "set_provider", own_copy).await.0, 200);
    assert_eq!([app.status_with(&key).await, app.status_with(&app.key).await], [200; 2]);
    assert!(app.mock.calls() == 2 && !own.last().headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_price_for_all_projects_is_changed_and_deleted_in_all() {
    let app = App::new().await;
    new_project(&app, "second").await;
    let price = |output: u8| json!({"project": "second", "model": "m", "input": 1, "cache_read": 1, "cache_write": 1, "output": output});
    app.op("set_price", merged(price(1), json!({"everywhere": true}))).await;
    app.op("set_price", price(2)).await;
    new_project(&app, "third").await;
    for project in ["default", "third"] {
        assert_has!(listed(&app, project, "prices").await, [{"output": 2, "everywhere": true}]);
    }
    app.op("delete_price", json!({"project": "third", "model": "m"})).await;
    new_project(&app, "fourth").await;
    for project in ["default", "second", "fourth"] {
        assert_eq!(listed(&app, project, "prices").await, json!([]));
    }
}

#[tokio::test]
async fn audit_entries_links_and_forms_follow_a_renamed_project() {
    let app = App::new().await;
    let (id, mut session) = (app.project_id().await, app.owner_session().await);
    let page = session.get("/keys").await.text;
    assert!(
        page.contains(&format!(r#"name="project" value="{id}""#))
            && !page.contains("project=default"),
        "{page}"
    );
    app.op("rename_project", json!({"name": "renamed"})).await;
    new_project(&app, "default").await;
    for (project, count) in [("renamed", 1), ("default", 0)] {
        let found = app
            .op("list_audit", json!({"only_project": project, "operation": "set_provider"}))
            .await;
        assert_eq!(found["entries"].as_array().unwrap().len(), count, "{project}");
    }
}

#[tokio::test]
async fn a_new_key_file_brings_its_project_and_a_new_address_its_region() {
    let app = App::new().await;
    let vertex = cloud("vertex", &app.mock.provider);
    app.set_mock(vertex.clone()).await;
    let other_file = merged(service_account(&app.mock.provider), json!({"project_id": "other"}));
    app.set_mock(merged(vertex, json!({"service_account": other_file, "google_project": "acme"})))
        .await;
    assert_has!(listed(&app, "default", "providers").await, [{"google_project": "other"}]);

    for region in ["us-east-1", "eu-west-1"] {
        let address = format!("https://bedrock-mantle.{region}.api.aws/anthropic/v1");
        app.set_mock(merged(cloud("bedrock", &app.mock.provider), json!({"base_url": address})))
            .await;
        assert_has!(listed(&app, "default", "providers").await, [{"region": region}]);
    }
}

#[tokio::test]
async fn only_the_organisation_that_the_operator_names_uses_the_pods_cloud_role() {
    let source = Provider::recording(|seen| {
        match seen.uri.path() {
        "/container" => Raw::json(200, json!({"AccessKeyId": "AKIDROLE", "SecretAccessKey": "s", "Token": "t"})).into(),
        "/sts" => Raw::json(200, "<AccessKeyId>AKIDROLE</AccessKeyId><SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken>").into(),
        _ => Raw::json(200, json!({"access_token": "ya29.ROLE", "expires_in": 3600})).into(),
    }
    });
    let source = source.await.unwrap();
    let (root, identity) = (root_of(&source), tempfile::NamedTempFile::new().unwrap());
    let (named, other) = (App::new().await, App::new().await);
    for (kind, has_container) in [("bedrock", true), ("bedrock", false), ("vertex", false)] {
        let model = Provider::recording(|_| Move::says("Done.").into()).await.unwrap();
        let mut provider = merged(
            cloud(kind, &model),
            json!({"google_project": (kind == "vertex").then_some("acme")}),
        );
        provider.as_object_mut().unwrap().retain(|name, _| {
            !name.contains("key") && !name.contains("token") && name != "service_account"
        });
        for app in [&named, &other] {
            app.add_provider("mock", &model, provider.clone()).await;
        }
        let mut command = named.deployment().command(&["gateway", "--allow-private-upstreams"]);
        command
            .env("GCE_METADATA_HOST", &root["http://".len()..])
            .env("AWS_ENDPOINT_URL_STS", format!("{root}/sts"));
        command.env("AWS_ROLE_ARN", "role").env("AWS_WEB_IDENTITY_TOKEN_FILE", identity.path());
        command.envs(
            has_container
                .then(|| ("AWS_CONTAINER_CREDENTIALS_FULL_URI", format!("{root}/container"))),
        );
        let by_default = Process::start(&mut command);
        let flagged =
            Process::start(command.args(["--cloud-role-organisation", &named.organisation]));
        for (app, pod, uses_role) in
            [(&named, &by_default, false), (&other, &flagged, false), (&named, &flagged, true)]
        {
            let mut agent = app.agent(Api::Messages);
            agent.url = pod.get("url");
            agent.send().await.unwrap();
            let has_role =
                model.seen().iter().any(|seen| format!("{:?}", seen.headers).contains("ROLE"));
            assert_eq!(has_role, uses_role, "{kind}");
        }
    }
    assert_eq!(source.seen().len(), 3);
}

#[tokio::test]
async fn refusals_in_the_console_name_what_they_are_about() {
    let app = App::new().await;
    app.op("set_route", json!({"name": "fast", "targets": ["mock/m"]})).await;
    app.op("set_budget", json!({"scope": "project", "usd": 1})).await;
    let mut session = app.owner_session().await;
    let page = session.post("/do/delete_provider", &[("name", "mock")]).await;
    assert!(page.text.contains("provider is a target of the route fast"), "{}", page.text);
    let page = session
        .post("/do/set_budget", &[("scope", "project"), ("usd", "2"), ("seen", "new")])
        .await;
    assert!(page.text.contains("here is one for default already"), "{}", page.text);
}
