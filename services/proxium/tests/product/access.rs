//! Every operation through every face, and every page, as everyone who might ask.

use proxium_simulator::Api;
use serde_json::{Value, json};

use crate::mcp::{Mcp, text};
use crate::support::*;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Needs {
    /// Any token at all. A member gets only what is their own.
    ReadingOwn,
    /// The same, if it is not limited to one project.
    ReadingOwnTokens,
    /// A viewer.
    Reading,
    /// A viewer, whose token is not limited to one project.
    ReadingOrganisation,
    /// Anyone who may write, acting on what is their own.
    OwnAccount,
    /// The same, within one project.
    OwnKey,
    Changing,
    ReadingAudit,
    Administering,
    Owning,
}

/// What an operation needs, and arguments that make it succeed. A new operation has to be added here.
async fn case(app: &App, name: &str, own: &Person) -> (Needs, Value) {
    let unique = uuid::Uuid::new_v4().to_string();
    let provider = json!({"name": unique, "base_url": app.mock.provider.base_url(), "formats": ["chat"], "models": ["none"]});
    let route = json!({"name": unique, "targets": ["mock/m"]});
    let price =
        json!({"model": unique, "input": 1, "cache_read": 1, "cache_write": 1, "output": 1});
    let invitation = json!({"email": format!("{unique}@example.com"), "role": "viewer"});
    let made = async |operation: &str, arguments: Value, field: &str| json!({field: app.op(operation, arguments).await[field]});
    let after = async |operation: &str, arguments: Value| {
        app.op(operation, merged(arguments, json!({"project": "default"}))).await;
        json!({})
    };
    let budget = json!({"scope": "project", "monthly_usd": 100});
    let webhook = json!({"url": app.mock.provider.base_url()});
    let sso = json!({"issuer": app.mock.provider.base_url(), "client_id": "c", "anyone": true, "client_secret": "s"});
    match name {
        "read_plan_reuse" | "read_pruning" | "read_caching" | "read_instruction"
        | "read_window" | "read_overview" | "read_autopilot" | "read_proof"
        | "read_cheaper_calls" | "list_conversations" | "list_providers" => {
            (Needs::Reading, json!({}))
        }
        "read_spend" | "list_budgets" | "list_requests" | "list_keys" | "list_projects" => {
            (Needs::ReadingOwn, json!({}))
        }
        "list_tokens" => (Needs::ReadingOwnTokens, json!({})),
        "read_conversation" => {
            (Needs::Reading, json!({"id": app.last_request().await["conversation"]}))
        }
        "list_members" => (Needs::ReadingOrganisation, json!({})),
        "list_audit" | "read_alerts" | "read_sso" => (Needs::ReadingAudit, json!({})),
        "update_key" => (Needs::Changing, made("create_key", json!({"name": "k"}), "id").await),
        "set_personal_keys" => (Needs::Changing, json!({"allowed": true})),
        "create_own_key" => {
            (Needs::OwnKey, after("set_personal_keys", json!({"allowed": true})).await)
        }
        "set_budget" => (Needs::Changing, budget),
        "delete_budget" => (Needs::Changing, made("set_budget", budget, "scope").await),
        "set_alerts" => (Needs::Administering, webhook),
        "delete_alerts" => (Needs::Administering, after("set_alerts", webhook).await),
        "set_sso" => (Needs::Owning, sso),
        "delete_sso" => (Needs::Owning, after("set_sso", sso).await),
        "rename_project" => (Needs::Administering, json!({"name": "default"})),
        "rename_organisation" => (Needs::Administering, json!({"name": unique})),
        "delete_project" => {
            let id = app.op("create_project", json!({"name": unique})).await["id"].take();
            (Needs::Administering, json!({"project": id, "confirm": unique}))
        }
        "set_plan_reuse" | "set_pruning" | "set_caching" | "set_autopilot" | "set_holdout"
        | "set_window" | "set_cheaper_calls" | "reset_plan_gates" => {
            (Needs::Changing, json!({"source": "a"}))
        }
        "reset_instruction" => (Needs::Changing, json!({})),
        "set_provider" => (Needs::Changing, provider),
        "delete_provider" => (Needs::Changing, made("set_provider", provider, "name").await),
        "set_route" => (Needs::Changing, route),
        "delete_route" => (Needs::Changing, made("set_route", route, "name").await),
        "set_price" => (Needs::Changing, price),
        "delete_price" => (Needs::Changing, made("set_price", price, "model").await),
        "create_key" => (Needs::Changing, json!({"name": "k"})),
        "revoke_key" => (Needs::Changing, made("create_key", json!({"name": "k"}), "id").await),
        "create_project" => (Needs::Administering, json!({"name": unique})),
        "invite_member" => (Needs::Administering, invitation),
        "set_member_role" => (
            Needs::Administering,
            merged(made("invite_member", invitation, "id").await, json!({"role": "admin"})),
        ),
        "remove_member" => (Needs::Administering, made("invite_member", invitation, "id").await),
        "create_reset_link" => (Needs::OwnAccount, json!({"id": own.id})),
        "create_token" => (Needs::OwnAccount, json!({"name": "t"})),
        "revoke_token" => (
            Needs::OwnAccount,
            json!({"id": app.try_op_as(&own.token, "create_token", json!({"name": "t"})).await.1["id"]}),
        ),
        new => panic!("say here who may use {new}"),
    }
}

