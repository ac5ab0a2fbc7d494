//! Claude Code's settings beat its environment, so a run that was given another address still calls the router. Its
//! hook says where it meant to call, and its credential goes nowhere else.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use proxium_backend::{KEY_HEADER, digest};
use serde::{Deserialize, Serialize};

use super::announced::Announced;
use crate::upstreams::ANTHROPIC_URL;

const UNKNOWN: &str = "Proxium cannot tell where this call was meant to go, since no hook announced its session. Send a prompt with hooks on, or give the address with --settings.";

#[derive(Serialize, Deserialize)]
pub(super) struct Announcement {
    pub(super) session: String,
    /// Only Claude Code's sessions have one.
    pub(super) address: Option<String>,
}

pub(super) struct Guard {
    upstream: String,
    announced: Mutex<Announced>,
    client: reqwest::Client,
}

impl Guard {
    pub(super) fn new(
        upstream: String,
        announced: Announced,
        extra_certificates: &[u8],
    ) -> reqwest::Result<Self> {
        let certificates =
            reqwest::Certificate::from_pem_bundle(extra_certificates).unwrap_or_default();
        let client = reqwest::Client::builder()
            .no_gzip()
            .redirect(reqwest::redirect::Policy::none())
            .tls_certs_merge(certificates)
            .build()?;
        Ok(Self { upstream, announced: Mutex::new(announced), client })
    }

    pub(super) fn note(&self, Announcement { session, address }: Announcement) {
        self.announced.lock().set_address(session, address);
    }

    fn hash_of(&self, credential: &str) -> String {
        hex::encode(digest(&format!("{} {credential}", self.upstream)))
    }

    /// Whether a call that no hook announced is surely meant for the upstream.
    fn knows(&self, credential: &str, headers: &HeaderMap) -> bool {
        let is_anthropics = ANTHROPIC_URL.strip_suffix("/v1") == Some(&self.upstream)
            && credential.trim_start_matches("Bearer ").starts_with("sk-ant-");
        !headers.contains_key(KEY_HEADER)
            && (credential.is_empty()
                || is_anthropics
                || self.announced.lock().has_credential(&self.hash_of(credential)))
    }

    /// The call goes on as it came, and is in none of this router's figures.
    async fn pass_on(&self, address: &str, request: Request) -> reqwest::Result<Response> {
        let (mut head, body) = request.into_parts();
        head.headers.remove(header::HOST);
        let sending = self
            .client
            .request(head.method, format!("{address}{}", head.uri))
            .headers(head.headers);
        let answer =
            sending.body(reqwest::Body::wrap_stream(body.into_data_stream())).send().await?;
        Ok(axum::http::Response::from(answer).map(Body::new))
    }
}

pub(super) async fn check(
    State(guard): State<Arc<Guard>>,
    request: Request,
    next: Next,
) -> Response {
    let headers = request.headers().clone();
    let text =
        |name: &str| headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let credential = [text("authorization"), text("x-api-key")].concat();
    let address =
        guard.announced.lock().address_of(text("x-claude-code-session-id")).map(str::to_owned);
    match address {
        Some(address) if address == guard.upstream => {
            guard.announced.lock().add_credential(guard.hash_of(&credential));
            next.run(request).await
        }
        Some(address) => guard.pass_on(&address, request).await.unwrap_or_else(|error| {
            refusal(
                StatusCode::BAD_GATEWAY,
                &format!(
                    "Proxium cannot reach this run's ANTHROPIC_BASE_URL: {}",
                    error.without_url()
                ),
            )
        }),
        None if guard.knows(&credential, &headers) => next.run(request).await,
        None => refusal(StatusCode::BAD_REQUEST, UNKNOWN),
    }
}

fn refusal(status: StatusCode, message: &str) -> Response {
    let error = serde_json::json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}});
    (status, axum::Json(error)).into_response()
}
