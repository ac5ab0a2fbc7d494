//! Single sign-on against an issuer whose tokens the test writes. The tests with the real agents use a certified one.

use jsonwebtoken::{Algorithm, EncodingKey};
use serde_json::{Value, json};

use crate::support::*;

async fn members(app: &App) -> Value {
    app.op("list_members", json!({})).await["members"].take()
}

#[tokio::test]
async fn a_token_with_any_fault_signs_nobody_in() {
    let app = App::new().await;
    let issuer = Issuer::of(&app, json!({"domains": ["@Example.com"]})).await;
    for fault in [
        json!({"iss": "https://other.example"}),
        json!({"aud": "other"}),
        json!({"aud": ["proxium", "other"], "azp": "other"}),
        json!({"nonce": "other"}),
        json!({"nonce": null}),
        json!({"exp": 1000}),
        json!({"email_verified": false}),
        json!({"email_verified": null}),
        json!({"email": "dev@example.com.other.example"}),
    ] {
        assert_eq!(issuer.sign_in(&app, fault.clone()).await, 403, "{fault}");
    }
    for signer in [
        (Algorithm::RS256, &new_signing_key()),
        (Algorithm::HS256, &EncodingKey::from_secret(&[7; 32]).unwrap()),
    ] {
        let attempt = Attempt::at(&app).await;
        issuer.vouch(&attempt, json!({}), signer);
        assert_eq!(attempt.come_back(&app).await.status, 403);
    }
    let attempt = issuer.begin(&app, json!({})).await;
    let other_state =
        Attempt { asked: [("state".into(), "other".into())].into(), ..attempt.clone() };
    let other_browser = Attempt { session: Session::signed_out(&app.url), ..attempt };
    for attempt in [other_state, other_browser] {
        assert_eq!(attempt.come_back(&app).await.status, 403);
    }
    assert_has!(members(&app).await, [{"role": "owner"}]);

    assert_eq!(issuer.sign_in(&app, json!({})).await, 303);
    assert_has!(members(&app).await, [{"role": "owner"}, {"email": "dev@example.com", "role": "member", "has_sso": true}]);
    assert_eq!(
        issuer.sign_in(&app, json!({"sub": "2"})).await,
        403,
        "someone else with the same address"
    );
}

#[tokio::test]
async fn one_organisations_issuer_never_opens_another() {
    let (own, other) = (App::new().await, App::new().await);
    let (issuer, _others) =
        (Issuer::of(&own, json!({})).await, Issuer::of(&other, json!({})).await);
    let victim = other.member("owner").await;
    let claims = json!({"email": victim.email});
    assert_eq!(issuer.begin(&own, claims.clone()).await.come_back(&other).await.status, 403);
    let mut session = issuer.session(&own, claims).await;
    assert!(session.is_signed_in().await);
    assert_ne!(
        session.get(&format!("/members?organisation={}", other.organisation)).await.status,
        200
    );
}

#[tokio::test]
async fn roles_follow_groups_at_each_sign_in() {
    let app = App::new().await;
    let issuer =
        Issuer::of(&app, json!({"group_roles": {"all": "viewer", "platform": "admin"}})).await;
    for (groups, role) in [(json!(["all", "platform"]), "admin"), (json!([]), "member")] {
        assert_eq!(issuer.sign_in(&app, json!({"groups": groups})).await, 303);
        let member = members(&app).await[1].take();
        assert_eq!(member["role"], role);
        app.op(
            "set_member_role",
            json!({"id": member["id"], "role": role, "projects": ["default"]}),
        )
        .await;
    }
}

#[tokio::test]
async fn an_issuer_may_vouch_for_the_address_in_its_user_info_only() {
    let app = App::new().await;
    let issuer = Issuer::of(&app, json!({})).await;
    assert_eq!(issuer.sign_in(&app, json!({"sub": "thin", "email_verified": null})).await, 303);
    assert_eq!(members(&app).await[1]["email"], "thin@example.com");
}

