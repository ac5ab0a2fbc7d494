//! Who is calling: the key, its project, and the app.

use std::sync::{Arc, LazyLock};

use http::{HeaderMap, header};
use proxium_backend::{
    KEY_HEADER, KEY_PREFIX, MAX_APPS, OVERFLOW_APP, ProjectId, app_name, digest,
};
use proxium_engine::ledger::label;
use proxium_engine::savers::{AppSettings, AppState};
use tokio::time::timeout;

use super::Refusal;
use crate::Pod;
use crate::tenants::{Key, Project, Provider};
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
    pub(super) async fn authenticate(
        pod: &Pod,
        entrance: Entrance,
        headers: &HeaderMap,
    ) -> Result<Self, Refusal> {
        let directory = &pod.directory;
        let (key, project) = match entrance {
            Entrance::Keyed => {
                find_key(pod, headers).await.map(|(key, project)| (Some(key), project))?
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
    pub(crate) fn find_again(pod: &Pod, identity: &Identity) -> Option<Self> {
        let directory = &pod.directory;
        let (key, project) = match &identity.key_hash {
            Some(hash) => directory
                .find(hash, pod.surroundings.now())
                .map(|(key, project)| (Some(key), project))
                .ok()?,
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

    pub(crate) fn check_budget(&self, pod: &Pod) -> Result<(), Refusal> {
        let payers = self.key.as_ref().map_or(&[][..], |key| &key.config.payers);
        let now = pod.surroundings.now();
        let Some(budget) = pod.directory.budgets.first_spent(payers, now) else { return Ok(()) };
        let seconds = (budget.period.renews_at(now) - now).num_seconds().unsigned_abs() + 1;
        Err(Refusal::OverBudget {
            budget,
            retry_after: (!self.identity.is_coding_agent).then_some(seconds),
        })
    }

    /// Goes by the name that is asked for, so a route's name stands for all its targets.
    pub(crate) fn check_model(&self, model: &str) -> Result<(), Refusal> {
        match &self.key {
            Some(key) if !key.may_ask_for(model) => Err(Refusal::ModelNotAllowed {
                model: label(model),
                allowed: key.config.models.join(", "),
            }),
            _ => Ok(()),
        }
    }
}

async fn find_key(pod: &Pod, headers: &HeaderMap) -> Result<(Arc<Key>, Arc<Project>), Refusal> {
    let places = match headers.get(KEY_HEADER) {
        Some(own) => [Some(own), None],
        None => [headers.get(header::AUTHORIZATION), headers.get(API_KEY_HEADER)],
    };
    if places == [None, None] {
        return Err(Refusal::NoKey);
    }
    let mut refusal = Refusal::BadKey;
    for secret in places.into_iter().flatten().map(secret_in) {
        let signed_in =
            if secret.starts_with(KEY_PREFIX) { None } else { pod.backend.key_behind(secret) };
        let hash = signed_in.unwrap_or_else(|| digest(secret));
        let mut found = pod.directory.find(&hash, pod.surroundings.now());
        let may_be_new = signed_in.is_some() || secret.starts_with(KEY_PREFIX);
        if found.is_err() && may_be_new {
            drop(timeout(pod.database_wait, pod.directory.search(&hash)).await);
            found = pod.directory.find(&hash, pod.surroundings.now());
        }
        match found {
            Ok(found) => return Ok(found),
            Err(Refusal::BadKey) => {}
            Err(other) => refusal = other,
        }
    }
    Err(refusal)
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
