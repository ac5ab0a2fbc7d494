//! The pod's cache of the journal.

use std::sync::Arc;
use std::time::Duration;

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use proxium_backend::{Backend, ProjectId, journal};
use proxium_engine::cache::Activity;
use proxium_engine::conversation::{Entry, Key, Lookup, RETRY_WINDOW, Recall};
use proxium_engine::wire::Request;
use tokio::time::{Instant, timeout_at};

use crate::workload::Workload;

/// Reading an entry from the database is what renews it there.
const CACHE_LIFETIME: Duration = Duration::from_secs(6 * 3600);

pub(crate) struct Journal {
    backend: Arc<dyn Backend>,
    cache: Cache<(ProjectId, Key), Cached>,
}

#[derive(Clone, Default)]
struct Cached {
    /// `None` for an old answer that is known to have no entry.
    entry: Option<Arc<Entry>>,
    followed_by_skip: Option<(bool, Instant)>,
}

impl Journal {
    pub(crate) fn new(backend: Arc<dyn Backend>, cache_bytes: usize) -> Self {
        let weigh = |_: &(ProjectId, Key), cached: &Cached| {
            200 + cached.entry.as_ref().map_or(0, |entry| entry.weight()) as u32
        };
        let builder = Cache::builder()
            .max_capacity(cache_bytes as u64)
            .weigher(weigh)
            .time_to_live(CACHE_LIFETIME);
        // The newest entry is the one that will be asked for, and the default policy might not admit it.
        Self { backend, cache: builder.eviction_policy(EvictionPolicy::lru()).build() }
    }

    /// Finds the conversation's newest entry, and those whose plans go back into the request.
    pub(crate) async fn recall(
        &self,
        project: ProjectId,
        request: &Request<'_>,
        lookup: &mut Lookup,
        now_ms: i64,
        deadline: Instant,
    ) -> Recall {
        let mut recall = Recall::default();
        self.read(project, lookup, &mut recall, deadline).await;
        if lookup.deepen(request, &recall) {
            self.read(project, lookup, &mut recall, deadline).await;
        }
        if lookup.widen(request, &recall) {
            self.read_keys(project, lookup, &[], &mut recall, deadline).await;
        }
        self.read_state(project, lookup, &mut recall, deadline).await;

        if let Some(conversation) = recall.may_have_been_pinged(lookup, now_ms) {
            // If that cannot be read, no saver may take the cache for cold, and no ping may be credited.
            let unknown = Activity { moved_ms: 0, visited_ms: now_ms, pinged_ms: now_ms };
            let read = timeout_at(deadline, self.backend.activity(project, conversation)).await;
            recall.activity = read.ok().and_then(Result::ok).unwrap_or(unknown);
        }
        recall
    }

    /// Reads the backend only if this pod does not know the conversation's last answer.
    async fn read(
        &self,
        project: ProjectId,
        lookup: &Lookup,
        recall: &mut Recall,
        deadline: Instant,
    ) {
        let Some(newest) = lookup.recent.first() else { return };
        self.copy_into(recall, project, *newest);
        let mut recent: &[Key] = &[];
        let is_whole =
            recall.entries.get(newest).is_some_and(|entry| entry.missing_state().is_none());
        if lookup.shared || !is_whole {
            recent = &lookup.recent;
            for key in recent {
                self.copy_into(recall, project, *key);
            }
        }
        self.read_keys(project, lookup, recent, recall, deadline).await;
    }

    /// Reads `recent` from the database, with those of the restored keys that the cache does not know.
    async fn read_keys(
        &self,
        project: ProjectId,
        lookup: &Lookup,
        recent: &[Key],
        recall: &mut Recall,
        deadline: Instant,
    ) {
        let mut restored = lookup.restored.clone();
        restored.retain(|key| {
            !recall.entries.contains_key(key) && !self.copy_into(recall, project, *key)
        });
        let wanted = [recent, &restored].concat();
        // After one failure, only the cache is searched.
        if wanted.is_empty() || recall.unreadable {
            return;
        }
        let Ok(Ok(stored)) =
            timeout_at(deadline, journal::recall(&*self.backend, project, &wanted)).await
        else {
            recall.unreadable = true;
            return;
        };
        for key in restored {
            let entry = stored.entries.get(&key).cloned();
            // A recent answer's entry may still be on its way from another pod.
            if entry.is_some() || !lookup.recent.contains(&key) {
                self.cache.insert((project, key), Cached { entry, followed_by_skip: None });
            }
        }
        recall.damaged_rows += stored.damaged_rows;
        recall.entries.extend(stored.entries);
        recall.followed_by_skip.extend(stored.followed_by_skip);
    }

