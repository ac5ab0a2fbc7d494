//! People who leave, at the identity provider or by removal.

use serde_json::{Value, json};

use crate::support::*;

/// Someone who has signed in, with one credential of each kind.
struct Colleague {
    session: Session,
    key: String,
    token: String,
    agent: Value,
}

impl Colleague {
    async fn of(app: &App, issuer: &Issuer) -> Self {
        app.op("set_personal_keys", json!({"allowed": true})).await;
        let mut session = issuer.session(app, json!({})).await;
        Self {
            key: session.create("create_own_key", &[]).await,
            token: session.create("create_token", &[("name", "own")]).await,
            agent: app.sign_agent_in(&mut session).await,
            session,
        }
    }

    /// Waits until every credential works, or none does.
    async fn has_access(&mut self, app: &App, pod: &Process, expected: bool) {
        assert_eq!(self.session.is_signed_in().await, expected);
        assert_eq!(app.try_op_as(&self.token, "list_keys", json!({})).await.0 == 200, expected);
        for url in [app.url.clone(), pod.get("url")] {
            for secret in [&self.key, text_of(&self.agent, "access_token")] {
                let status = if expected { 200 } else { 401 };
                eventually("the pod follows", async || app.status_at(&url, secret).await == status)
                    .await;
            }
        }
    }
}

#[tokio::test]
async fn only_invalid_grant_suspends_and_a_fresh_sign_in_lifts_it() {
    let app = App::alone().await;
    let (issuer, receiver, pod) =
        (Issuer::of(&app, json!({})).await, Receiver::of(&app).await, app.deployment().pod());
    let mut colleague = Colleague::of(&app, &issuer).await;
    for refusal in [None, Some((401, "invalid_client")), Some((503, "invalid_grant"))] {
        issuer.answers.lock().unwrap().refusal = refusal;
        app.run_job("leavers").await;
        colleague.has_access(&app, &pod, true).await;
    }
    let alerts = receiver.texts(&app, 1).await;
    assert!(alerts.len() == 1 && alerts[0].contains("invalid_client"), "{alerts:?}");
    assert!(
        !app.sql("SELECT encode(sso_refresh, 'escape') FROM members").contains("refresh-secret")
    );

    issuer.answers.lock().unwrap().refusal = Some((400, "invalid_grant"));
    app.run_job("leavers").await;
    colleague.has_access(&app, &pod, false).await;
    let refresh = [
        ("grant_type", "refresh_token"),
        ("refresh_token", text_of(&colleague.agent, "refresh_token")),
    ];
    assert_has!(app.oauth("token", &refresh).await, {"error": "invalid_grant"});
    assert_has!(app.op("list_audit", json!({"limit": 1})).await["entries"], [{"operation": "suspend_member"}]);
    assert_eq!(app.status_with(&app.key).await, 200, "a key that is nobody's goes on");

    issuer.answers.lock().unwrap().refusal = None;
    colleague.session = issuer.session(&app, json!({})).await;
    colleague.has_access(&app, &pod, true).await;
    assert_eq!(app.sql("SELECT schedule FROM jobs WHERE name = 'leavers'"), "*/30 * * * *");
}

#[tokio::test]
async fn with_no_refresh_token_a_person_signs_in_each_week() {
    let app = App::alone().await;
    let (issuer, pod) = (Issuer::of(&app, json!({})).await, app.deployment().pod());
    issuer.answers.lock().unwrap().gives_no_refresh_token = true;
    let mut colleague = Colleague::of(&app, &issuer).await;
    for (days, has_access) in [(6, true), (7, false)] {
        app.sql(&format!("UPDATE members SET sso_checked_at = now() - interval '{days} days' WHERE sso_checked_at IS NOT NULL"));
        app.run_job("leavers").await;
        colleague.has_access(&app, &pod, has_access).await;
    }
}

