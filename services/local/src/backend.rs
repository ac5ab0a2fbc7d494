//! The local router's projects, as the gateway asks for them: one for each base path, and all with the same state.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use async_trait::async_trait;
use moka::sync::Cache;
use parking_lot::Mutex;
use proxium_backend::{
    Backend, Failure, KeyConfig, LoadedProject, OrgId, ProjectConfig, ProjectId, ProviderConfig,
    Record, StoredKey, digest,
};
use proxium_engine::Profile;
use proxium_engine::cache::Activity;
use proxium_engine::conversation::{Key, Recall};
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::{Counts, Series};
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppState, ProjectSettings};

use proxium_engine::wire::Format;
use rusqlite::ErrorCode;
use url::Url;
use uuid::Uuid;

use crate::state::State;
use crate::{Options, journal};

/// The router adds this to every request itself. Being on loopback is what lets a caller in.
pub(crate) fn own_key(number: usize) -> String {
    format!("pxk_local_{number}")
}

fn project_id(number: usize) -> ProjectId {
    ProjectId(Uuid::from_u128(number as u128))
}

pub(crate) struct Local {
    pub(crate) options: Options,
    pub(crate) started_ms: i64,
    state: Mutex<State>,
    /// The gates as the gateway last loaded them. Another router may have moved them since.
    loaded: Mutex<BTreeMap<String, AppState>>,
    /// What this process's calls add up to.
    pub(crate) own: Mutex<BTreeMap<Series, Counts>>,
    /// By conversation. Pings end with this process, so no other needs to know.
    activity: Cache<u128, Activity>,
}

impl Local {
    pub(crate) fn new(options: Options, state: State) -> Self {
        Self {
            options,
            started_ms: chrono::Utc::now().timestamp_millis(),
            state: Mutex::new(state),
            loaded: Mutex::default(),
            own: Mutex::default(),
            activity: Cache::new(10_000),
        }
    }

    /// The number of each base path.
    pub(crate) fn numbers(&self) -> RangeInclusive<usize> {
        0..=self.options.upstreams.of_agent.len()
    }

    fn project(&self, number: usize, apps: BTreeMap<String, AppState>) -> ProjectConfig {
        let upstreams = &self.options.upstreams;
        let providers = match number.checked_sub(1).and_then(|place| upstreams.of_agent.get(place))
        {
            Some(url) => vec![provider(url, &[Format::Messages, Format::Chat, Format::Responses])],
            None => vec![
                provider(&upstreams.anthropic, &[Format::Messages]),
                provider(&upstreams.openai, &[Format::Chat, Format::Responses]),
            ],
        };
        let cache_lifetime_seconds = self.options.cache_lifetime_seconds;
        let key = KeyConfig { hash: digest(&own_key(number)), ..KeyConfig::default() };
        ProjectConfig {
            id: project_id(number),
            organisation: OrgId(Uuid::nil()),
            month_left: Duration::ZERO,
            instruction: Instruction::default(),
            keys: vec![key],
            budgets: Vec::new(),
            providers: providers
                .into_iter()
                .map(|(name, config)| {
                    (name, ProviderConfig { cache_lifetime_seconds, ..config }, StoredKey::Absent)
                })
                .collect(),
            routes: BTreeMap::new(),
            prices: BTreeMap::new(),
            settings: ProjectSettings::for_every_app(self.options.settings),
            apps,
        }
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

fn provider(base_url: &Url, formats: &[Format]) -> (String, ProviderConfig) {
    let host = base_url.host_str().unwrap_or_default();
    let config = ProviderConfig {
        base_url: base_url.as_str().trim_end_matches('/').to_owned(),
        formats: formats.to_vec(),
        passthrough: true,
        models: vec!["*".to_owned()],
        profile: Profile::of_host(host),
        ..ProviderConfig::default()
    };
    (host.to_owned(), config)
}

#[async_trait]
impl Backend for Local {
    async fn project_configs(
        &self,
        _: Option<&[ProjectId]>,
    ) -> Result<Vec<LoadedProject>, Failure> {
        let apps = self.with_state(|state| state.apps(&self.options.settings))?;
        self.loaded.lock().clone_from(&apps);
        Ok(self.numbers().map(|number| Ok(self.project(number, apps.clone()))).collect())
    }

    async fn recall(&self, _: ProjectId, keys: &[Key]) -> Result<Recall, Failure> {
        self.with_state(|state| journal::recall(state.connection(), keys))
    }

    async fn recall_state(&self, _: ProjectId, key: Key) -> Result<Vec<Vec<u8>>, Failure> {
        self.with_state(|state| journal::recall_state(state.connection(), key))
    }

    /// The local router has no holdout.
    async fn unit(&self, _: ProjectId, _: Key) -> Result<Option<Unit>, Failure> {
        Ok(None)
    }

    async fn activity(&self, _: ProjectId, conversation: u128) -> Result<Activity, Failure> {
        Ok(self.activity.get(&conversation).unwrap_or_default())
    }

    async fn note_activity(
        &self,
        _: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> Result<(), Failure> {
        let entry = self.activity.entry(conversation);
        entry.and_upsert_with(|noted| {
            noted.map_or(activity, |noted| noted.value().merged(activity))
        });
        Ok(())
    }

    async fn remember(&self, records: &[&Record]) -> Result<(), Failure> {
        self.with_state(|state| journal::remember(state.connection(), records))
    }

    async fn commit(&self, records: &[&Record]) -> Result<Vec<ProjectId>, Failure> {
        let added = self.with_state(|state| state.commit(records, &self.options))?;
        for (series, counts) in added {
            self.own.lock().entry(series).or_default().merge(&counts);
        }
        // The calls are booked, so a failure from here on must not make the gateway book them again.
        let now = self.with_state(|state| state.apps(&self.options.settings)).unwrap_or_default();
        let loaded = self.loaded.lock();
        let changed = now
            .iter()
            .any(|(app, state)| loaded.get(app).is_none_or(|old| !old.decides_like(state)));
        Ok(self.numbers().filter(|_| changed).map(project_id).collect())
    }
}
