//! Passwords, links and sign-up.

use serde_json::json;

use crate::support::*;

async fn sign_in(app: &App, email: &str, password: &str) -> Page {
    Session::signed_out(&app.url)
        .post("/sign-in", &[("email", email), ("password", password)])
        .await
}

#[tokio::test]
async fn an_invitation_works_once_and_is_not_used_up_by_a_look_or_a_mistake() {
    let app = App::new().await;
    let link = app
        .op("invite_member", json!({"email": " Invited@Example.com ", "role": "Viewer"}))
        .await["link"]
        .take();
    let (link, mut session) = (link.as_str().unwrap(), Session::signed_out(&app.url));
    assert!(session.get(link).await.text.contains("invited@example.com"));
    assert!(
        session
            .post(link, &[("password", "short")])
            .await
            .text
            .contains("Password must have 10 to 256 characters.")
    );
    let accepted =
        session.post(link, &[("password", PASSWORD), ("email", "someone-else@example.com")]).await;
    assert!(
        accepted.headers["set-cookie"].to_str().unwrap().contains("HttpOnly; SameSite=Lax")
            && session.is_signed_in().await
    );
    assert_eq!(session.post(link, &[("password", "another password")]).await.status, 404);
    assert_eq!(sign_in(&app, " INVITED@example.com", PASSWORD).await.status, 303);
}

#[tokio::test]
async fn a_reset_link_replaces_the_password_and_ends_old_sessions() {
    let app = App::new().await;
    let mut member = app.member("viewer").await;
    let [replaced, link] = [
        app.op("create_reset_link", json!({"id": member.id})).await,
        app.op("create_reset_link", json!({"id": member.id})).await,
    ];
    for (link, status) in [(&replaced, 404), (&link, 303), (&link, 404)] {
        assert_eq!(
            Session::signed_out(&app.url)
                .post(link["link"].as_str().unwrap(), &[("password", "the new password")])
                .await
                .status,
            status
        );
    }
    assert!(!member.session.is_signed_in().await);
    assert_eq!(
        (
            sign_in(&app, &member.email, PASSWORD).await.status,
            sign_in(&app, &member.email, "the new password").await.status
        ),
        (400, 303)
    );
}

#[tokio::test]
async fn a_wrong_password_keeps_the_address_and_ten_of_them_are_throttled() {
    let app = App::new().await;
    let member = app.member("viewer").await;
    for _ in 0..10 {
        let page = sign_in(&app, &member.email, "not the password").await;
        assert!(
            page.status == 400
                && page.text.contains(&member.email)
                && page.text.contains("aria-invalid=\"true\"")
        );
    }
    assert_eq!(sign_in(&app, &member.email, PASSWORD).await.status, 429);
}

#[tokio::test]
async fn sign_up_is_closed_unless_allowed_and_one_address_can_be_in_two_organisations() {
    let app = App::new().await;
    let closed = Process::start(&mut app.deployment().command(&["control"]));
    let member = app.member("viewer").await;
    let fields =
        [("organisation", "Second"), ("email", member.email.as_str()), ("password", PASSWORD)];
    assert_eq!(Session::signed_out(&closed.get("url")).post("/sign-up", &fields).await.status, 404);
    assert_eq!(Session::signed_out(&app.url).post("/sign-up", &fields).await.status, 303);

    assert_eq!(sign_in(&app, &member.email, PASSWORD).await.status, 303);
    let mut session = Session::signed_out(&app.url);
    session.post("/sign-in", &fields).await;
    assert!(session.get("/members").await.text.contains("Second · owner"));
}

#[tokio::test]
async fn an_operator_can_let_an_owner_back_in() {
    let app = App::new().await;
    let link = succeed(&mut app.deployment().command(&[
        "org",
        "sign-in",
        &app.organisation,
        "--public-url",
        &app.url,
    ]));
    let mut session = Session::signed_out(&app.url);
    assert_eq!(
        (session.get(&app.login_url).await.status, session.get(link.trim()).await.status),
        (404, 303)
    );
    assert!(session.is_signed_in().await);
}
