//! Who is calling: the key, its project, and the app.

use std::sync::{Arc, LazyLock};

use http::{HeaderMap, header};
use proxium_backend::{BudgetScope, KEY_HEADER, MAX_APPS, OVERFLOW_APP, ProjectId, app_name};
use proxium_engine::ledger::label;
use proxium_engine::savers::{AppSettings, AppState};
use proxium_engine::units::Money;
use tokio::time::Instant;

use super::Refusal;
use crate::tenants::{Directory, Key, Project, Provider};
use crate::upstream::{API_KEY_HEADER, secret_in};

/// How callers are let in at a base URL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entrance {
    /// By a gateway key, which names the project.
    Keyed,
    /// By being on this machine. Their calls go to `providers` of the project's providers, from `first_provider` on.
    Local { project: ProjectId, first_provider: usize, providers: usize },
}

/// Proof that a caller may use the gateway.
pub(crate) struct Caller {
    pub(crate) identity: Identity,
    /// `None` on the local router.
    pub(crate) key: Option<Arc<Key>>,
    pub(crate) project: Arc<Project>,
    pub(crate) settings: AppSettings,
    /// Any credential in the usual headers is the agent's own, and not a gateway key.
    pub(crate) sends_own_credential: bool,
}

/// What it takes to find a caller again later. It keeps no old copy of a project alive.
#[derive(Clone)]
pub(crate) struct Identity {
    entrance: Entrance,
    key_hash: Option<[u8; 32]>,
    pub(crate) project: ProjectId,
    pub(crate) app: String,
    /// The caller is Claude Code, Codex or opencode, whatever its app is named.
    is_coding_agent: bool,
}

impl Caller {
    pub(super) fn authenticate(
        directory: &Directory,
        entrance: Entrance,
        headers: &HeaderMap,
    ) -> Result<Self, Refusal> {
        let (key, project) = match entrance {
            Entrance::Keyed => {
                find_key(directory, headers).map(|(key, project)| (Some(key), project))?
            }
            Entrance::Local { project, .. } => {
                (None, directory.project(project).ok_or(Refusal::UnreadableProject)?)
            }
        };
        let agent = known_agent(headers);
        let identity = Identity {
            entrance,
            key_hash: key.as_ref().map(|key| key.config.hash),
            project: project.id,
            app: app_of(key.as_deref(), &project, headers, agent)?,
            is_coding_agent: agent.is_some(),
        };
        Ok(Self {
            sends_own_credential: key.is_none() || headers.contains_key(KEY_HEADER),
            settings: project.settings.of_app(&identity.app),
            identity,
            key,
            project,
        })
    }

    /// The caller with its key and its project as they are now. `None` if it may no longer call.
    pub(crate) fn find_again(directory: &Directory, identity: &Identity) -> Option<Self> {
        let (key, project) = match &identity.key_hash {
            Some(hash) => {
                directory.find_by_hash(hash)?.map(|(key, project)| (Some(key), project)).ok()?
            }
            None => (None, directory.project(identity.project)?),
        };
        let settings = project.settings.of_app(&identity.app);
        Some(Self {
            identity: identity.clone(),
            key,
            project,
            settings,
            sends_own_credential: false,
        })
    }

    pub(crate) fn app(&self) -> &str {
        &self.identity.app
    }

    pub(crate) fn app_state(&self) -> &AppState {
        static NEW_APP: LazyLock<AppState> = LazyLock::new(AppState::default);
        self.project.apps.get(self.app()).unwrap_or(&NEW_APP)
    }

    pub(super) fn is_local(&self) -> bool {
        self.key.is_none()
    }

    /// The providers that its calls may go to, in the order of choice.
    pub(crate) fn providers(&self) -> &[Arc<Provider>] {
        let all = &self.project.providers;
        match self.identity.entrance {
            Entrance::Keyed => all,
            Entrance::Local { first_provider, providers, .. } => {
                all.get(first_provider..first_provider + providers).unwrap_or_default()
            }
        }
    }

    /// Each hard budget that the call counts against: whose it is, its size, and what is spent of it.
    pub(super) fn budgets(&self) -> Vec<(&'static str, Money, Money)> {
        let Some(key) = self.key.as_ref().map(|key| &key.config) else { return Vec::new() };
        let mut budgets =
            Vec::from_iter(key.monthly_budget.map(|monthly| ("this key", monthly, key.spent)));
        for budget in &self.project.budgets {
            let whose = match budget.scope {
                BudgetScope::Organisation => "this organisation",
                BudgetScope::Project => "this project",
                BudgetScope::Person if budget.member == key.member => "this person's account",
                BudgetScope::Person => continue,
            };
            budgets.push((whose, budget.monthly, budget.spent));
        }
        budgets
    }

    pub(crate) fn check_budget(&self) -> Result<(), Refusal> {
        let month_left = self.project.month_ends.checked_duration_since(Instant::now());
        for (whose, monthly, spent) in self.budgets() {
            let spent = if month_left.is_some() { spent } else { Money(0) };
            if spent >= monthly {
                let seconds = month_left.unwrap_or_default().as_secs() + 1;
                let retry_after = if self.identity.is_coding_agent { None } else { Some(seconds) };
                return Err(Refusal::OverBudget { whose, usd: monthly.usd(), retry_after });
            }
        }
        Ok(())
    }

    /// Goes by the name that is asked for, so a route's name stands for all its targets.
    pub(crate) fn check_model(&self, model: &str) -> Result<(), Refusal> {
        match &self.key {
            Some(key) if !key.models.contains(model) => Err(Refusal::ModelNotAllowed {
                model: label(model),
                allowed: key.config.models.join(", "),
            }),
            _ => Ok(()),
        }
    }
}

fn find_key(
    directory: &Directory,
    headers: &HeaderMap,
) -> Result<(Arc<Key>, Arc<Project>), Refusal> {
    let places = match headers.get(KEY_HEADER) {
        Some(own) => [Some(own), None],
        None => [headers.get(header::AUTHORIZATION), headers.get(API_KEY_HEADER)],
    };
    if places == [None, None] {
        return Err(Refusal::NoKey);
    }
    places
        .into_iter()
        .flatten()
        .find_map(|value| directory.find(secret_in(value)))
        .ok_or(Refusal::BadKey)?
}

/// The key's app, else the one that the request names, else the agent's.
fn app_of(
    key: Option<&Key>,
    project: &Project,
    headers: &HeaderMap,
    agent: Option<&str>,
) -> Result<String, Refusal> {
    let named = headers.get("x-proxium-source").filter(|name| !name.is_empty());
    let app = match (key.and_then(|key| key.config.source.as_ref()), named) {
        (Some(own), _) => own.clone(),
        (None, Some(name)) => {
            app_name(&String::from_utf8_lossy(name.as_bytes())).ok_or(Refusal::BadSource)?
        }
        (None, None) => agent.unwrap_or("default").to_owned(),
    };
    let has_room = project.apps.len() < MAX_APPS
        || project.apps.contains_key(&app)
        || project.settings.has_row_for(&app);
    Ok(if has_room { app } else { OVERFLOW_APP.to_owned() })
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
