//! Writes calls to the database in batches, and buffers them through an outage.
//!
//! A call's record goes down two lanes. Its journal entry is one quick statement, which the answer often waits for.
//! The books are a larger transaction, which gathers many calls and is seldom waited for.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use futures_util::future::join_all;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use proxium_backend::books::Booked;
use proxium_backend::{Backend, Failure, ProjectId, Record, journal};
use proxium_engine::ledger::Metric;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout, timeout_at};

use crate::memory::{Pool, Reservation, Tenant};
use crate::metrics::{Dollars, Metrics};
use crate::tenants::{Directory, in_time};

const MAX_BATCH: usize = 500;
/// The longest delay before a batch of records is written.
const LINGER: Duration = Duration::from_millis(100);
const COMMIT_TIMEOUT: Duration = Duration::from_secs(10);

/// The pauses between tries of what must succeed once the backend is back.
pub(crate) fn endless_retries() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_millis(500))
        .with_jitter()
        .without_max_times()
}

/// What must be stored before the answer's last event goes out.
#[derive(Clone, Copy, Default)]
pub(crate) struct Urgency {
    pub(crate) entry: bool,
    pub(crate) books: bool,
}

/// Each ends once its part is stored.
pub(crate) type Receipts = Vec<oneshot::Receiver<()>>;

pub(crate) struct Publisher {
    journal: Lane,
    books: Lane,
    memory: Arc<Pool>,
    drops: Arc<Drops>,
}

struct Lane {
    jobs: mpsc::UnboundedSender<Job>,
    failing: Arc<AtomicBool>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Part {
    Journal,
    Books,
}

/// Calls that were not booked. They are counted with the project's next record.
struct Drops {
    by_project: Mutex<HashMap<ProjectId, u64>>,
    total: Counter,
}

impl Drops {
    fn count(&self, project: ProjectId) {
        *self.by_project.lock().entry(project).or_default() += 1;
        self.total.inc();
    }

    fn add_to<'a>(&self, record: &'a Record) -> Cow<'a, Record> {
        let mut record = Cow::Borrowed(record);
        if let Some(dropped) = self.by_project.lock().remove(&record.project) {
            record.to_mut().facts.counts.add(Metric::DroppedEvents, dropped);
        }
        record
    }
}

/// A record, with the memory that it counts against.
struct Queued {
    record: Record,
    _memory: Reservation,
}

struct Job {
    /// `None` for a job that only waits for those before it.
    record: Option<Arc<Queued>>,
    /// Dropped once this and everything before it is stored.
    done: Option<oneshot::Sender<()>>,
}

impl Publisher {
    pub(crate) fn start(
        backend: Arc<dyn Backend>,
        directory: Arc<Directory>,
        buffer_bytes: usize,
        metrics: &Metrics,
    ) -> Self {
        let drops =
            Arc::new(Drops { by_project: Mutex::default(), total: metrics.dropped_events.clone() });
        let [journal, books] = [Part::Journal, Part::Books].map(|part| {
            let (jobs, queue) = mpsc::unbounded_channel();
            let failing = Arc::<AtomicBool>::default();
            let backend = backend.clone();
            let directory = directory.clone();
            let drops = drops.clone();
            tokio::spawn(
                Writer {
                    part,
                    backend,
                    directory,
                    drops,
                    dollars: metrics.dollars.clone(),
                    failing: failing.clone(),
                }
                .run(queue),
            );
            Lane { jobs, failing }
        });
        Self { journal, books, memory: Pool::new(buffer_bytes), drops }
    }

    pub(crate) fn publish(&self, mut record: Record, tenant: Tenant, urgency: Urgency) -> Receipts {
        // In a long outage, the rest of the buffer is for the bill alone. The pod's cache still has the entry.
        if !self.memory.is_half_free() {
            (record.entry, record.handover, record.facts.plan.recorded) = (None, None, None);
        }
        let Ok(memory) = self.memory.reserve(tenant, weight(&record)) else {
            self.drops.count(record.project);
            return Receipts::new();
        };

        let queued = Arc::new(Queued { record, _memory: memory });
        let mut receipts = Receipts::new();
        if queued.record.entry.is_some() {
            receipts.extend(self.journal.enqueue(queued.clone(), urgency.entry));
        }
        receipts.extend(self.books.enqueue(queued, urgency.books));
        receipts
    }

    pub(crate) fn is_storing_entries(&self) -> bool {
        !self.journal.failing.load(Ordering::Relaxed)
    }

    pub(crate) fn is_failing(&self) -> bool {
        [&self.journal, &self.books].iter().any(|lane| lane.failing.load(Ordering::Relaxed))
    }

    pub(crate) fn buffered_bytes(&self) -> usize {
        self.memory.held_bytes()
    }

    pub(crate) async fn flush(&self, limit: Duration) -> bool {
        let receipts =
            [&self.journal, &self.books].into_iter().filter_map(|lane| lane.send(None, true));
        timeout(limit, join_all(receipts)).await.is_ok()
    }
}

