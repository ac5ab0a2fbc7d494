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

#[tokio::test]
async fn a_sign_in_link_works_once() {
    let app = App::new().await;
    for status in [303, 404] {
        assert_eq!(Session::signed_out(&app.url).get(&app.login_url).await.status, status);
    }
}

#[tokio::test]
async fn someone_elses_guesses_do_not_lock_the_owner_out() {
    let app = App::new().await;
    let member = app.member("viewer").await;
    let attempt = async |address: &str, cookie: &str, password: &str| {
        let mut session = Session { cookie: cookie.to_owned(), ..Session::signed_out(&app.url) };
        let form = [("email", member.email.as_str()), ("password", password)];
        let request = client().post(format!("{}/sign-in", app.url)).form(&form);
        session.send(request.header("x-forwarded-for", address)).await
    };
    for _ in 0..10 {
        assert_eq!(attempt("192.0.2.1", "", "a guess").await.status, 400);
    }
    assert_eq!(attempt("192.0.2.1", "", PASSWORD).await.status, 429);
    let signed_in = attempt("192.0.2.2", "", PASSWORD).await;
    assert_eq!(signed_in.status, 303);

    for number in 0..90 {
        assert_eq!(attempt(&format!("198.51.100.{number}"), "", "a guess").await.status, 400);
    }
    assert_eq!(
        attempt("192.0.2.3", "", PASSWORD).await.status,
        429,
        "more addresses buy no more guesses"
    );
    let cookies =
        signed_in.headers.get_all("set-cookie").iter().map(|cookie| cookie.to_str().unwrap());
    let known = cookies.into_iter().find(|cookie| cookie.starts_with("proxium_browser")).unwrap();
    assert_eq!(attempt("192.0.2.1", known.split(';').next().unwrap(), PASSWORD).await.status, 303);
}

#[tokio::test]
async fn tokens_and_links_end_with_the_token_that_made_them() {
    let app = App::new().await;
    let mut viewer = app.member("viewer").await;
    let make = async |token: &str, operation: &str, arguments| {
        let (status, made) = app.try_op_as(token, operation, arguments).await;
        assert_eq!(status, 200, "{made}");
        made
    };
    let first = make(&viewer.token, "list_tokens", json!({})).await["tokens"][0].take();
    let long = json!({"name": "long", "expires_in_days": 3650});
    let second = make(&viewer.token, "create_token", long.clone()).await;
    let third = make(second["token"].as_str().unwrap(), "create_token", long).await;
    let link =
        make(third["token"].as_str().unwrap(), "create_reset_link", json!({"id": viewer.id})).await;
    assert_eq!(third["expires_at"], first["expires_at"]);
    let of_session = viewer.session.create("create_token", &[("name", "other")]).await;

    app.op("revoke_token", json!({"id": first["id"]})).await;
    for ended in [second, third] {
        assert_eq!(
            app.try_op_as(ended["token"].as_str().unwrap(), "list_keys", json!({})).await.0,
            401
        );
    }
    assert_eq!(Session::signed_out(&app.url).get(link["link"].as_str().unwrap()).await.status, 404);
    viewer.session.post("/sign-out", &[]).await;
    make(&of_session, "list_keys", json!({})).await;
}
