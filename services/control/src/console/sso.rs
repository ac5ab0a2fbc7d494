//! Signing in through an organisation's identity provider.

use std::time::Duration;

use askama::Template;
use axum::extract::{Path, Query, State};
use axum::http::header;
use axum::response::{IntoResponse, Redirect};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::Cookie;
use proxium_outbound::issuer::OAuthError;
use proxium_store::{OrgId, SsoConfig};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use url::Url;

use super::entrance::{Destination, enter};
use super::frame::address;
use super::sessions::own_cookie;
use super::{Shown, render};
use crate::Control;
use crate::auth::oidc::{Attempt, RelyingParty, refused};
use crate::auth::{sso_member, token};
use crate::error::{Error, Result};

/// Each attempt has a cookie of its own, so that two tabs can sign in at once.
fn cookie(control: &Control, state: &str, value: String) -> Cookie<'static> {
    let mut cookie = own_cookie(control, "", value);
    cookie.set_name(cookie_name(state));
    cookie.set_max_age(Duration::from_secs(15 * 60).try_into().ok());
    cookie
}

fn cookie_name(state: &str) -> String {
    format!("proxium_sso_{state}")
}

pub(super) fn start_path(org: OrgId, next: &str) -> String {
    address(&format!("/sso/{}", org.0), [("next", next)])
}

fn unknown() -> Error {
    Error::NotFound(
        "no such organisation has single sign-on. Ask an admin for its sign-in link".to_owned(),
    )
}

async fn settings(control: &Control, id: &str) -> Result<(OrgId, SsoConfig, SecretString)> {
    let org = OrgId(id.parse().map_err(|_| unknown())?);
    let (config, secret) = control.store.tenant(org).await?.sso().await?.ok_or_else(unknown)?;
    let secret = secret.ok_or_else(|| {
        Error::Conflict(
            "the client's secret cannot be read; an owner has to set it again".to_owned(),
        )
    })?;
    Ok((org, config, secret))
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Search {
    name: String,
    next: String,
}

/// By name, and never by an address's domain, which any organisation could claim.
pub(super) async fn find(State(control): State<Control>, Query(search): Query<Search>) -> Shown {
    match control
        .store
        .organisations_with_sso(search.name.replace(char::is_control, "").trim())
        .await?[..]
    {
        [org] => Ok(Redirect::to(&start_path(org, &search.next)).into_response()),
        [] => Err(unknown().into()),
        _ => Err(Error::Conflict(
            "several organisations have that name. Ask an admin for the sign-in link".to_owned(),
        )
        .into()),
    }
}

/// Sends the browser to another site. The console's policy lets no form lead there, not even by a redirect.
pub(super) fn leave_for(url: &Url) -> Shown {
    Ok(([(header::REFRESH, format!("0; url={url}"))], render(&Leaving { url })?).into_response())
}

#[derive(Template)]
#[template(path = "sso.html")]
struct Leaving<'a> {
    url: &'a Url,
}

pub(super) async fn start(
    State(control): State<Control>,
    Path(id): Path<String>,
    Query(to): Query<Destination>,
) -> Shown {
    let (org, config, _) = settings(&control, &id).await?;
    let attempt = Attempt::new(org, to.next);
    let url = RelyingParty::discover(&control, org, &config).await?.authorization_url(&attempt)?;
    let cookies = CookieJar::new().add(cookie(
        &control,
        &attempt.state,
        token::sign(&control.store, &attempt)?,
    ));
    Ok((cookies, leave_for(&url)?).into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Answer {
    code: String,
    state: String,
    #[serde(flatten)]
    refusal: OAuthError,
}

pub(super) async fn finish(
    State(control): State<Control>,
    Path(id): Path<String>,
    Query(answer): Query<Answer>,
    cookies: CookieJar,
) -> Shown {
    let (org, config, secret) = settings(&control, &id).await?;
    let attempt = cookies
        .get(&cookie_name(&answer.state))
        .and_then(|cookie| token::open::<Attempt>(&control.store, cookie.value()));
    let attempt = attempt
        .filter(|attempt| attempt.org == org && attempt.state == answer.state)
        .ok_or_else(|| {
            Error::Forbidden(
                "this sign-in was not begun in this browser, or took too long. Start again"
                    .to_owned(),
            )
        })?;
    if answer.code.is_empty() {
        return Err(refused(format!(
            "the identity provider did not sign you in ({})",
            answer.refusal.reason()
        ))
        .into());
    }
    let identity = RelyingParty::discover(&control, org, &config)
        .await?
        .identify(&attempt, &answer.code, secret.expose_secret())
        .await?;
    let mut tenant = control.store.tenant(org).await?;
    let member = sso_member::admit(&mut tenant, &config, &identity).await?;
    let entered = enter(&control, &cookies, tenant, member, &attempt.next).await?;
    Ok((cookies.remove(Cookie::build(cookie_name(&attempt.state)).path("/")), entered)
        .into_response())
}
