//! MCP clients. All are public, so a client is no more than a name and the addresses that codes may go to.

use axum::body::Bytes;
use axum::extract::State;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use chrono::{TimeDelta, Utc};
use proxium_outbound::{Outbound, fetch};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Host, Url};

use super::{Refusal, uncached};
use crate::Control;
use crate::error::{Error, Result};

const AUDIENCE: &str = "client";
/// The id holds the registration, and must fit into an address.
const MAX_REDIRECT_BYTES: usize = 1024;
const MAX_NAME_CHARS: usize = 48;

#[derive(Serialize, Deserialize)]
pub(crate) struct Client {
    #[serde(default)]
    client_name: String,
    redirect_uris: Vec<Url>,
    #[serde(default)]
    exp: i64,
}

/// RFC 7591.
pub(super) async fn register(
    State(control): State<Control>,
    body: Bytes,
) -> std::result::Result<Response, Refusal> {
    let client: Client = serde_json::from_slice(&body)
        .map_err(|error| Refusal::OAuth("invalid_client_metadata", error.to_string()))?;
    let bytes: usize = client.redirect_uris.iter().map(|uri| uri.as_str().len()).sum();
    if !(1..=MAX_REDIRECT_BYTES).contains(&bytes) || !client.redirect_uris.iter().all(is_safe) {
        return Err(Refusal::new(
            "invalid_redirect_uri",
            "each must be on HTTPS or on loopback, and all under 1 KB",
        ));
    }
    let exp = (Utc::now() + TimeDelta::days(3650)).timestamp();
    let client = Client { client_name: client.name(), exp, ..client };
    let registered = json!({
        "client_id": control.store.secret().sign(Some(AUDIENCE), &client).map_err(Error::internal)?,
        "client_name": client.client_name,
        "redirect_uris": client.redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    Ok((StatusCode::CREATED, uncached(registered)).into_response())
}

impl Client {
    /// An id is one that was registered, or the address of the client's metadata.
    pub(crate) async fn with_id(control: &Control, id: &str) -> Result<Self> {
        let unknown = |why: &str| Error::invalid("client_id", format!("is not known: {why}"));
        if Url::parse(id).is_err() {
            return control
                .store
                .secret()
                .verify(Some(AUDIENCE), id)
                .ok_or_else(|| unknown("add the server to the client again"));
        }
        let allow_private = control.options.allow_private_upstreams;
        if !id.starts_with("https://") && !allow_private {
            return Err(unknown("its address must be on HTTPS"));
        }
        let outbound = Outbound::for_fetching(allow_private).map_err(Error::internal)?;
        let answer = fetch(&outbound, id, &[], None).await.map_err(|cause| unknown(&cause))?;
        let document: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let is_its_own = answer.status().is_success() && document["client_id"] == id;
        Self::deserialize(&document)
            .ok()
            .filter(|_| is_its_own)
            .ok_or_else(|| unknown("its address has no metadata of that client"))
    }

    /// As it calls itself, which proves nothing.
    pub(crate) fn name(&self) -> String {
        let name: String = self
            .client_name
            .trim()
            .chars()
            .filter(|letter| !letter.is_control())
            .take(MAX_NAME_CHARS)
            .collect();
        if name.is_empty() { "An MCP client".to_owned() } else { name }
    }

    /// On loopback, a client listens on whichever port is free (RFC 8252).
    pub(crate) fn redirects_to(&self, uri: &Url) -> bool {
        let comparable = |uri: &Url| {
            let mut uri = uri.clone();
            if is_loopback(&uri) {
                uri.set_port(None).unwrap_or_default();
            }
            uri
        };
        is_safe(uri) && self.redirect_uris.iter().any(|own| comparable(own) == comparable(uri))
    }
}

pub(crate) fn is_loopback(uri: &Url) -> bool {
    match uri.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

fn is_safe(uri: &Url) -> bool {
    uri.fragment().is_none()
        && (uri.scheme() == "https" || (uri.scheme() == "http" && is_loopback(uri)))
}