    /// Puts its pruning state into the newest entry, if that is stored apart.
    async fn read_state(
        &self,
        project: ProjectId,
        lookup: &Lookup,
        recall: &mut Recall,
        deadline: Instant,
    ) {
        let Some((place, entry)) = recall.newest(lookup) else { return };
        let Some(state) = entry.missing_state() else { return };
        let reading = journal::recall_state(&*self.backend, project, state);
        let Ok(Ok(chain)) = timeout_at(deadline, reading).await else {
            recall.unreadable = true;
            return;
        };
        let is_damaged = chain.is_none();
        let chain = chain.unwrap_or_default();
        let entry = Workload::of(chain.iter().map(Vec::len).sum()).run(|| entry.with_state(&chain));
        recall.entries.insert(lookup.recent[place], Arc::new(entry));
        recall.damaged_rows += usize::from(is_damaged);
    }

    /// It is never cached, since any pod may have replaced it.
    pub(crate) async fn handover(
        &self,
        project: ProjectId,
        thread: Key,
        deadline: Instant,
    ) -> Option<Arc<Entry>> {
        let stored =
            timeout_at(deadline, journal::recall(&*self.backend, project, &[thread])).await;
        stored.ok()?.ok()?.entries.remove(&thread)
    }

    /// Returns whether the cache knows of the key.
    fn copy_into(&self, recall: &mut Recall, project: ProjectId, key: Key) -> bool {
        let Some(cached) = self.cache.get(&(project, key)) else { return false };
        recall.entries.extend(cached.entry.map(|entry| (key, entry)));
        let lately = cached.followed_by_skip.filter(|(_, at)| at.elapsed() < RETRY_WINDOW);
        recall.followed_by_skip.extend(lately.map(|(skipped, _)| (key, skipped)));
        true
    }

    pub(crate) fn remember(&self, project: ProjectId, key: Key, entry: &Arc<Entry>) {
        let earlier = self.cache.get(&(project, key)).and_then(|cached| cached.entry);
        let ambiguous =
            earlier.is_some_and(|earlier| earlier.plans_digest() != entry.plans_digest());
        let entry =
            if ambiguous { Arc::new(Entry::clone(entry).without_plans()) } else { entry.clone() };
        self.cache.insert((project, key), Cached { entry: Some(entry), followed_by_skip: None });
    }

    /// An agent that has a newer answer seldom comes back to the one before it, and the database still has that.
    /// If its plans go back into each request it stays, but without the pruning state, which grows with every turn.
    pub(crate) fn forget_superseded(&self, project: ProjectId, lookup: &Lookup, recall: &Recall) {
        let Some(key) = lookup.superseded(recall) else { return };
        if !lookup.restored.contains(&key) {
            self.cache.invalidate(&(project, key));
        } else if let Some(cached) = self.cache.get(&(project, key)) {
            let entry = cached.entry.map(|entry| Arc::new(entry.without_state()));
            self.cache.insert((project, key), Cached { entry, ..cached });
        }
    }

    /// Keeps the first decision about what follows an answer, for retries.
    pub(crate) fn remember_decision(
        &self,
        project: ProjectId,
        after: Key,
        recall: &Recall,
        skipped: bool,
    ) {
        let followed_by_skip =
            Some((recall.followed_by_skip.get(&after).copied().unwrap_or(skipped), Instant::now()));
        self.cache.insert(
            (project, after),
            Cached { entry: recall.entries.get(&after).cloned(), followed_by_skip },
        );
    }
}
