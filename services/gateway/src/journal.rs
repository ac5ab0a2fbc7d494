//! The pod's cache of the journal.

use std::sync::Arc;
use std::time::{Duration, Instant};

use moka::policy::EvictionPolicy;
use moka::sync::Cache;
use proxium_engine::journal::{Entry, Key, Lookup, RETRY_WINDOW, Recall};
use proxium_store::ProjectId;

use crate::backend::Backend;

const CACHE_BYTES: u64 = 8 * 1024 * 1024;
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
    pub(crate) fn new(backend: Arc<dyn Backend>) -> Self {
        let weigh = |_: &(ProjectId, Key), cached: &Cached| {
            200 + cached.entry.as_ref().map_or(0, |entry| entry.weight()) as u32
        };
        let builder = Cache::builder().max_capacity(CACHE_BYTES).weigher(weigh).time_to_live(CACHE_LIFETIME);
        // The newest entry is the one that will be asked for, and the default policy might not admit it.
        Self { backend, cache: builder.eviction_policy(EvictionPolicy::lru()).build() }
    }

    /// Reads the database only if this pod does not know the conversation's last answer.
    pub(crate) async fn recall(&self, project: ProjectId, lookup: &Lookup, patience: Duration) -> Recall {
        let mut recall = Recall::default();
        let Some(newest) = lookup.recent.first() else { return recall };
        let mut wanted: Vec<Key> = lookup
            .restored
            .iter()
            .copied()
            .filter(|key| !self.copy_into(&mut recall, project, *key))
            .collect();
        let restored = wanted.len();
        self.copy_into(&mut recall, project, *newest);
        if lookup.shared || !recall.entries.contains_key(newest) {
            for key in &lookup.recent {
                self.copy_into(&mut recall, project, *key);
            }
            wanted.extend(&lookup.recent);
        }
        if wanted.is_empty() {
            return recall;
        }
        match tokio::time::timeout(patience, self.backend.recall(project, &wanted)).await {
            Ok(Ok(stored)) => {
                for key in &wanted[..restored] {
                    let entry = stored.entries.get(key).cloned();
                    // A recent answer's entry may still be on its way from another pod.
                    if entry.is_some() || !lookup.recent.contains(key) {
                        self.cache.insert((project, *key), Cached { entry, followed_by_skip: None });
                    }
                }
                recall.entries.extend(stored.entries);
                recall.followed_by_skip.extend(stored.followed_by_skip);
            }
            _ => recall.unreadable = true,
        }
        recall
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
        let ambiguous = earlier.is_some_and(|earlier| earlier.plans_digest() != entry.plans_digest());
        let entry = if ambiguous { Arc::new(Entry::clone(entry).without_plans()) } else { entry.clone() };
        self.cache.insert((project, key), Cached { entry: Some(entry), followed_by_skip: None });
    }

    /// An agent that has a newer answer seldom comes back to the one before it, and the database still has that.
    pub(crate) fn forget_superseded(&self, project: ProjectId, lookup: &Lookup, recall: &Recall) {
        if let Some(key) = lookup.superseded(recall) {
            self.cache.invalidate(&(project, key));
        }
    }

    /// Keeps the first decision about what follows an answer, for retries.
    pub(crate) fn remember_decision(&self, project: ProjectId, after: Key, recall: &Recall, skipped: bool) {
        let followed_by_skip =
            Some((recall.followed_by_skip.get(&after).copied().unwrap_or(skipped), Instant::now()));
        self.cache.insert(
            (project, after),
            Cached { entry: recall.entries.get(&after).cloned(), followed_by_skip },
        );
    }
}