#[tokio::test]
async fn whoever_took_the_invitation_of_an_address_does_not_become_an_owner_with_it() {
    let app = App::new().await;
    let mut invited = app.member("viewer").await;
    let issuer = Issuer::of(&app, json!({"group_roles": {"heads": "owner"}})).await;
    assert_eq!(
        issuer.sign_in(&app, json!({"email": invited.email, "groups": ["heads"]})).await,
        303
    );
    assert_has!(members(&app).await[1], {"role": "owner", "has_password": false});
    assert!(!invited.session.is_signed_in().await);
    assert_eq!(app.try_op_as(&invited.token, "list_keys", json!({})).await.0, 401);
}

#[tokio::test]
async fn once_it_is_required_passwords_stop_and_an_owner_still_gets_in() {
    let app = App::new().await;
    let mut member = app.member("admin").await;
    let _issuer = Issuer::of(&app, json!({"required": true})).await;
    assert!(!member.session.is_signed_in().await);
    let link = app.op("create_reset_link", json!({"id": member.id})).await["link"].take();
    for path in ["/sign-in", link.as_str().unwrap()] {
        let page =
            member.session.post(path, &[("email", &member.email), ("password", PASSWORD)]).await;
        assert!(
            page.headers["location"].to_str().unwrap().starts_with("/sso/")
                && !member.session.is_signed_in().await
        );
    }
    let link = succeed(
        app.deployment()
            .command(&["org", "sign-in", &app.organisation, "--public-url", &app.url])
            .env_remove("PROXIUM_JSON"),
    );
    member.session.get(link.trim()).await;
    assert!(member.session.is_signed_in().await);
}

#[tokio::test]
async fn only_domains_or_an_explicit_choice_let_strangers_join() {
    let app = App::new().await;
    let bare = json!({"issuer": "https://id.example", "client_id": "c", "client_secret": "s"});
    let (status, refusal) = app.try_op("set_sso", bare.clone()).await;
    assert_eq!((status, &refusal["error"]["argument"]), (400, &json!("domains")));
    assert!(app.op("read_sso", json!({})).await["settings"].is_null());

    let issuer = Issuer::of(&app, json!({"domains": [], "anyone": true})).await;
    assert_eq!(issuer.sign_in(&app, json!({"email": "first@elsewhere.example"})).await, 303);
    assert_eq!(app.try_op("set_sso", bare).await.0, 400, "the choice was about the other issuer");

    let with_neither = format!(
        "UPDATE single_sign_on SET config = config - 'anyone' WHERE org_id = '{}'",
        app.organisation
    );
    psql(&app.deployment().process.get("database_url"), &with_neither);
    assert_eq!(issuer.sign_in(&app, json!({"email": "first@elsewhere.example"})).await, 303);
    assert_eq!(issuer.sign_in(&app, json!({"sub": "2"})).await, 403);
}

#[tokio::test]
async fn google_signs_in_only_accounts_that_the_domain_manages() {
    const GOOGLE: &str = "https://accounts.google.com";
    let mut app = App::new().await;
    let issuer = Issuer::of(&app, json!({"issuer": GOOGLE})).await;
    let internet = FakeInternet::before(&issuer.server).await;
    let mut command = app.deployment().command(&["control", "--allow-private-upstreams"]);
    let control = Process::start(command.envs(internet.variables()));
    app.url = control.get("url");
    app.op("invite_member", json!({"email": "dev@example.com", "role": "admin"})).await;
    for (domain, status) in
        [(json!(null), 403), (json!("other.example"), 403), (json!("example.com"), 303)]
    {
        assert_eq!(
            issuer.sign_in(&app, json!({"iss": GOOGLE, "hd": domain})).await,
            status,
            "{domain}"
        );
    }
}

