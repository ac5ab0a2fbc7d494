//! The state file, as a gateway's backend. It has one project, and no keys.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use moka::sync::Cache;
use parking_lot::Mutex;
use proxium_backend::books::Booked;
use proxium_backend::journal::{JournalRows, NewRow, RowId, StoredRow};
use proxium_backend::{Backend, Failure, LoadedProject, ProjectConfig, ProjectId, Record};
use proxium_engine::cache::Activity;
use proxium_engine::conversation::Key;
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::{Counts, Series};
use proxium_engine::savers::{AppSettings, AppState, ProjectSettings};
use rusqlite::Connection;
use uuid::Uuid;

use crate::file::{self, FileError};
use crate::traffic::Call;
use crate::{Error, Options, books, journal, state};

pub(crate) const PROJECT: ProjectId = ProjectId(Uuid::nil());

type Shared = Arc<Mutex<Connection>>;

pub struct StateFile {
    /// The installed router's settings can change while it runs.
    options: Mutex<Arc<Options>>,
    /// The file could not be opened for now, so this run's state ends with it.
    pub(crate) is_in_memory: bool,
    /// Reads go on while a write waits for another process's lock.
    reader: Shared,
    writer: Shared,
    /// The gates as the gateway last loaded them. Another router may have moved them since.
    loaded: Mutex<BTreeMap<String, AppState>>,
    /// What this process's calls add up to.
    pub(crate) own: Mutex<BTreeMap<Series, Counts>>,
    /// What the last of this process's calls that failed was told.
    pub(crate) last_error: Mutex<Option<String>>,
    /// By conversation. Pings end with this process, so no other needs to know.
    activity: Cache<u128, Activity>,
}

impl StateFile {
    pub fn open(options: Options) -> Result<Self, Error> {
        let unusable = |cause| Error::state(&options.state_dir, cause);
        let (reader, writer, is_in_memory) = match open_twice(&options) {
            Ok((reader, writer)) => (reader, writer, false),
            Err(error) if error.is_temporary() => {
                let memory = Arc::new(Mutex::new(file::in_memory().map_err(unusable)?));
                (memory.clone(), memory, true)
            }
            Err(error) => return Err(unusable(error)),
        };
        Ok(Self {
            options: Mutex::new(Arc::new(options)),
            last_error: Mutex::default(),
            is_in_memory,
            reader,
            writer,
            loaded: Mutex::default(),
            own: Mutex::default(),
            activity: Cache::new(10_000),
        })
    }

    pub(crate) fn options(&self) -> Arc<Options> {
        self.options.lock().clone()
    }

    pub(crate) fn set_settings(&self, settings: AppSettings) {
        Arc::make_mut(&mut self.options.lock()).settings = settings;
    }

    pub(crate) async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Failure> {
        in_background(self.reader.clone(), query).await
    }

    pub(crate) async fn apps(&self) -> Result<BTreeMap<String, AppState>, Failure> {
        let options = self.options();
        self.read(move |file| state::apps(file, &options.settings)).await
    }
}

/// A reader and a writer.
fn open_twice(options: &Options) -> Result<(Shared, Shared), FileError> {
    let writer = file::open(&options.state_dir)?;
    let reader = file::open(&options.state_dir)?;
    reader.busy_timeout(Duration::from_millis(250))?;
    // If the file cannot be written now, a later start deletes them.
    drop(file::delete_old_rows(&reader));
    Ok((Arc::new(Mutex::new(reader)), Arc::new(Mutex::new(writer))))
}

/// SQLite blocks its thread, so the work runs on another one, and a call can stop waiting for it.
async fn in_background<T: Send + 'static>(
    file: Shared,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T, Failure> {
    let done = tokio::task::spawn_blocking(move || work(&mut file.lock())).await;
    let outcome = done.map_err(|panic| Failure { cause: panic.into(), permanent: true })?;
    outcome.map_err(|error| Failure { permanent: !file::is_temporary(&error), cause: error.into() })
}

#[async_trait]
impl JournalRows for StateFile {
    async fn read_rows(&self, _: ProjectId, keys: &[Key]) -> Result<Vec<StoredRow>, Failure> {
        let keys = keys.to_vec();
        self.read(move |file| journal::read_rows(file, &keys)).await
    }

    async fn read_chain(&self, _: ProjectId, key: Key) -> Result<Vec<StoredRow>, Failure> {
        self.read(move |file| journal::read_chain(file, key)).await
    }

    async fn write_rows(&self, rows: BTreeMap<RowId, NewRow>) -> Result<HashSet<RowId>, Failure> {
        in_background(self.writer.clone(), move |file| journal::write_rows(file, rows)).await
    }
}

#[async_trait]
impl Backend for StateFile {
    async fn project_configs(
        &self,
        _: Option<&[ProjectId]>,
    ) -> Result<Vec<LoadedProject>, Failure> {
        let apps = self.apps().await?;
        self.loaded.lock().clone_from(&apps);
        Ok(vec![Ok(ProjectConfig {
            id: PROJECT,
            providers: self.options().upstreams.providers(self.options().cache_lifetime_seconds),
            settings: project_settings(&self.options()),
            apps,
            ..ProjectConfig::default()
        })])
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

    async fn commit(&self, records: &[&Record]) -> Result<Booked, Failure> {
        if let Some(error) =
            records.iter().rev().find_map(|record| Call::from(&record.request).error)
        {
            *self.last_error.lock() = Some(error.message);
        }
        let records: Vec<Record> = records.iter().copied().cloned().collect();
        let options = self.options();
        let book =
            move |file: &mut Connection| books::commit(file, &Vec::from_iter(&records), &options);
        for (series, counts) in in_background(self.writer.clone(), book).await? {
            self.own.lock().entry(series).or_default().merge(&counts);
        }
        let now = self.apps().await?;
        let loaded = self.loaded.lock();
        let has_changed = now
            .iter()
            .any(|(app, state)| loaded.get(app).is_none_or(|old| !old.decides_like(state)));
        Ok(Booked {
            changed: has_changed.then_some(PROJECT).into_iter().collect(),
            ..Booked::default()
        })
    }
}

fn project_settings(options: &Options) -> ProjectSettings {
    let mut settings = ProjectSettings::for_every_app(&options.settings);
    for app in &options.apps_without_window {
        settings.set_for_app(app, &options.settings_of(app));
    }
    settings
}
