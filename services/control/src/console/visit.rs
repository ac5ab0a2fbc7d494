//! A signed-in member's visit to a page.

use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Redirect, Response};
use axum_extra::extract::CookieJar;
use proxium_store::{Credential, Role, TokenKind};
use serde::Serialize;
use url::form_urlencoded;

use super::{Failure, Refused};
use crate::Control;
use crate::auth::token;
use crate::error::{Error, Result};
use crate::operation::{Arguments, Caller, Face, Operation, find, fingerprint};
use crate::operations::projects::{ListProjects, Projects};

pub(super) const SESSION_COOKIE: &str = "proxium_session";

/// Proof of a live session, with the address that was asked for.
pub(super) struct Visit {
    pub(super) control: Control,
    pub(super) who: Credential,
    path: String,
    query: Vec<(String, String)>,
}

impl FromRequestParts<Control> for Visit {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, control: &Control) -> std::result::Result<Self, Response> {
        let is_htmx = parts.headers.contains_key("hx-request");
        Self::begin(parts, control).await.map_err(|error| match error {
            // htmx would follow a redirect, and put the sign-in page inside the old one.
            Error::Unauthenticated if is_htmx => {
                (StatusCode::UNAUTHORIZED, [("hx-redirect", "/sign-in")]).into_response()
            }
            Error::Unauthenticated => Redirect::to("/sign-in").into_response(),
            other if is_htmx => Refused(other).into_response(),
            other => Failure(other).into_response(),
        })
    }
}

impl Visit {
    async fn begin(parts: &Parts, control: &Control) -> Result<Self> {
        let cookies = CookieJar::from_headers(&parts.headers);
        let jwt = cookies.get(SESSION_COOKIE).map_or("", |cookie| cookie.value());
        let who = token::verify(&control.store, jwt, TokenKind::Session).await?;
        let mut query: Vec<(String, String)> =
            form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let named = query.extract_if(.., |(name, _)| name == "organisation").last();
        let visit = Self { control: control.clone(), who, path: parts.uri.path().to_owned(), query };
        visit.check_organisation(named.as_ref().map(|(_, id)| id.as_str()))?;
        Ok(visit)
    }

    /// All tabs share one session, so a page can outlive the sign-in that it was made for.
    pub(super) fn check_organisation(&self, named: Option<&str>) -> Result<()> {
        if named.is_none_or(|id| id == self.who.org.0.to_string()) {
            return Ok(());
        }
        Err(Error::Conflict(format!(
            "this browser has since signed in to another organisation, {}, so this page can no longer be used. Reload it",
            self.who.org_name
        )))
    }

    pub(super) fn caller(&self) -> Caller<'_> {
        Caller::new(&self.control, &self.who, Face::Console)
    }

    /// Performs an operation with those of the query's parameters that it takes.
    pub(super) async fn read<O: Operation>(&self, defaults: &[(&str, &str)]) -> Result<O::Output> {
        let parameters = &find(O::NAME)?.parameters;
        let given = self
            .query
            .iter()
            .filter(|(name, _)| parameters.properties().any(|(known, _)| known == name))
            .cloned();
        let defaults = defaults.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
        self.caller().perform::<O>(Arguments::Text(defaults.chain(given).collect())).await
    }

    pub(super) async fn frame(&self) -> Result<Frame<'_>> {
        Ok(Frame { visit: self, projects: self.read::<ListProjects>(&[]).await? })
    }
}

/// What surrounds every page.
pub(super) struct Frame<'a> {
    pub(super) visit: &'a Visit,
    pub(super) projects: Projects,
}

impl Frame<'_> {
    pub(super) fn project(&self) -> &str {
        &self.projects.selected
    }

    pub(super) fn organisation(&self) -> String {
        self.visit.who.org.0.to_string()
    }

    pub(super) fn takes_project(&self, operation: &str) -> bool {
        find(operation).is_ok_and(|operation| operation.takes_project)
    }

    pub(super) fn is_about_project(&self, operation: &str) -> bool {
        find(operation).is_ok_and(|operation| !operation.access.organisation_wide)
    }

    /// For a form's `seen`: the object, as the operation's audit entry will have it under `before`.
    pub(super) fn seen(&self, object: impl Serialize) -> String {
        fingerprint(&object)
    }

    pub(super) fn can_change(&self) -> bool {
        self.visit.who.role >= Role::Admin
    }

    pub(super) fn is_at(&self, path: &str) -> bool {
        self.visit.path == path
    }

    pub(super) fn parameter(&self, name: &str) -> &str {
        self.visit.query.iter().rfind(|(key, _)| key == name).map_or("", |(_, value)| value)
    }

    /// The address with which this page refreshes itself.
    pub(super) fn here(&self) -> String {
        let query = self.visit.query.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        address(&self.visit.path, query.chain([("organisation", self.organisation().as_str())]))
    }

    /// This page from its start, with one parameter changed.
    pub(super) fn with(&self, name: &str, value: impl ToString) -> String {
        let kept = self.visit.query.iter().filter(|(key, _)| key != name && key != "cursor");
        address(
            &self.visit.path,
            kept.map(|(name, value)| (name.as_str(), value.as_str()))
                .chain([(name, value.to_string().as_str())]),
        )
    }

    /// Another page, for the same project and window.
    pub(super) fn to(&self, path: &str) -> String {
        self.to_with(path, "", "")
    }

    pub(super) fn to_with(&self, path: &str, name: &str, value: impl ToString) -> String {
        let same = [("project", self.project()), ("window", self.parameter("window"))];
        address(
            path,
            same.into_iter().filter(|(key, _)| *key != name).chain([(name, value.to_string().as_str())]),
        )
    }

    /// This page for another project, without the filters that belong to this one.
    pub(super) fn switch_to(&self, project: &str) -> String {
        self.to_with(
            if self.is_at("/conversation") { "/requests" } else { &self.visit.path },
            "project",
            project,
        )
    }
}

fn address<'a>(path: &str, parameters: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(parameters.filter(|(_, value)| !value.is_empty()))
        .finish();
    if query.is_empty() { path.to_owned() } else { format!("{path}?{query}") }
}