#[derive(Clone, Copy, Debug)]
enum Face {
    Api,
    Mcp,
    Console,
}

/// Who, their token and session, what they may, and the status otherwise.
type Caller<'a> = (&'a Person, &'a str, Option<&'a Session>, &'a [Needs], u16);

async fn status(
    app: &App,
    face: Face,
    (token, session): (&str, &Session),
    name: &str,
    arguments: Value,
) -> u16 {
    match face {
        Face::Api => app.try_op_as(token, name, arguments).await.0,
        Face::Mcp => {
            let Some(mcp) = Mcp::connect(&app.url, token).await else {
                return app
                    .client
                    .post(format!("{}/mcp", app.url))
                    .bearer_auth(token)
                    .send()
                    .await
                    .unwrap()
                    .status()
                    .as_u16();
            };
            let result = mcp.call(name, arguments).await;
            if result.is_error == Some(true) { text(&result)[..3].parse().unwrap() } else { 200 }
        }
        Face::Console => {
            let typed = |value: &Value| value.get(0).unwrap_or(value).to_string().replace('"', "");
            let fields: Vec<_> = arguments
                .as_object()
                .unwrap()
                .iter()
                .map(|(name, value)| (name, typed(value)))
                .collect();
            let request = app
                .client
                .post(format!("{}/do/{name}", app.url))
                .header("hx-request", "true")
                .form(&fields);
            session.clone().send(request).await.status
        }
    }
}

async fn operations(app: &App) -> Vec<String> {
    let document: Value = app
        .client
        .get(format!("{}/api/v1/openapi.json", app.url))
        .send()
        .await
        .unwrap()
        .json()
        .await
        .unwrap();
    let described: Vec<String> = document["paths"]
        .as_object()
        .unwrap()
        .keys()
        .map(|path| path.replace("/api/v1/", ""))
        .collect();
    let tools = Mcp::connect(&app.url, &app.token).await.unwrap().0.list_all_tools().await.unwrap();
    assert_eq!(
        tools.iter().map(|tool| tool.name.replace("proxium_", "")).collect::<Vec<_>>(),
        described
    );
    described
}

async fn latest_audit(app: &App) -> Value {
    app.op("list_audit", json!({"limit": 1})).await["entries"][0].take()
}

