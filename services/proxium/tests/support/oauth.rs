//! An agent's sign-in, without the agent.

use serde_json::{Value, json};

use super::{App, Session, merged};

pub(crate) const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

/// A field that must be a text.
pub(crate) fn text_of<'a>(value: &'a Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_else(|| panic!("no {field} in {value}"))
}

/// The example of RFC 7636.
pub(crate) const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
pub(crate) const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
pub(crate) const REDIRECT: &str = "http://127.0.0.1:5555/callback";

pub(crate) fn authorize_path(client: &str, changes: Value) -> String {
    let usual = json!({
        "client_id": client, "redirect_uri": REDIRECT, "response_type": "code", "state": "s",
        "code_challenge": CHALLENGE, "code_challenge_method": "S256",
    });
    let fields = merged(usual, changes);
    let pairs =
        fields.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap()));
    format!(
        "/oauth/authorize?{}",
        url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
    )
}

impl App {
    pub(crate) async fn register_client(&self, name: &str, redirect: &str) -> Value {
        let request = self.client.post(format!("{}/oauth/register", self.url));
        let client = json!({"client_name": name, "redirect_uris": [redirect]});
        request.json(&client).send().await.unwrap().json().await.unwrap()
    }

    pub(crate) async fn oauth(&self, endpoint: &str, fields: &[(&str, &str)]) -> Value {
        let request = self.client.post(format!("{}/oauth/{endpoint}", self.url)).form(fields);
        request.send().await.unwrap().json().await.unwrap()
    }

    pub(crate) async fn poll_device(&self, device: &Value) -> Value {
        self.oauth(
            "token",
            &[("grant_type", DEVICE_GRANT), ("device_code", text_of(device, "device_code"))],
        )
        .await
    }

    /// Answers the page at this link for the first project.
    pub(crate) async fn consent(
        &self,
        session: &mut Session,
        link: &str,
        allow: &str,
    ) -> super::Page {
        session.post(link, &[("place", &self.project_id().await), ("allow", allow)]).await
    }

    /// Returns the tokens of the device flow.
    pub(crate) async fn sign_agent_in(&self, session: &mut Session) -> Value {
        let device = self.oauth("device_authorization", &[]).await;
        let page =
            self.consent(session, text_of(&device, "verification_uri_complete"), "true").await;
        assert!(page.text.contains("is signed in"), "{}", page.text);
        self.poll_device(&device).await
    }
}
