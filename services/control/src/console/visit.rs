//! A signed-in member's visit to a page.

use std::collections::BTreeMap;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use parking_lot::Mutex;
use proxium_store::Credential;
use url::form_urlencoded;

use super::frame::{Frame, PERIOD, address};
use super::sentence::Sentence;
use super::sessions::Sessions;
use super::{Failure, Refused};
use crate::Control;
use crate::error::{Error, Result};
use crate::operation::{Arguments, Caller, Interface, Operation, find};
use crate::operations::projects::ListProjects;

pub(super) const PAGING: [&str; 3] = ["search", "limit", "cursor"];
/// The size of a list's page.
pub(super) const A_PAGE: [(&str, &str); 1] = [("limit", "100")];
/// The parameters that people type into a page's fields.
const FILTERS: [&str; 4] = ["from", "to", "id", "min_usd"];

/// Proof of a live session, with the address that was asked for.
pub(super) struct Visit {
    pub(super) control: Control,
    pub(super) who: Credential,
    pub(super) sessions: Sessions,
    pub(super) path: String,
    pub(super) query: Vec<(String, String)>,
    /// The filters that were refused, and so left out: for each parameter, why.
    pub(super) refused: Mutex<BTreeMap<String, String>>,
}

impl FromRequestParts<Control> for Visit {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        control: &Control,
    ) -> std::result::Result<Self, Response> {
        let is_htmx = parts.headers.contains_key("hx-request");
        let next = parts
            .uri
            .path_and_query()
            .filter(|_| parts.method == Method::GET)
            .map_or("/", |path| path.as_str());
        let sign_in = address("/sign-in", [("next", next)].into_iter().filter(|_| next != "/"));
        Self::begin(parts, control).await.map_err(|error| match error {
            // htmx would follow a redirect, and put the sign-in page inside the old one.
            Error::Unauthenticated if is_htmx => {
                (StatusCode::UNAUTHORIZED, [("hx-redirect", sign_in)]).into_response()
            }
            Error::Unauthenticated => Redirect::to(&sign_in).into_response(),
            other if is_htmx => Refused(other).into_response(),
            other => Failure(other).into_response(),
        })
    }
}

impl Visit {
    async fn begin(parts: &Parts, control: &Control) -> Result<Self> {
        let sessions = Sessions::of(control, &CookieJar::from_headers(&parts.headers)).await?;
        let mut query: Vec<(String, String)> =
            form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes())
                .into_owned()
                .collect();
        query.retain(|(_, value)| !value.trim().is_empty());
        let named = query.extract_if(.., |(name, _)| name == "organisation").last();
        let who = sessions
            .in_organisation(named.as_ref().map(|(_, id)| id.as_str()))
            .ok_or(Error::Unauthenticated)?
            .clone();
        Ok(Self {
            control: control.clone(),
            who,
            sessions,
            path: parts.uri.path().to_owned(),
            query,
            refused: Mutex::default(),
        })
    }

    /// A form acts on the organisation that its page showed, whichever one another tab has signed in to since.
    pub(super) fn caller_in(&self, organisation: Option<&str>) -> Result<Caller<'_>> {
        let who = self.sessions.in_organisation(organisation).ok_or_else(|| {
            Error::Conflict(
                "this browser is no longer signed in to this page's organisation. Reload the page"
                    .to_owned(),
            )
        })?;
        Ok(Caller::new(&self.control, who, Interface::Console))
    }

    pub(super) fn parameter(&self, name: &str) -> &str {
        self.query.iter().rfind(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// Performs an operation with those of the query's parameters that it takes.
    pub(super) async fn read<O: Operation>(&self, defaults: &[(&str, &str)]) -> Result<O::Output> {
        self.read_without::<O>(&[], defaults).await
    }

    /// For a page that does not show some of the filters that its address carries along. A filter that is refused
    /// is left out too, and the page says why.
    pub(super) async fn read_without<O: Operation>(
        &self,
        ignored: &[&str],
        defaults: &[(&str, &str)],
    ) -> Result<O::Output> {
        let mut ignored = ignored.to_vec();
        loop {
            let error = match self.read_strictly::<O>(&ignored, defaults).await {
                Err(error) => error,
                read => return read,
            };
            let is_refused =
                |name: &&str| error.argument() == Some(name) && !ignored.contains(name);
            let Some(filter) = FILTERS.into_iter().find(is_refused) else { return Err(error) };
            self.refused.lock().insert(filter.to_owned(), error.sentence());
            ignored.push(filter);
            ignored.extend(PERIOD.iter().filter(|_| PERIOD.contains(&filter)));
        }
    }

    pub(super) async fn read_strictly<O: Operation>(
        &self,
        ignored: &[&str],
        defaults: &[(&str, &str)],
    ) -> Result<O::Output> {
        let parameters = &find(O::NAME)?.parameters;
        let is_taken = |name: &str| {
            !ignored.contains(&name) && parameters.properties().any(|(known, _)| known == name)
        };
        let given = self.query.iter().filter(|(name, _)| is_taken(name)).cloned();
        let defaults =
            defaults.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
        let caller = Caller::new(&self.control, &self.who, Interface::Console);
        caller.perform::<O>(Arguments::Text(defaults.chain(given).collect())).await
    }

    pub(super) async fn frame(&self) -> Result<Frame<'_>> {
        Ok(Frame { visit: self, projects: self.read_without::<ListProjects>(&PAGING, &[]).await? })
    }
}