#[tokio::test]
async fn every_operation_gives_each_caller_the_same_answer_through_every_face() {
    use Needs::*;
    let (app, other) = (App::new().await, App::new().await);
    app.agent(Api::Chat).send().await.unwrap();
    let [member, viewer, admin, owner] = [
        app.member("member").await,
        app.member("viewer").await,
        app.member("admin").await,
        app.member("owner").await,
    ];
    let limited = async |limit: Value| {
        app.try_op_as(&owner.token, "create_token", merged(json!({"name": "t"}), limit)).await.1["token"]
            .as_str()
            .unwrap()
            .to_owned()
    };
    let (read_only, one_project) = (
        limited(json!({"read_only": true})).await,
        limited(json!({"only_project": "default"})).await,
    );
    let (stranger, nobody) = (other.owner_session().await, Session::signed_out(&app.url));
    let project = json!({"project": app.op("list_projects", json!({})).await["projects"][0]["id"]});

    let of_one_project = app.member("admin").await;
    app.op(
        "set_member_role",
        json!({"id": of_one_project.id, "role": "admin", "projects": ["default"]}),
    )
    .await;
    let all = [
        ReadingOwn,
        ReadingOwnTokens,
        OwnAccount,
        OwnKey,
        Reading,
        ReadingOrganisation,
        Changing,
        ReadingAudit,
        Administering,
        Owning,
    ];
    let callers: [Caller<'_>; 10] = [
        (&owner, &owner.token, Some(&owner.session), &all, 0),
        (&admin, &admin.token, Some(&admin.session), &all[..9], 403),
        (&of_one_project, &of_one_project.token, Some(&of_one_project.session), &all[..7], 403),
        (&viewer, &viewer.token, Some(&viewer.session), &all[..6], 403),
        (&member, &member.token, Some(&member.session), &all[..4], 403),
        (
            &owner,
            &read_only,
            None,
            &[ReadingOwn, ReadingOwnTokens, Reading, ReadingOrganisation, ReadingAudit],
            403,
        ),
        (&owner, &one_project, None, &[ReadingOwn, Reading, OwnKey, Changing], 403),
        (&owner, &other.token, Some(&stranger), &[], 404),
        (&owner, "", Some(&nobody), &[], 401),
        (&owner, &app.key, None, &[], 401),
    ];
    for name in operations(&app).await {
        for (place, (person, token, session, may, otherwise)) in callers.iter().enumerate() {
            for face in [Face::Api, Face::Mcp].into_iter().chain(session.map(|_| Face::Console)) {
                let (needs, arguments) = case(&app, &name, person).await;
                let before = latest_audit(&app).await;
                // An invitation names no project, so another tenant's is a valid one to that tenant.
                let is_invitation = name == "invite_member";
                if is_invitation && *otherwise == 404 {
                    continue;
                }
                let got = status(
                    &app,
                    face,
                    (token, session.unwrap_or(&nobody)),
                    &name,
                    if is_invitation { arguments } else { merged(project.clone(), arguments) },
                )
                .await;
                assert_eq!(
                    got,
                    if may.contains(&needs) { 200 } else { *otherwise },
                    "{name} by caller {place} through {face:?}"
                );

                let after = latest_audit(&app).await;
                if got == 200
                    && matches!(needs, OwnAccount | OwnKey | Changing | Administering | Owning)
                {
                    assert_has!(after, {"operation": name, "face": format!("{face:?}").to_lowercase()});
                    assert!(
                        after != before
                            && after["actor"].as_str().unwrap().starts_with(&person.email)
                    );
                } else {
                    assert_eq!(after, before);
                }
            }
        }
        // In a project of their own, another tenant's ids are still unknown.
        let (_, arguments) = case(&app, &name, &owner).await;
        if arguments.get("id").is_some() {
            assert_eq!(other.try_op(&name, arguments).await.0, 404, "{name}");
        }
    }
}

