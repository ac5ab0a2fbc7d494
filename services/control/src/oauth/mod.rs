//! The OAuth server, with which agents sign in as a person.
//!
//! | Flow | For | Its access tokens are good at |
//! |---|---|---|
//! | Device (RFC 8628) | Claude Code's `/login`, and `proxium login` | The gateway |
//! | Code with PKCE | MCP clients | `/mcp` |
//!
//! Consent, which is in the console, makes a gateway key or an admin token whose secret nobody gets. Access tokens
//! stand for that, so revoking it ends them. Clients, codes and refresh tokens are signed, and not stored.

pub(crate) mod client;
pub(crate) mod device;
pub(crate) mod grant;
mod tokens;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde_json::{Value, json};

use crate::auth::bearer_in;
use crate::connect::claude_settings;
use crate::error::{Error, Result};
use crate::operation::fingerprint;
use crate::{Control, link};

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

pub(crate) fn router() -> Router<Control> {
    Router::new()
        .route("/.well-known/oauth-authorization-server", get(describe_server))
        .route("/.well-known/oauth-protected-resource", get(describe_mcp))
        .route("/.well-known/oauth-protected-resource/mcp", get(describe_mcp))
        .route("/oauth/register", post(client::register))
        .route("/oauth/device_authorization", post(device::begin))
        .route("/oauth/token", post(tokens::issue))
        .route("/oauth/revoke", post(tokens::revoke))
        .route("/managed/settings", get(managed_settings))
}

/// It does not say that a client's id may be an address. Clients would then use one, which a deployment with no way
/// to the internet cannot fetch.
async fn describe_server(State(control): State<Control>) -> Json<Value> {
    let at = |path: &str| link(&control.options.public_url, path);
    Json(json!({
        "issuer": at(""),
        "authorization_endpoint": at("/oauth/authorize"),
        "device_authorization_endpoint": at("/oauth/device_authorization"),
        "token_endpoint": at("/oauth/token"),
        "revocation_endpoint": at("/oauth/revoke"),
        "registration_endpoint": at("/oauth/register"),
        "response_types_supported": ["code"],
        "grant_types_supported": ["authorization_code", "refresh_token", DEVICE_GRANT],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
    }))
}

async fn describe_mcp(State(control): State<Control>) -> Json<Value> {
    let at = |path: &str| link(&control.options.public_url, path);
    Json(json!({"resource": at("/mcp"), "authorization_servers": [at("")]}))
}

/// Claude Code fetches these at each launch, once it has signed in.
async fn managed_settings(
    State(control): State<Control>,
    headers: HeaderMap,
) -> Result<Json<Value>> {
    let key =
        control.store.secret().key_behind(bearer_in(&headers)?).ok_or(Error::Unauthenticated)?;
    let (mut tenant, project) =
        control.store.project_of_key(&key).await?.ok_or(Error::Unauthenticated)?;
    let settings = claude_settings(&tenant.all_settings(&project, None).await?);
    Ok(Json(json!({"uuid": project.id, "checksum": fingerprint(&settings), "settings": settings})))
}

/// An error as OAuth's clients read it.
enum Refusal {
    /// Its code, and a description.
    OAuth(&'static str, String),
    Other(Error),
}

impl Refusal {
    fn new(code: &'static str, description: &str) -> Self {
        Self::OAuth(code, description.to_owned())
    }
}

impl<E: Into<Error>> From<E> for Refusal {
    fn from(error: E) -> Self {
        Self::Other(error.into())
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (status, code, description) = match self {
            Self::OAuth(code, description) => (StatusCode::BAD_REQUEST, code, description),
            Self::Other(error) => (error.report(), "temporarily_unavailable", error.to_string()),
        };
        (status, uncached(json!({"error": code, "error_description": description}))).into_response()
    }
}

fn uncached(body: Value) -> Response {
    ([(header::CACHE_CONTROL, "no-store")], Json(body)).into_response()
}
