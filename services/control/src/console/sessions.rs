//! The browser's sessions: one for each organisation that it has signed in to, all in one cookie.
//!
//! An address proves nothing, since nobody verifies it. So only a sign-in adds an organisation.

use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use axum_extra::extract::cookie::{Cookie, SameSite};
use chrono::{TimeDelta, Utc};
use proxium_store::{Credential, NewToken, Tenant, TokenKind};
use uuid::Uuid;

use super::known_browser;
use crate::Control;
use crate::auth::token;
use crate::error::{Error, Result};

const COOKIE: &str = "proxium_session";
/// No JWT has it.
const SEPARATOR: &str = "~";
const MAX_SESSIONS: usize = 8;
const SESSION_DAYS: i64 = 14;

/// The live ones, each with its JWT. The latest is first.
pub(super) struct Sessions(Vec<(Credential, String)>);

impl Sessions {
    pub(super) async fn of(control: &Control, cookies: &CookieJar) -> Result<Self> {
        let mut live = Vec::new();
        for jwt in cookies
            .get(COOKIE)
            .into_iter()
            .flat_map(|cookie| cookie.value().split(SEPARATOR))
            .take(MAX_SESSIONS)
        {
            match token::verify(&control.store, jwt, TokenKind::Session).await {
                Err(Error::Unauthenticated) => {}
                verified => live.push((verified?, jwt.to_owned())),
            }
        }
        Ok(Self(live))
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &Credential> {
        self.0.iter().map(|(who, _)| who)
    }

    /// With no organisation named, the latest.
    pub(super) fn in_organisation(&self, id: Option<&str>) -> Option<&Credential> {
        self.all().find(|who| id.is_none_or(|id| id == who.org.0.to_string()))
    }

    /// Commits the transaction with a new session in it.
    pub(super) async fn begin(
        &mut self,
        control: &Control,
        mut tenant: Tenant,
        member: Uuid,
    ) -> Result<()> {
        let session = NewToken {
            member,
            kind: TokenKind::Session,
            name: "session",
            only_project: None,
            read_only: false,
            expires_at: Utc::now() + TimeDelta::days(SESSION_DAYS),
            made_by_token: None,
        };
        let (_, jwt) = token::issue(&control.store, &mut tenant, &session).await?;
        tenant.commit().await?;
        let who = token::verify(&control.store, &jwt, TokenKind::Session).await?;
        self.0.retain(|(earlier, _)| earlier.org != who.org);
        self.0.insert(0, (who, jwt));
        self.0.truncate(MAX_SESSIONS);
        Ok(())
    }

    /// Stores them in the browser, and sends it on.
    pub(super) fn enter(&self, control: &Control, path: &str) -> Result<Response> {
        let jwts: Vec<&str> = self.0.iter().map(|(_, jwt)| jwt.as_str()).collect();
        let mut cookie = own_cookie(control, COOKIE, jwts.join(SEPARATOR));
        cookie.make_permanent();
        let query = path.split_once('?').unwrap_or_default().1;
        let named =
            url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == "organisation");
        let is_open = self.in_organisation(named.as_ref().map(|(_, id)| &**id)).is_some();
        let path = if is_open && is_own_path(path) { path } else { "/" };
        let mut known = CookieJar::new();
        for who in self.all() {
            known = known.add(known_browser::cookie(control, who.member)?);
        }
        Ok((CookieJar::new().add(cookie), known, Redirect::to(path)).into_response())
    }

    /// Whoever signs out of a shared computer means all of them.
    pub(super) async fn end(&self, control: &Control, cookies: CookieJar) -> Result<CookieJar> {
        for who in self.all() {
            let mut tenant = control.store.tenant(who.org).await?;
            tenant.revoke_token(who.token).await?;
            tenant.commit().await?;
        }
        Ok(cookies.remove(Cookie::build(COOKIE).path("/")))
    }
}

pub(super) fn own_cookie(control: &Control, name: &'static str, value: String) -> Cookie<'static> {
    let is_secure = control.options.public_url.scheme() == "https";
    Cookie::build((name, value))
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(is_secure)
        .build()
}

/// Browsers take `//host` and `/\host` for another site.
pub(super) fn is_own_path(path: &str) -> bool {
    path.starts_with('/')
        && !path.starts_with("//")
        && path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\')
}
