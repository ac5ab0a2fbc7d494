//! The cookie by which a browser shows that it has signed in to an account before. It grants no access.

use std::convert::Infallible;
use std::net::SocketAddr;

use axum::extract::{ConnectInfo, FromRequestParts};
use axum::http::request::Parts;
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::Cookie;
use chrono::{TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::sessions::own_cookie;
use crate::Control;
use crate::auth::attempts::Client;
use crate::auth::token;
use crate::error::Result;

const COOKIE: &str = "proxium_browser";
const LIFETIME: TimeDelta = TimeDelta::days(365);

#[derive(Serialize, Deserialize)]
struct Claims {
    member: Uuid,
    browser: Uuid,
    exp: i64,
}

/// Each member has a cookie of their own, which is sent only to the sign-in form.
pub(super) fn cookie(control: &Control, member: Uuid) -> Result<Cookie<'static>> {
    let claims =
        Claims { member, browser: Uuid::new_v4(), exp: (Utc::now() + LIFETIME).timestamp() };
    let mut cookie = own_cookie(control, COOKIE, token::sign(&control.store, &claims)?);
    cookie.set_name(format!("{COOKIE}_{}", member.simple()));
    cookie.set_path("/sign-in");
    cookie.make_permanent();
    Ok(cookie)
}

impl FromRequestParts<Control> for Client {
    type Rejection = Infallible;

    async fn from_request_parts(
        parts: &mut Parts,
        control: &Control,
    ) -> std::result::Result<Self, Infallible> {
        let peer = parts.extensions.get::<ConnectInfo<SocketAddr>>().map(|peer| peer.ip());
        // A proxy adds the last address. With no proxy it can be forged, which the shared count allows for.
        let forwarded = parts.headers.get_all("x-forwarded-for").iter().next_back();
        let forwarded = forwarded.and_then(|list| list.to_str().ok()?.rsplit(',').next());
        let known_as = CookieJar::from_headers(&parts.headers)
            .iter()
            .filter(|cookie| cookie.name().starts_with(COOKIE))
            .filter_map(|cookie| token::open::<Claims>(&control.store, cookie.value()))
            .map(|claims| (claims.member, claims.browser))
            .collect();
        Ok(Self { address: format!("{peer:?} {}", forwarded.unwrap_or_default().trim()), known_as })
    }
}