#[tokio::test]
async fn a_removal_holds_until_an_invitation_and_the_spend_is_still_theirs() {
    let app = App::new().await;
    let (_model, issuer) = (app.dear_model().await, Issuer::of(&app, json!({})).await);
    app.op("set_budget", json!({"scope": "person", "person": "*", "usd": 1})).await;
    let colleague = Colleague::of(&app, &issuer).await;
    assert_eq!(
        [app.status_with(&colleague.key).await, app.status_with(&colleague.key).await],
        [200, 429]
    );

    let id = app.op("list_members", json!({})).await["members"][1]["id"].take();
    app.op("remove_member", json!({"id": id})).await;
    assert_eq!(app.status_with(text_of(&colleague.agent, "access_token")).await, 401);
    for claims in [json!({}), json!({"email": "renamed@example.com"}), json!({"sub": "2"})] {
        assert_eq!(issuer.sign_in(&app, claims).await, 403);
    }
    app.op("invite_member", json!({"email": "dev@example.com", "role": "member"})).await;
    assert_eq!(app.status_with(&Colleague::of(&app, &issuer).await.key).await, 429);
}

async fn suspend_everyone(app: &App, issuer: &Issuer) {
    issuer.answers.lock().unwrap().refusal = Some((400, "invalid_grant"));
    app.run_job("leavers").await;
    issuer.answers.lock().unwrap().refusal = None;
}

#[tokio::test]
async fn errors_about_some_members_do_not_keep_the_others_from_being_checked() {
    let app = App::alone().await;
    let issuer = Issuer::of(&app, json!({})).await;
    for person in 0..5 {
        let claims = json!({"sub": person.to_string(), "email": format!("{person}@example.com")});
        issuer.session(&app, claims).await;
    }
    let asked = || issuer.server.seen().iter().filter(|seen| seen.uri.path() == "/token").count();
    let before = asked();
    issuer.answers.lock().unwrap().refusal = Some((400, "interaction_required"));
    app.run_job("leavers").await;
    assert_eq!(asked() - before, 5);
}

#[tokio::test]
async fn after_a_change_of_issuer_a_person_has_a_week_to_sign_in_at_the_new_one() {
    let app = App::alone().await;
    let pod = app.deployment().pod();
    let mut colleague = Colleague::of(&app, &Issuer::of(&app, json!({})).await).await;
    let _new_issuer = Issuer::of(&app, json!({})).await;
    for (days, has_access) in [(0, true), (7, false)] {
        app.sql(&format!(
            "UPDATE members SET sso_checked_at = sso_checked_at - interval '{days} days'"
        ));
        app.run_job("leavers").await;
        colleague.has_access(&app, &pod, has_access).await;
    }
}

#[tokio::test]
async fn a_suspended_owner_has_no_invitations_left_and_is_not_the_owner_who_remains() {
    let app = App::alone().await;
    let issuer = Issuer::of(&app, json!({"group_roles": {"founders": "owner"}})).await;
    let mut session = issuer.session(&app, json!({"groups": ["founders"]})).await;
    let token = session.create("create_token", &[("name", "own")]).await;
    let invitation = json!({"email": "private@example.org", "role": "admin"});
    app.try_op_as(&token, "invite_member", invitation).await;
    let members = async || app.op("list_members", json!({})).await["members"].take();
    assert_has!(members().await[2], {"has_password_link": true});

    suspend_everyone(&app, &issuer).await;
    let members = members().await;
    assert_has!(members[2], {"has_password_link": false});
    let stepping_down = json!({"id": members[0]["id"], "role": "admin"});
    let (_, refusal) = app.try_op_as(&app.token, "set_member_role", stepping_down).await;
    assert!(refusal.to_string().contains("last owner"), "{refusal}");
}

#[tokio::test]
async fn the_operators_link_gives_a_suspended_owner_nothing_back() {
    let app = App::alone().await;
    let pod = app.deployment().pod();
    let issuer = Issuer::of(&app, json!({})).await;
    let mut colleague = Colleague::of(&app, &issuer).await;
    app.sql("UPDATE members SET role = CASE WHEN email IS NULL THEN 'admin' ELSE 'owner' END");
    suspend_everyone(&app, &issuer).await;

    assert!(app.second_owner_session().await.is_signed_in().await);
    colleague.has_access(&app, &pod, false).await;
    assert_has!(app.op("list_audit", json!({"limit": 1})).await["entries"], [{"operation": "lift_suspension"}]);
}
