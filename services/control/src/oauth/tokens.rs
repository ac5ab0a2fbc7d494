//! The endpoints that issue and revoke tokens.

use axum::Form;
use axum::extract::State;
use axum::response::Response;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use chrono::{TimeDelta, Utc};
use proxium_store::{DeviceState, Granted, digest};
use serde::Deserialize;
use serde_json::json;

use super::grant::{CODE, Code, Ticket};
use super::{DEVICE_GRANT, Refusal, uncached};
use crate::auth::token;
use crate::error::Error;
use crate::operation::fingerprint;
use crate::{Control, link};

const REFRESH: &str = "refresh";
const ACCESS_LIFETIME: TimeDelta = TimeDelta::hours(1);
/// A grant ends when it has not been refreshed for this long.
const IDLE_LIFETIME: TimeDelta = TimeDelta::days(30);

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    grant_type: String,
    client_id: String,
    code: String,
    code_verifier: String,
    redirect_uri: String,
    resource: String,
    device_code: String,
    refresh_token: String,
    /// The one to revoke.
    token: String,
}

fn invalid_grant() -> Refusal {
    Refusal::new("invalid_grant", "it is unknown, used, revoked or expired; sign in again")
}

pub(super) async fn issue(
    State(control): State<Control>,
    Form(fields): Form<Fields>,
) -> Result<Response, Refusal> {
    let ticket = ticket_in(&control, &fields).await?;
    if let Some(client) = &ticket.client {
        if *client != fingerprint(&fields.client_id) {
            return Err(invalid_grant());
        }
        if !["", &link(&control.options.public_url, "/mcp")].contains(&fields.resource.as_str()) {
            return Err(Refusal::new("invalid_target", "the grant is for another resource"));
        }
    }
    let now = Utc::now();
    let mut tenant = control.store.tenant(ticket.org).await?;
    let granted = tenant.redeem_grant(ticket.grant, ticket.generation, now + IDLE_LIFETIME).await?;
    tenant.commit().await?;

    let (secret, exp) = (control.store.secret(), (now + ACCESS_LIFETIME).timestamp());
    let access_token = match granted.ok_or_else(invalid_grant)? {
        Granted::Gateway { key_hash } => {
            secret.gateway_token(&key_hash, exp).map_err(Error::internal)?
        }
        Granted::Mcp { token, member } => token::for_mcp(&control.store, token, member, exp)?,
    };
    let next = Ticket {
        generation: ticket.generation + 1,
        exp: (now + IDLE_LIFETIME).timestamp(),
        ..ticket
    };
    Ok(uncached(json!({
        "access_token": access_token,
        "token_type": "Bearer",
        "expires_in": ACCESS_LIFETIME.num_seconds(),
        "refresh_token": secret.sign(Some(REFRESH), &next).map_err(Error::internal)?,
    })))
}

async fn ticket_in(control: &Control, fields: &Fields) -> Result<Ticket, Refusal> {
    let secret = control.store.secret();
    match fields.grant_type.as_str() {
        "refresh_token" => {
            secret.verify(Some(REFRESH), &fields.refresh_token).ok_or_else(invalid_grant)
        }
        "authorization_code" => {
            let code: Code = secret.verify(Some(CODE), &fields.code).ok_or_else(invalid_grant)?;
            let is_proven =
                code.challenge == BASE64_URL_SAFE_NO_PAD.encode(digest(&fields.code_verifier));
            (is_proven && code.redirect_uri == fields.redirect_uri)
                .then_some(code.ticket)
                .ok_or_else(invalid_grant)
        }
        DEVICE_GRANT => match control.store.device_state(&fields.device_code).await? {
            DeviceState::Approved(ticket) => Ok(ticket),
            DeviceState::Waiting => {
                Err(Refusal::new("authorization_pending", "nobody has approved it yet"))
            }
            DeviceState::Refused => Err(Refusal::new("access_denied", "the sign-in was refused")),
            DeviceState::Expired => {
                Err(Refusal::new("expired_token", "the code has expired; start again"))
            }
        },
        _ => Err(Refusal::new("unsupported_grant_type", "see grant_types_supported")),
    }
}

/// RFC 7009. A refresh token ends its whole grant.
pub(super) async fn revoke(
    State(control): State<Control>,
    Form(fields): Form<Fields>,
) -> Result<Response, Refusal> {
    if let Some(ticket) = control.store.secret().verify::<Ticket>(Some(REFRESH), &fields.token) {
        let mut tenant = control.store.tenant(ticket.org).await?;
        tenant.end_grant(ticket.grant).await?;
        tenant.commit().await?;
        control.catch_up().await;
    }
    Ok(uncached(json!({})))
}
