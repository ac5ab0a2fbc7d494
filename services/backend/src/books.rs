//! The books: how a batch of calls is booked, over any backend's rows.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use proxium_engine::conversation::Key;
use proxium_engine::ledger::{Counts, Scope, Series};
use proxium_engine::savers::{AppState, net_all_in};
use proxium_engine::units::Money;
use uuid::Uuid;

use crate::{ProjectId, Record};

/// An app's project and name.
pub type AppId = (ProjectId, String);

/// Something that must count only once, however often its request is retried.
pub struct Claim {
    pub project: ProjectId,
    pub key: Key,
    pub is_skip: bool,
}

/// A call that is new to the books, with the sums that it adds.
pub struct Posted<'a> {
    pub record: &'a Record,
    pub sums: BTreeMap<Series, Counts>,
}

impl Posted<'_> {
    /// What the call adds to its app.
    pub fn of_app(&self) -> &Counts {
        let of_app = self.sums.iter().find(|(series, _)| series.scope == Scope::App);
        of_app.expect("posting a call always gives its app's sum").1
    }
}

/// The rows of the books, within one transaction.
pub trait BookRows {
    type Error;

    /// The apps' states, which nobody else can change until the transaction ends. A new app may be missing.
    fn lock_apps(
        &mut self,
        apps: BTreeSet<AppId>,
    ) -> impl Future<Output = Result<BTreeMap<AppId, AppState>, Self::Error>>;

    /// Adds the calls to the log. Returns the ids of those that were not there yet.
    fn insert_requests(
        &mut self,
        records: &[&Record],
    ) -> impl Future<Output = Result<HashSet<Uuid>, Self::Error>>;

    /// Returns the claims that nobody had made yet.
    fn claim(
        &mut self,
        claims: Vec<Claim>,
    ) -> impl Future<Output = Result<HashSet<(ProjectId, Key)>, Self::Error>>;

    /// Stores the states that have changed, and adds the calls to the sums.
    fn save(
        &mut self,
        apps: &BTreeMap<AppId, AppState>,
        calls: &[Posted<'_>],
    ) -> impl Future<Output = Result<(), Self::Error>>;
}

#[derive(Debug, Default)]
pub struct Booked {
    /// The projects in which a request would now be decided otherwise.
    pub changed: BTreeSet<ProjectId>,
    /// The savers' net on each call that was new to the books, by its id.
    pub nets: HashMap<Uuid, Money>,
}

/// Books the calls. Doing so twice changes nothing.
pub async fn book<R: BookRows>(rows: &mut R, records: &[&Record]) -> Result<Booked, R::Error> {
    let before = rows.lock_apps(apps_of(records)).await?;
    let mut new_ids = rows.insert_requests(records).await?;
    let mut records = records.to_vec();
    records.retain(|record| new_ids.remove(&record.request.id));
    let mut claimed = rows.claim(claims_of(&records)).await?;

    let mut after = before.clone();
    let mut calls = Vec::with_capacity(records.len());
    for record in records {
        let app = &record.request.source;
        let state = after.entry((record.project, app.clone())).or_default();
        let is_first = |key: Key| claimed.remove(&(record.project, key));
        let sums = state.post(&record.asked_for, &record.facts, is_first).into_iter();
        let sums =
            sums.map(|((scope, name), counts)| (Series { app: app.clone(), scope, name }, counts));
        calls.push(Posted { record, sums: sums.collect() });
    }

    after.retain(|app, state| before.get(app) != Some(state));
    rows.save(&after, &calls).await?;
    after.retain(|app, state| before.get(app).is_none_or(|before| !before.decides_like(state)));
    Ok(Booked {
        changed: after.into_keys().map(|(project, _)| project).collect(),
        nets: calls
            .iter()
            .map(|call| (call.record.request.id, net_all_in(call.of_app())))
            .collect(),
    })
}

fn apps_of(records: &[&Record]) -> BTreeSet<AppId> {
    records.iter().map(|record| (record.project, record.request.source.clone())).collect()
}

fn claims_of(records: &[&Record]) -> Vec<Claim> {
    let of_records = records.iter().flat_map(|record| {
        record.facts.claims().map(|(key, is_skip)| Claim { project: record.project, key, is_skip })
    });
    of_records.collect()
}
