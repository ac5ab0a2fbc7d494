//! Single sign-on against an issuer whose tokens the test writes. The tests with the real agents use a certified one.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use proxium_simulator::{Provider, Raw};
use serde_json::{Value, json};

use crate::support::*;

struct Issuer {
    server: Provider,
    key: EncodingKey,
    next_token: Arc<Mutex<String>>,
}

fn new_key() -> EncodingKey {
    EncodingKey::from_rsa_pem(new_rsa_key().as_bytes()).unwrap()
}

impl Issuer {
    async fn of(app: &App, settings: Value) -> Self {
        let key = new_key();
        let keys = json!({"keys": [Jwk::from_encoding_key(&key, Algorithm::RS256).unwrap()]});
        let next_token = Arc::<Mutex<String>>::default();
        let token = next_token.clone();
        let server = Provider::recording(move |seen| {
            let own = match seen.headers["host"].to_str().unwrap() {
                google @ "accounts.google.com" => format!("https://{google}"),
                host => format!("http://{host}"),
            };
            let answer = match seen.uri.path() {
                "/keys" => keys.clone(),
                "/user" => {
                    json!({"sub": "thin", "email": "thin@example.com", "email_verified": true})
                }
                "/token" => json!({"id_token": *token.lock().unwrap()}),
                _ => {
                    json!({"issuer": own, "authorization_endpoint": own, "token_endpoint": format!("{own}/token"), "jwks_uri": format!("{own}/keys"),
                        "userinfo_endpoint": format!("{own}/user")})
                }
            };
            Raw::json(200, answer).into()
        });
        let server = server.await.unwrap();
        app.op(
            "set_sso",
            merged(
                json!({"issuer": root_of(&server), "client_id": "proxium", "client_secret": "sso-secret", "domains": ["example.com"]}),
                settings,
            ),
        )
        .await;
        Self { server, key, next_token }
    }

    /// Starts a sign-in to `app`, and has a token ready for it. Returns the browser and its state.
    async fn begin(
        &self,
        app: &App,
        claims: Value,
        (algorithm, key): (Algorithm, &EncodingKey),
    ) -> (Session, String) {
        let mut session = Session::signed_out(&app.url);
        let page = session.get(&format!("/sso/{}", app.organisation)).await;
        let address =
            url::Url::parse(&page.headers["refresh"].to_str().unwrap()["0; url=".len()..]).unwrap();
        let asked: HashMap<_, _> = address.query_pairs().collect();
        let valid = json!({
            "iss": root_of(&self.server), "aud": "proxium", "nonce": asked["nonce"], "exp": 4_000_000_000_u64,
            "sub": "1", "email": "Dev@Example.com", "email_verified": true,
        });
        *self.next_token.lock().unwrap() =
            jsonwebtoken::encode(&Header::new(algorithm), &merged(valid, claims), key).unwrap();
        (session, asked["state"].to_string())
    }

    async fn sign_in(&self, app: &App, claims: Value) -> u16 {
        come_back(app, self.begin(app, claims, (Algorithm::RS256, &self.key)).await).await
    }
}

async fn come_back(app: &App, (mut session, state): (Session, String)) -> u16 {
    session.get(&format!("/sso/{}/callback?code=c&state={state}", app.organisation)).await.status
}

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
        (Algorithm::RS256, &new_key()),
        (Algorithm::HS256, &EncodingKey::from_secret(&[7; 32]).unwrap()),
    ] {
        assert_eq!(come_back(&app, issuer.begin(&app, json!({}), signer).await).await, 403);
    }
    let (session, state) = issuer.begin(&app, json!({}), (Algorithm::RS256, &issuer.key)).await;
    assert_eq!(come_back(&app, (session, "other".to_owned())).await, 403);
    assert_eq!(
        come_back(&app, (Session::signed_out(&app.url), state)).await,
        403,
        "another browser"
    );
    assert_has!(members(&app).await, [{"role": "owner"}]);

    assert_eq!(issuer.sign_in(&app, json!({})).await, 303);
    assert_has!(members(&app).await, [{"role": "owner"}, {"email": "dev@example.com", "role": "viewer", "has_sso": true}]);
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
    let (mut session, state) =
        issuer.begin(&own, json!({"email": victim.email}), (Algorithm::RS256, &issuer.key)).await;
    assert_eq!(come_back(&other, (session.clone(), state.clone())).await, 403);

    let page =
        session.get(&format!("/sso/{}/callback?code=c&state={state}", own.organisation)).await;
    let cookies = page
        .headers
        .get_all("set-cookie")
        .iter()
        .map(|cookie| cookie.to_str().unwrap().split(';').next().unwrap());
    session.cookie = cookies.collect::<Vec<_>>().join("; ");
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
    for (groups, role) in [(json!(["all", "platform"]), "admin"), (json!([]), "viewer")] {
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
