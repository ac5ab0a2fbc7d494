//! Keeps a ChatGPT workspace's data residency.
//!
//! Codex asks ChatGPT where its workspace's calls must go, and sends them to that host with a header that names the
//! region. It does neither behind a gateway. So the gateway asks in its place, with the login of the call.

use std::time::Duration;

use http::{HeaderMap, HeaderValue, StatusCode, header};
use moka::sync::Cache;
use proxium_backend::digest;
use proxium_outbound::{Transport, address, fetch};
use serde_json::Value;
use url::Url;

use super::{CHATGPT_ACCOUNT_HEADER, Outgoing};
use crate::call::Refusal;
use crate::tenants::Provider;

const ORIGINATOR_HEADER: &str = "originator";
const REGION_HEADER: &str = "x-openai-account-routing-override";
/// The headers of a call that its lookup needs too.
const LOGIN_HEADERS: [&str; 5] =
    ["authorization", CHATGPT_ACCOUNT_HEADER, ORIGINATOR_HEADER, "user-agent", "x-openai-fedramp"];
/// ChatGPT's word for a host or a region that the workspace leaves open.
const UNCONSTRAINED: &str = "NO_CONSTRAINT";

/// Where a workspace's calls go. `None` leaves a call as it is.
#[derive(Clone)]
struct Place {
    origin: Option<Url>,
    region: Option<HeaderValue>,
}

/// The places that have been looked up, by a hash of the login and the account.
pub(super) struct Residency(Cache<[u8; 32], Place>);

impl Default for Residency {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(10_000).time_to_live(Duration::from_secs(3600)).build())
    }
}

impl Residency {
    /// Points a call of Codex's at its workspace's host. If that cannot be found, the call is not sent, as under
    /// Codex alone.
    pub(super) async fn redirect(
        &self,
        transport: &dyn Transport,
        provider: &Provider,
        request: &mut Outgoing,
    ) -> Result<(), Refusal> {
        let Some((login, account)) = codex_login(request) else { return Ok(()) };
        let id = digest(&format!("{login} {account}"));
        let place = match self.0.get(&id) {
            Some(known) => known,
            None => {
                let found = look_up(transport, provider, request, account).await?;
                self.0.insert(id, found.clone());
                found
            }
        };
        if let Some(mut url) = place.origin {
            url.set_path(request.url.path());
            url.set_query(request.url.query());
            request.url = url;
        }
        if let Some(region) = place.region {
            request.headers.insert(REGION_HEADER, region);
        }
        Ok(())
    }
}

/// The login and the account of a call from Codex to ChatGPT. opencode makes no lookup when it runs alone, and
/// Codex lists its models at the usual host.
fn codex_login(request: &Outgoing) -> Option<(&str, &str)> {
    let host = request.url.host_str()?;
    let is_chatgpt = host == "chatgpt.com" || host.ends_with(".chatgpt.com");
    let headers = &request.headers;
    if !is_chatgpt
        || text(headers, ORIGINATOR_HEADER)? == "opencode"
        || request.url.path().ends_with("/models")
    {
        return None;
    }
    text(headers, header::AUTHORIZATION.as_str()).zip(text(headers, CHATGPT_ACCOUNT_HEADER))
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

async fn look_up(
    transport: &dyn Transport,
    provider: &Provider,
    request: &Outgoing,
    account: &str,
) -> Result<Place, Refusal> {
    let failed = |cause: &str| {
        Refusal::unreachable(
            provider,
            format!("the lookup of the workspace's data residency {cause}"),
        )
    };
    let url =
        format!("{}/backend-api/wham/accounts/check", request.url.origin().ascii_serialization());
    let headers: Vec<_> = LOGIN_HEADERS
        .into_iter()
        .filter_map(|name| Some((name, text(&request.headers, name)?)))
        .collect();
    let answer = fetch(transport, &url, &headers, None)
        .await
        .map_err(|cause| failed(&format!("failed: {cause}")))?;
    let (status, body) = (answer.status(), answer.into_body());
    // Codex renews its login after a 401.
    if status == StatusCode::UNAUTHORIZED {
        return Err(Refusal::ExpiredLogin);
    }
    if !status.is_success() {
        return Err(failed(&format!("ended in {status}")));
    }
    read_place(&body, account).ok_or_else(|| failed("named no usable host and region"))
}

/// The account's place, from ChatGPT's list of a login's accounts.
fn read_place(listed: &[u8], account: &str) -> Option<Place> {
    let listed: Value = serde_json::from_slice(listed).ok()?;
    let entry = listed["accounts"].as_array()?.iter().find(|entry| entry["id"] == account)?;
    let region = match entry["account_routing_override"].as_str()? {
        UNCONSTRAINED => None,
        region => Some(HeaderValue::from_str(region).ok()?),
    };
    let origin = match entry["workspace_backend_origin"].as_str()? {
        UNCONSTRAINED => None,
        origin => Some(
            address::base_url(origin)
                .ok()
                .filter(|url| url.scheme() == "https" && url.path() == "/")?,
        ),
    };
    Some(Place { origin, region })
}
