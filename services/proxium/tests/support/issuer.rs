//! An OpenID provider whose tokens the test writes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use proxium_simulator::{Provider, Raw};
use serde_json::{Value, json};

use super::{App, Page, Session, merged, new_rsa_key, root_of};

pub(crate) struct Issuer {
    pub(crate) server: Provider,
    pub(crate) key: EncodingKey,
    pub(crate) answers: Arc<Mutex<Answers>>,
}

#[derive(Default)]
pub(crate) struct Answers {
    id_token: String,
    pub(crate) gives_no_refresh_token: bool,
    /// The status and the error with which the token endpoint refuses.
    pub(crate) refusal: Option<(u16, &'static str)>,
}

/// A browser that is on its way to the issuer, with what it asks for there.
#[derive(Clone)]
pub(crate) struct Attempt {
    pub(crate) session: Session,
    pub(crate) asked: HashMap<String, String>,
}

pub(crate) fn new_signing_key() -> EncodingKey {
    EncodingKey::from_rsa_pem(new_rsa_key().as_bytes()).unwrap()
}

impl Issuer {
    pub(crate) async fn of(app: &App, settings: Value) -> Self {
        let key = new_signing_key();
        let keys = json!({"keys": [Jwk::from_encoding_key(&key, Algorithm::RS256).unwrap()]});
        let answers = Arc::<Mutex<Answers>>::default();
        let shared = answers.clone();
        let server = Provider::recording(move |seen| {
            let own = match seen.headers["host"].to_str().unwrap() {
                google @ "accounts.google.com" => format!("https://{google}"),
                host => format!("http://{host}"),
            };
            let answers = shared.lock().unwrap();
            let answer = match (seen.uri.path(), answers.refusal) {
                ("/keys", _) => keys.clone(),
                ("/user", _) => {
                    json!({"sub": "thin", "email": "thin@example.com", "email_verified": true})
                }
                ("/token", Some((status, error))) => {
                    return Raw::json(
                        status,
                        json!({"error": error, "error_description": "its own reason"}),
                    )
                    .into();
                }
                ("/token", None) => {
                    let refresh_token =
                        (!answers.gives_no_refresh_token).then_some("refresh-secret");
                    json!({"id_token": answers.id_token, "refresh_token": refresh_token})
                }
                _ => json!({
                    "issuer": own, "authorization_endpoint": own, "token_endpoint": format!("{own}/token"),
                    "jwks_uri": format!("{own}/keys"), "userinfo_endpoint": format!("{own}/user"),
                    "scopes_supported": ["groups", "offline_access"],
                }),
            };
            Raw::json(200, answer).into()
        });
        let server = server.await.unwrap();
        let usual = json!({"issuer": root_of(&server), "client_id": "proxium", "client_secret": "sso-secret", "domains": ["example.com"]});
        app.op("set_sso", merged(usual, settings)).await;
        Self { server, key, answers }
    }

    /// Has a token ready for this attempt.
    pub(crate) fn vouch(
        &self,
        attempt: &Attempt,
        claims: Value,
        (algorithm, key): (Algorithm, &EncodingKey),
    ) {
        let valid = json!({
            "iss": root_of(&self.server), "aud": "proxium", "nonce": attempt.asked["nonce"], "exp": 4_000_000_000_u64,
            "sub": "1", "email": "Dev@Example.com", "email_verified": true,
        });
        let token = jsonwebtoken::encode(&Header::new(algorithm), &merged(valid, claims), key);
        self.answers.lock().unwrap().id_token = token.unwrap();
    }

    pub(crate) async fn begin(&self, app: &App, claims: Value) -> Attempt {
        let attempt = Attempt::at(app).await;
        self.vouch(&attempt, claims, (Algorithm::RS256, &self.key));
        attempt
    }

    pub(crate) async fn sign_in(&self, app: &App, claims: Value) -> u16 {
        self.begin(app, claims).await.come_back(app).await.status
    }

    pub(crate) async fn session(&self, app: &App, claims: Value) -> Session {
        let page = self.begin(app, claims).await.come_back(app).await;
        assert_eq!(page.status, 303, "{}", page.text);
        let cookies = page.headers.get_all("set-cookie").iter();
        let cookies = cookies.map(|cookie| cookie.to_str().unwrap().split(';').next().unwrap());
        Session { url: app.url.clone(), cookie: cookies.collect::<Vec<_>>().join("; ") }
    }
}

impl Attempt {
    pub(crate) async fn at(app: &App) -> Self {
        let mut session = Session::signed_out(&app.url);
        let page = session.get(&format!("/sso/{}", app.organisation)).await;
        let address =
            url::Url::parse(&page.headers["refresh"].to_str().unwrap()["0; url=".len()..]).unwrap();
        Self { session, asked: address.query_pairs().into_owned().collect() }
    }

    pub(crate) async fn come_back(self, app: &App) -> Page {
        self.come_back_with(app, "code=c").await
    }

    pub(crate) async fn come_back_with(mut self, app: &App, query: &str) -> Page {
        let path =
            format!("/sso/{}/callback?{query}&state={}", app.organisation, self.asked["state"]);
        self.session.get(&path).await
    }
}
