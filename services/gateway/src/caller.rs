//! Who is calling: the key, its project, and the app.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue, header};
use proxium_store::{KeyConfig, app_name};

use crate::directory::Directory;
use crate::project::{MAX_APPS, Project};
use crate::refusal::Refusal;

pub const KEY_HEADER: &str = "x-proxium-key";
pub(crate) const API_KEY_HEADER: &str = "x-api-key";
const OVERFLOW_APP: &str = "other";

/// Proof of a live gateway key.
pub(crate) struct Caller {
    pub(crate) key: Arc<KeyConfig>,
    pub(crate) project: Arc<Project>,
    pub(crate) app: String,
}

impl Caller {
    pub(crate) fn authenticate(directory: &Directory, headers: &HeaderMap) -> Result<Self, Refusal> {
        let places = match headers.get(KEY_HEADER) {
            Some(own) => [Some(own), None],
            None => [headers.get(header::AUTHORIZATION), headers.get(API_KEY_HEADER)],
        };
        if places == [None, None] {
            return Err(Refusal::NoKey);
        }
        let (key, project) = places
            .into_iter()
            .flatten()
            .find_map(|value| directory.find(credential(value)))
            .ok_or(Refusal::BadKey)?;
        let named = headers
            .get("x-proxium-source")
            .map(|name| String::from_utf8_lossy(name.as_bytes()))
            .filter(|name| !name.is_empty());
        let app = match (&key.source, named) {
            (Some(own), _) => own.clone(),
            (None, Some(name)) => app_name(&name).ok_or(Refusal::BadSource)?,
            (None, None) => known_agent(headers).to_owned(),
        };
        let has_room = project.apps.len() < MAX_APPS
            || project.apps.contains_key(&app)
            || project.plan_settings.contains_key(&app)
            || project.prune_settings.contains_key(&app);
        Ok(Self { app: if has_room { app } else { OVERFLOW_APP.to_owned() }, key, project })
    }
}

/// A header's value, less any `Bearer`.
pub(crate) fn credential(value: &HeaderValue) -> &str {
    let text = value.to_str().unwrap_or_default();
    text.split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or(text, |(_, token)| token)
        .trim()
}

fn known_agent(headers: &HeaderMap) -> &'static str {
    let agent = headers
        .get(header::USER_AGENT)
        .and_then(|agent| agent.to_str().ok())
        .unwrap_or_default()
        .to_ascii_lowercase();
    let agents = [
        ("claude-cli", "claude-code"),
        ("claude-code", "claude-code"),
        ("codex", "codex"),
        ("opencode", "opencode"),
    ];
    agents.into_iter().find(|(product, _)| agent.starts_with(product)).map_or("default", |(_, app)| app)
}
