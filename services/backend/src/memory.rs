//! A backend in memory, for one project. Nothing in it expires.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use async_trait::async_trait;
use futures_util::FutureExt;
use parking_lot::{Mutex, MutexGuard};
use proxium_engine::cache::Activity;
use proxium_engine::conversation::Key;
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::{Counts, Series};
use proxium_engine::savers::AppState;
use uuid::Uuid;

use crate::books::{self, AppId, BookRows, Booked, Claim, Posted};
use crate::journal::{JournalRows, NewRow, RowId, StoredRow};
use crate::{
    Backend, Failure, KeyConfig, KeySelection, LoadedProject, ProjectConfig, ProjectId, Record,
    digest,
};

#[derive(Default)]
pub struct Memory(Mutex<Tables>);

#[derive(Default)]
pub struct Tables {
    /// With its apps' states.
    pub project: ProjectConfig,
    /// Every call, in the order in which they were booked.
    pub records: Vec<Record>,
    pub sums: BTreeMap<Series, Counts>,
    pub journal: HashMap<Key, NewRow>,
    /// While this is set, reading the journal fails, as in an outage.
    pub is_journal_away: bool,
    keys: Vec<KeyConfig>,
    request_ids: HashSet<Uuid>,
    /// Whether each is a skip.
    claims: HashMap<Key, bool>,
    units: HashMap<Key, Unit>,
    activity: HashMap<u128, Activity>,
}

impl Memory {
    pub fn new(project: ProjectConfig) -> Self {
        Self(Mutex::new(Tables { project, ..Tables::default() }))
    }

    pub fn with_key(self, key: &str) -> Self {
        let project = self.tables().project.id;
        self.tables().keys.push(KeyConfig { project, hash: digest(key), ..KeyConfig::default() });
        self
    }

    pub fn tables(&self) -> MutexGuard<'_, Tables> {
        self.0.lock()
    }

    fn readable_journal(&self) -> Result<MutexGuard<'_, Tables>, Failure> {
        let tables = self.tables();
        if tables.is_journal_away {
            return Err(Failure { cause: "the journal is away".into(), permanent: false });
        }
        Ok(tables)
    }
}

impl Tables {
    fn row(&self, key: Key) -> Option<StoredRow> {
        let row = self.journal.get(&key)?;
        Some(StoredRow {
            key,
            bytes: Some(row.bytes.clone()),
            is_ambiguous: row.is_ambiguous,
            followed_by_skip: self.claims.get(&key).copied(),
        })
    }
}

#[async_trait]
impl JournalRows for Memory {
    async fn read_rows(&self, _: ProjectId, keys: &[Key]) -> Result<Vec<StoredRow>, Failure> {
        let tables = self.readable_journal()?;
        Ok(keys.iter().filter_map(|key| tables.row(*key)).collect())
    }

    async fn read_chain(&self, _: ProjectId, key: Key) -> Result<Vec<StoredRow>, Failure> {
        let tables = self.readable_journal()?;
        let keys = std::iter::successors(Some(key), |key| tables.journal.get(key)?.base);
        Ok(keys.map_while(|key| tables.row(key)).collect())
    }

    async fn write_rows(
        &self,
        mut rows: BTreeMap<RowId, NewRow>,
    ) -> Result<HashSet<RowId>, Failure> {
        let journal = &mut self.tables().journal;
        rows.retain(|_, row| row.needs.is_none_or(|needed| journal.contains_key(&needed)));
        let written = rows.keys().copied().collect();
        for ((_, key), mut row) in rows {
            if let Some(earlier) = journal.get(&key) {
                row.is_ambiguous |=
                    earlier.is_ambiguous || earlier.plans_digest != row.plans_digest;
            }
            journal.insert(key, row);
        }
        Ok(written)
    }
}

#[async_trait]
impl Backend for Memory {
    async fn project_configs(
        &self,
        _: Option<&[ProjectId]>,
    ) -> Result<Vec<LoadedProject>, Failure> {
        Ok(vec![Ok(self.tables().project.clone())])
    }

    async fn keys(&self, _: KeySelection<'_>) -> Result<Vec<KeyConfig>, Failure> {
        Ok(self.tables().keys.clone())
    }

    async fn unit(&self, _: ProjectId, id: Key) -> Result<Option<Unit>, Failure> {
        Ok(self.tables().units.get(&id).copied())
    }

    async fn activity(&self, _: ProjectId, conversation: u128) -> Result<Activity, Failure> {
        Ok(self.tables().activity.get(&conversation).copied().unwrap_or_default())
    }

    async fn note_activity(
        &self,
        _: ProjectId,
        conversation: u128,
        activity: Activity,
    ) -> Result<(), Failure> {
        let mut tables = self.tables();
        let noted = tables.activity.entry(conversation).or_default();
        *noted = noted.merged(activity);
        Ok(())
    }

    async fn commit(&self, records: &[&Record]) -> Result<Booked, Failure> {
        let booked = books::book(&mut *self.tables(), records).now_or_never();
        booked.expect("rows in memory never wait")
    }
}

impl BookRows for Tables {
    type Error = Failure;

    async fn lock_apps(
        &mut self,
        apps: BTreeSet<AppId>,
    ) -> Result<BTreeMap<AppId, AppState>, Failure> {
        let known = apps.into_iter().filter_map(|app| {
            let state = self.project.apps.get(&app.1)?.clone();
            Some((app, state))
        });
        Ok(known.collect())
    }

    async fn insert_requests(&mut self, records: &[&Record]) -> Result<HashSet<Uuid>, Failure> {
        let ids = records.iter().map(|record| record.request.id);
        Ok(ids.filter(|id| self.request_ids.insert(*id)).collect())
    }

    async fn claim(&mut self, claims: Vec<Claim>) -> Result<HashSet<(ProjectId, Key)>, Failure> {
        let mut won = HashSet::new();
        for Claim { project, key, is_skip } in claims {
            self.claims.entry(key).or_insert_with(|| {
                won.insert((project, key));
                is_skip
            });
        }
        Ok(won)
    }

    async fn save(
        &mut self,
        apps: &BTreeMap<AppId, AppState>,
        calls: &[Posted<'_>],
    ) -> Result<(), Failure> {
        self.project
            .apps
            .extend(apps.iter().map(|((_, name), state)| (name.clone(), state.clone())));
        for Posted { record, sums } in calls {
            for (series, counts) in sums {
                self.sums.entry(series.clone()).or_default().merge(counts);
            }
            if let Some(unit) = record.facts.unit {
                self.units.entry(unit.id).or_insert(unit);
            }
            self.records.push(Record::clone(record));
        }
        Ok(())
    }
}
