//! Who is calling: the key, its project, and the app.

use std::sync::Arc;
use std::time::Instant;

use axum::http::{HeaderMap, HeaderValue, header};
use proxium_backend::{BudgetScope, MAX_APPS, OVERFLOW_APP, app_name};
use proxium_engine::ledger::label;
use proxium_engine::units::Money;

use crate::directory::Directory;
use crate::project::{Key, Project};
use crate::refusal::Refusal;

pub const KEY_HEADER: &str = "x-proxium-key";
pub(crate) const API_KEY_HEADER: &str = "x-api-key";

/// Proof of a live gateway key.
pub(crate) struct Caller {
    pub(crate) key: Arc<Key>,
    pub(crate) project: Arc<Project>,
    pub(crate) app: String,
    /// It is Claude Code, Codex or opencode, whatever its app is named.
    pub(crate) is_coding_agent: bool,
}

impl Caller {
    pub(crate) fn authenticate(
        directory: &Directory,
        headers: &HeaderMap,
    ) -> Result<Self, Refusal> {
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
            .ok_or(Refusal::BadKey)??;
        let named = headers
            .get("x-proxium-source")
            .map(|name| String::from_utf8_lossy(name.as_bytes()))
            .filter(|name| !name.is_empty());
        let agent = known_agent(headers);
        let app = match (&key.config.source, named) {
            (Some(own), _) => own.clone(),
            (None, Some(name)) => app_name(&name).ok_or(Refusal::BadSource)?,
            (None, None) => agent.unwrap_or("default").to_owned(),
        };
        let has_room = project.apps.len() < MAX_APPS
            || project.apps.contains_key(&app)
            || project.settings.has_row_for(&app);
        let app = if has_room { app } else { OVERFLOW_APP.to_owned() };
        Ok(Self { app, is_coding_agent: agent.is_some(), key, project })
    }

    /// Each hard budget that the call counts against: whose it is, its size, and what is spent of it.
    pub(crate) fn budgets(&self) -> impl Iterator<Item = (&'static str, Money, Money)> {
        let shared = self.project.budgets.iter().filter_map(|budget| {
            let whose = match budget.scope {
                BudgetScope::Organisation => "this organisation",
                BudgetScope::Project => "this project",
                BudgetScope::Person if budget.member == self.key.config.member => {
                    "this person's account"
                }
                BudgetScope::Person => return None,
            };
            Some((whose, budget.monthly, budget.spent))
        });
        self.key
            .config
            .monthly_budget
            .map(|monthly| ("this key", monthly, self.key.config.spent))
            .into_iter()
            .chain(shared)
    }

    pub(crate) fn check_budget(&self) -> Result<(), Refusal> {
        let month_left = self.project.month_ends.checked_duration_since(Instant::now());
        let is_spent = |monthly: Money, spent: Money| {
            monthly <= if month_left.is_some() { spent } else { Money(0) }
        };
        let Some((whose, monthly, _)) =
            self.budgets().find(|(_, monthly, spent)| is_spent(*monthly, *spent))
        else {
            return Ok(());
        };
        let retry_after =
            (!self.is_coding_agent).then_some(month_left.unwrap_or_default().as_secs() + 1);
        Err(Refusal::OverBudget { whose, usd: monthly.usd(), retry_after })
    }

    /// It goes by the name that is asked for, so a route's name stands for all its targets.
    pub(crate) fn check_model(&self, model: &str) -> Result<(), Refusal> {
        if self.key.models.as_ref().is_none_or(|allowed| allowed.is_match(model)) {
            return Ok(());
        }
        Err(Refusal::ModelNotAllowed {
            model: label(model),
            allowed: self.key.config.models.join(", "),
        })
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

fn known_agent(headers: &HeaderMap) -> Option<&'static str> {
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
    agents.into_iter().find(|(product, _)| agent.starts_with(product)).map(|(_, app)| app)
}