impl Lane {
    fn enqueue(&self, record: Arc<Queued>, is_urgent: bool) -> Option<oneshot::Receiver<()>> {
        // There is no point in waiting during an outage.
        self.send(Some(record), is_urgent && !self.failing.load(Ordering::Relaxed))
    }

    fn send(&self, record: Option<Arc<Queued>>, is_urgent: bool) -> Option<oneshot::Receiver<()>> {
        let (done, stored) = is_urgent.then(oneshot::channel).unzip();
        self.jobs.send(Job { record, done }).ok().and(stored)
    }
}

/// Roughly the memory that a record takes up.
fn weight(record: &Record) -> usize {
    let results = record
        .facts
        .plan
        .recorded
        .iter()
        .flat_map(|(_, step)| &step.checks)
        .map(|check| 2000 + check.result.len());
    let entry = record.entry.as_ref().map_or(0, |(_, entry)| entry.weight());
    2000 + entry + record.request.trace.as_ref().map_or(0, String::len) + results.sum::<usize>()
}

struct Writer {
    part: Part,
    backend: Arc<dyn Backend>,
    directory: Arc<Directory>,
    drops: Arc<Drops>,
    dollars: Arc<Dollars>,
    failing: Arc<AtomicBool>,
}

impl Writer {
    async fn run(self, mut queue: mpsc::UnboundedReceiver<Job>) {
        let mut batch: Vec<Job> = Vec::new();
        while queue.recv_many(&mut batch, MAX_BATCH).await > 0 {
            let deadline = Instant::now() + LINGER;
            while batch.len() < MAX_BATCH && batch.iter().all(|job| job.done.is_none()) {
                let more = MAX_BATCH - batch.len();
                if timeout_at(deadline, queue.recv_many(&mut batch, more)).await.unwrap_or(0) == 0 {
                    break;
                }
            }
            let queued = batch.iter().filter_map(|job| Some(&job.record.as_ref()?.record));
            let records = queued.map(|record| match self.part {
                Part::Books => self.drops.add_to(record),
                Part::Journal => Cow::Borrowed(record),
            });
            let records: Vec<Cow<'_, Record>> = records.collect();
            let records: Vec<&Record> = records.iter().map(AsRef::as_ref).collect();
            if !records.is_empty() && self.write(&records).await.is_err() {
                // One call's bad data must not take the others with it.
                for record in records {
                    if let Err(error) = self.write(&[record]).await {
                        tracing::error!(%error, part = ?self.part, request = %record.request.id, "the database refused a call's record");
                        if self.part == Part::Books {
                            self.drops.count(record.project);
                        }
                    }
                }
            }
            batch.clear();
        }
    }

    /// Tries until the records are stored, or refused for what they hold.
    async fn write(&self, records: &[&Record]) -> Result<(), Failure> {
        let warn_once = |error: &Failure, _| {
            if !self.failing.swap(true, Ordering::Relaxed) {
                tracing::warn!(cause = %error, part = ?self.part, "cannot write to the database; calls go on, and their records are buffered");
            }
        };
        let booked = (|| self.write_once(records))
            .retry(endless_retries())
            .when(|error| !error.permanent)
            .notify(warn_once)
            .await?;
        if self.failing.swap(false, Ordering::Relaxed) {
            tracing::info!(part = ?self.part, "the database is back");
        }
        // The pod that saw the deciding sample or regret follows on its very next request.
        if !booked.changed.is_empty() {
            self.directory.reload_or_warn(&Vec::from_iter(booked.changed)).await;
        }
        let mut payers = BTreeSet::new();
        for record in records {
            let Some(net) = booked.nets.get(&record.request.id) else { continue };
            self.dollars.count(record, *net);
            payers.extend(
                record
                    .key
                    .payers
                    .iter()
                    .filter(|payer| self.directory.budgets.limits(payer))
                    .cloned(),
            );
        }
        // This brings in what other pods have spent. If it fails, the pod's own count stands.
        drop(in_time(self.directory.load_budgets(Some(&Vec::from_iter(payers)))).await);
        Ok(())
    }

    async fn write_once(&self, records: &[&Record]) -> Result<Booked, Failure> {
        let writing = async {
            if self.part == Part::Books {
                return self.backend.commit(records).await;
            }
            let entries = records.iter().flat_map(|record| {
                let of_record = record.entry.iter().chain(&record.handover);
                of_record.map(|(key, entry)| ((record.project, *key), entry.clone()))
            });
            let entries: Vec<_> = entries.collect();
            journal::remember(&*self.backend, &entries).await?;
            Ok(Booked::default())
        };
        timeout(COMMIT_TIMEOUT, writing)
            .await
            .map_err(|elapsed| Failure { cause: elapsed.into(), permanent: false })?
    }
}