#[tokio::test]
async fn every_page_needs_a_session_and_shows_only_its_own_tenant() {
    let (app, other) = (App::new().await, App::new().await);
    app.agent(Api::Chat).send().await.unwrap();
    let project = app.op("list_projects", json!({})).await["projects"][0]["id"].take();
    let query = format!(
        "?project={}&id={}",
        project.as_str().unwrap(),
        app.last_request().await["conversation"].as_str().unwrap()
    );
    let members = [
        app.member("owner").await.session,
        app.member("admin").await.session,
        app.member("viewer").await.session,
        app.member("member").await.session,
    ];
    let token_as_cookie = Session {
        cookie: format!("proxium_session={}", app.token),
        ..Session::signed_out(&app.url)
    };
    let sessions = [
        &members[..],
        &[other.owner_session().await, Session::signed_out(&app.url), token_as_cookie],
    ]
    .concat();

    let mut routes = proxium_control::console_routes();
    routes.sort_by_key(|(_, path)| *path == "/sign-out");
    for (method, path) in routes {
        let expected = match (method.as_str(), path) {
            ("GET", "/sign-in" | "/sign-up" | "/static/{file}") => [200; 7],
            ("POST", "/sign-in" | "/sign-up") => [400; 7],
            (_, "/sign-in/{link}" | "/password/{link}") => [404; 7],
            (_, "/sso" | "/sso/{organisation}" | "/sso/{organisation}/callback") => [404; 7],
            // These two are for whichever organisations the browser is signed in to.
            (_, "/device") => [200, 200, 200, 200, 200, 303, 303],
            (_, "/oauth/authorize") => [400, 400, 400, 400, 400, 303, 303],
            ("GET", "/audit" | "/settings") => [200, 200, 403, 403, 404, 303, 303],
            ("GET", "/") => [200, 200, 200, 303, 404, 303, 303],
            ("GET", "/me" | "/connect" | "/keys" | "/spend" | "/spend.csv" | "/budgets") => {
                [200, 200, 200, 200, 404, 303, 303]
            }
            ("GET", _) => [200, 200, 200, 403, 404, 303, 303],
            ("POST", "/do/{operation}") => [200, 200, 403, 403, 404, 303, 303],
            ("POST", "/password") => [303, 303, 303, 303, 404, 303, 303],
            ("POST", "/sign-out") => [303; 7],
            new => panic!("say here who may use {new:?}"),
        };
        let url = format!("{}{path}{query}", app.url)
            .replace("{file}", "console.css")
            .replace("{link}", "guess")
            .replace("{organisation}", &app.organisation)
            .replace("{operation}", "create_key");
        for (session, expected) in sessions.iter().zip(expected) {
            let request = || {
                app.client
                    .request(method.clone(), &url)
                    .form(&json!({"name": "k", "project": project}))
            };
            if method == "POST" {
                assert_eq!(
                    session
                        .clone()
                        .send(request().header("origin", "https://elsewhere.example"))
                        .await
                        .status,
                    403,
                    "{path}"
                );
            }
            let page = session.clone().send(request()).await;
            assert_eq!(page.status, expected, "{method} {path}");
            assert!(
                page.headers["content-security-policy"]
                    .to_str()
                    .unwrap()
                    .starts_with("default-src 'none'; script-src 'self';")
            );
        }
    }
    for mut session in members {
        assert!(!session.is_signed_in().await, "signing out ends the session on the server too");
    }
}

#[tokio::test]
async fn a_token_for_one_project_sees_no_other() {
    let app = App::new().await;
    app.op("create_project", json!({"name": "second"})).await;
    let token =
        app.op("create_token", json!({"name": "t", "only_project": "Second"})).await["token"]
            .take();
    let call = async |name: &str, arguments: Value| {
        app.try_op_as(token.as_str().unwrap(), name, arguments).await
    };
    assert_has!(call("read_plan_reuse", json!({})).await.1, {"project": "second"});
    assert_has!(call("read_overview", json!({})).await.1["projects"], [{"project": "second"}]);
    assert_eq!(call("read_plan_reuse", json!({"project": "default"})).await.0, 404);
}

#[tokio::test]
async fn nobody_gives_or_acts_on_a_role_above_their_own_and_an_owner_remains() {
    let app = App::new().await;
    let (viewer, admin) = (app.member("viewer").await, app.member("admin").await);
    let owner = app.op("list_members", json!({})).await["members"][0]["id"].take();
    let owners_token = app.op("list_tokens", json!({})).await["tokens"][0]["id"].take();
    for (who, name, arguments) in [
        (&admin, "invite_member", json!({"email": "new@example.com", "role": "owner"})),
        (&admin, "set_member_role", json!({"id": admin.id, "role": "owner"})),
        (&admin, "set_member_role", json!({"id": owner, "role": "viewer"})),
        (&admin, "remove_member", json!({"id": owner})),
        (&admin, "create_reset_link", json!({"id": owner})),
        (&admin, "revoke_token", json!({"id": owners_token})),
        (&viewer, "create_reset_link", json!({"id": admin.id})),
    ] {
        assert_eq!(app.try_op_as(&who.token, name, arguments).await.0, 403, "{name}");
    }
    assert_has!(app.try_op_as(&viewer.token, "list_tokens", json!({})).await.1["tokens"], [{"member_id": viewer.id}]);
    app.op("invite_member", json!({"email": "never-came@example.com", "role": "owner"})).await;
    for (name, arguments) in [
        ("remove_member", json!({"id": owner})),
        ("set_member_role", json!({"id": owner, "role": "admin"})),
    ] {
        assert!(
            app.try_op(name, arguments).await.1["error"]["message"]
                .as_str()
                .unwrap()
                .contains("last owner")
        );
    }
}
