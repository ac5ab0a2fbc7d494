//! Made-up credentials, and the settings that make a scripted provider a cloud.

use std::sync::LazyLock;

use proxium_simulator::{Provider, Raw, Seen};
use serde_json::{Value, json};

pub(crate) const GOOGLE_TOKEN: &str = "ya29.made-up";

pub(crate) fn new_rsa_key() -> String {
    rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem()
}

/// Its address, with no path.
pub(crate) fn root_of(provider: &Provider) -> String {
    provider.base_url().replace("/v1", "")
}

/// Its token endpoint is the provider's `/token`.
pub(crate) fn service_account(provider: &Provider) -> Value {
    static KEY: LazyLock<String> = LazyLock::new(new_rsa_key);
    json!({
        "type": "service_account", "project_id": "acme", "private_key_id": "k1", "private_key": *KEY,
        "client_email": "proxium@acme.example", "token_uri": format!("{}/token", root_of(provider)),
    })
}

/// What Google's token endpoint answers, if that is what was called.
pub(crate) fn granted_token(seen: &Seen) -> Option<Raw> {
    let token = json!({"access_token": GOOGLE_TOKEN, "expires_in": 3600, "token_type": "Bearer"});
    (seen.uri.path() == "/token").then(|| Raw::json(200, token))
}

/// The arguments of `set_provider`.
pub(crate) fn cloud(kind: &str, provider: &Provider) -> Value {
    let anthropic = format!("{}/anthropic/v1", root_of(provider));
    match kind {
        "bedrock" => json!({
            "profile": "bedrock", "base_url": anthropic, "formats": ["messages"], "region": "us-east-1", "aws_service": "bedrock-mantle",
            "aws_access_key_id": "AKIDMADEUP", "aws_secret_access_key": "aws-made-up", "aws_session_token": "session-made-up",
        }),
        "bedrock-key" => {
            json!({"profile": "bedrock", "base_url": anthropic, "formats": ["messages"], "api_key": "cloud-key"})
        }
        "vertex" => {
            json!({"profile": "vertex", "formats": ["messages"], "region": "us-east5", "service_account": service_account(provider)})
        }
        "foundry" => {
            json!({"profile": "azure", "base_url": anthropic, "formats": ["messages"], "api_key": "cloud-key"})
        }
        "azure" => json!({
            "profile": "azure", "base_url": format!("{}/openai/v1", root_of(provider)), "formats": ["chat", "responses"], "api_key": "cloud-key",
        }),
        other => panic!("{other} is no cloud"),
    }
}