#[tokio::test]
async fn an_issuer_that_calls_no_address_verified_gets_the_step_to_take() {
    let app = App::new().await;
    let issuer = Issuer::of(&app, json!({})).await;
    let of_entra = json!({"sub": "thin-too", "email": null, "email_verified": null, "preferred_username": "dev@example.com"});
    let page = issuer
        .begin(&app, json!({"sub": "thin", "email_verified": false}))
        .await
        .come_back(&app)
        .await;
    assert!(page.status == 403 && page.text.contains("trust_addresses"), "{}", page.text);
    let issuer = Issuer::of(&app, json!({"trust_addresses": true})).await;
    assert_eq!(issuer.sign_in(&app, of_entra).await, 303);
    assert_has!(members(&app).await[1], {"email": "dev@example.com"});
}

#[tokio::test]
async fn groups_give_a_role_and_a_team_as_one_text_too_and_a_pointer_to_them_changes_neither() {
    let app = App::new().await;
    let issuer =
        Issuer::of(&app, json!({"group_roles": {"platform": "admin"}, "teams": ["platform"]}))
            .await;
    for claims in [json!({"groups": "platform"}), json!({"_claim_names": {"groups": "src1"}})] {
        assert_eq!(issuer.sign_in(&app, claims).await, 303);
        assert_has!(members(&app).await[1], {"role": "admin", "team": "platform", "is_role_from_groups": true});
    }
    let demoted = app
        .op("set_member_role", json!({"id": members(&app).await[1]["id"], "role": "viewer"}))
        .await;
    assert!(demoted["warnings"].to_string().contains("comes from a group"));
}

#[tokio::test]
async fn the_issuers_reason_is_shown_and_logged_and_unused_groups_are_not_asked_for() {
    let app = App::new().await;
    let issuer = Issuer::of(&app, json!({})).await;
    let attempt = issuer.begin(&app, json!({})).await;
    assert_eq!(attempt.asked["scope"], "openid email offline_access");
    let page =
        attempt.come_back_with(&app, "error=invalid_scope&error_description=no+such+scope").await;
    assert!(page.text.contains("invalid_scope: no such scope"), "{}", page.text);

    issuer.answers.lock().unwrap().refusal = Some((401, "invalid_client"));
    let page = issuer.begin(&app, json!({})).await.come_back(&app).await;
    let log = app.deployment().process.log();
    assert!([page.text, log].iter().all(|text| text.contains("invalid_client: its own reason")));
}

#[tokio::test]
async fn no_change_to_sign_on_locks_everyone_out() {
    let app = App::new().await;
    let wrong = json!({"issuer": app.mock.provider.base_url(), "client_id": "c", "client_secret": "s", "anyone": true, "required": true});
    assert!(app.refusal("set_sso", wrong).await.contains("lock everyone out"));

    let issuer = Issuer::of(&app, json!({"group_roles": {"heads": "owner"}})).await;
    let mut owner = issuer.session(&app, json!({"groups": ["heads"]})).await;
    let token = owner.create("create_token", &[("name", "own")]).await;
    app.op("remove_member", json!({"id": members(&app).await[0]["id"]})).await;
    let (status, refusal) = app.try_op_as(&token, "delete_sso", json!({})).await;
    assert!(status == 409 && refusal.to_string().contains("no owner has a password"), "{refusal}");
}

#[tokio::test]
async fn two_tabs_sign_in_and_an_address_follows_the_issuer() {
    let app = App::new().await;
    let issuer = Issuer::of(&app, json!({})).await;
    let mut tabs = [Attempt::at(&app).await, Attempt::at(&app).await];
    let [first, second] = tabs.each_ref().map(|tab| tab.session.cookie.clone());
    assert_ne!(
        first.split('=').next(),
        second.split('=').next(),
        "one cookie would replace the other"
    );
    for (tab, email) in tabs.iter_mut().zip(["dev@example.com", "renamed@example.com"]) {
        tab.session.cookie = format!("{first}; {second}");
        issuer.vouch(tab, json!({"email": email}), (Algorithm::RS256, &issuer.key));
        assert_eq!(tab.clone().come_back(&app).await.status, 303);
        assert_has!(members(&app).await, [{"role": "owner"}, {"email": email}]);
    }
    app.op("delete_sso", json!({})).await;
    assert!(!app.owner_session().await.get("/members").await.text.contains("invitation expired"));
}
