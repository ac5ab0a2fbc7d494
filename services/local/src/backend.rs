//! The one project of a local router, as the gateway asks for it.

use std::collections::BTreeMap;

use async_trait::async_trait;
use parking_lot::Mutex;
use proxium_engine::Profile;
use proxium_engine::journal::{Key, Recall};
use proxium_engine::ledger::{Books, Counts};
use proxium_engine::plan::Instruction;
use proxium_engine::wire::Format;
use proxium_gateway::{Backend, Failure};
use proxium_store::{KeyConfig, ProjectConfig, ProjectId, ProviderConfig, Record, digest};
use rusqlite::ErrorCode;
use url::Url;
use uuid::Uuid;

use crate::Options;
use crate::state::State;

/// The router adds this to every request itself. Being on loopback is what lets a caller in.
pub(crate) const OWN_KEY: &str = "pxk_local";
const PROJECT: ProjectId = ProjectId(Uuid::nil());

pub(crate) struct Local {
    pub(crate) options: Options,
    state: Mutex<State>,
    /// The gates as the gateway last loaded them. Another router may have moved them since.
    loaded: Mutex<BTreeMap<String, Books>>,
    /// What this process's calls add up to.
    pub(crate) own: Mutex<Counts>,
}

impl Local {
    pub(crate) fn new(options: Options, state: State) -> Self {
        Self { options, state: Mutex::new(state), loaded: Mutex::default(), own: Mutex::default() }
    }

    /// SQLite can wait for another router's lock, so other tasks move to another thread meanwhile.
    pub(crate) fn with_state<T>(
        &self,
        work: impl FnOnce(&mut State) -> rusqlite::Result<T>,
    ) -> Result<T, Failure> {
        tokio::task::block_in_place(|| work(&mut self.state.lock())).map_err(|error| Failure {
            permanent: !matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseBusy | ErrorCode::DiskFull)
            ),
            cause: error.into(),
        })
    }
}

pub(crate) fn for_every_app<S>(settings: S) -> BTreeMap<String, S> {
    BTreeMap::from([("*".to_owned(), settings)])
}

fn provider(base_url: &Url, formats: &[Format]) -> (String, ProviderConfig) {
    let host = base_url.host_str().unwrap_or_default();
    let config = ProviderConfig {
        base_url: base_url.as_str().trim_end_matches('/').to_owned(),
        formats: formats.to_vec(),
        passthrough: true,
        models: vec!["*".to_owned()],
        profile: Profile::of_host(host),
    };
    (host.to_owned(), config)
}

#[async_trait]
impl Backend for Local {
    async fn project_configs(&self, _: Option<&[ProjectId]>) -> Result<Vec<ProjectConfig>, Failure> {
        let apps = self.with_state(|state| state.apps(&self.options.plan_reuse))?;
        self.loaded.lock().clone_from(&apps);
        let providers = [
            provider(&self.options.anthropic_url, &[Format::Messages]),
            provider(&self.options.openai_url, &[Format::Chat, Format::Responses]),
        ];
        let key = KeyConfig {
            id: Uuid::nil(),
            hash: digest(OWN_KEY),
            source: None,
            requests_per_minute: None,
            monthly_budget: None,
            spent: None,
        };
        Ok(vec![ProjectConfig {
            id: PROJECT,
            instruction: Instruction::default(),
            keys: vec![key],
            providers: providers.map(|(name, config)| (name, config, None)).into(),
            routes: BTreeMap::new(),
            prices: BTreeMap::new(),
            plan_settings: for_every_app(self.options.plan_reuse),
            prune_settings: for_every_app(self.options.pruning),
            apps,
        }])
    }

    async fn recall(&self, _: ProjectId, keys: &[Key]) -> Result<Recall, Failure> {
        self.with_state(|state| state.recall(keys))
    }

    async fn remember(&self, records: &[&Record]) -> Result<(), Failure> {
        self.with_state(|state| state.remember(records))
    }

    async fn commit(&self, records: &[&Record]) -> Result<Vec<ProjectId>, Failure> {
        let added = self.with_state(|state| state.commit(records))?;
        self.own.lock().merge(&added);
        // The calls are booked, so a failure from here on must not make the gateway book them again.
        let now = self.with_state(|state| state.apps(&self.options.plan_reuse)).unwrap_or_default();
        let loaded = self.loaded.lock();
        let changed =
            now.iter().any(|(app, books)| loaded.get(app).is_none_or(|old| !old.decides_like(books)));
        Ok(changed.then_some(PROJECT).into_iter().collect())
    }
}
