//! Writes calls to the database in batches, and buffers them through an outage.
//!
//! A call's record goes down two lanes. Its journal entry is one quick statement, which the answer often waits for.
//! The books are a larger transaction, which gathers many calls and is seldom waited for.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use proxium_backend::{Backend, Failure, ProjectId, Record, RequestLog};
use proxium_engine::ledger::Metric;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::directory::Directory;
use crate::memory::{Pool, Reservation, Tenant};

const MAX_BATCH: usize = 500;
/// How long a call that nobody waits for may wait for company.
const LINGER: Duration = Duration::from_millis(100);
const COMMIT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(250);

/// What must be stored before the answer's last event goes out.
#[derive(Clone, Copy)]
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

/// Calls that were not booked. They are counted with the project's next call.
struct Drops {
    by_project: Mutex<HashMap<ProjectId, u64>>,
    total: Counter,
}

impl Drops {
    fn count(&self, project: ProjectId) {
        *self.by_project.lock().entry(project).or_default() += 1;
        self.total.inc();
    }
}

struct Job {
    record: Option<(Record, Arc<Reservation>)>,
    /// Dropped once this and everything before it is stored.
    done: Option<oneshot::Sender<()>>,
}

impl Publisher {
    pub(crate) fn start(
        backend: Arc<dyn Backend>,
        directory: Arc<Directory>,
        buffer_bytes: usize,
        dropped_total: Counter,
    ) -> Self {
        let drops = Arc::new(Drops { by_project: Mutex::default(), total: dropped_total });
        let [journal, books] = [Part::Journal, Part::Books].map(|part| {
            let (jobs, queue) = mpsc::unbounded_channel();
            let failing = Arc::<AtomicBool>::default();
            let backend = backend.clone();
            let directory = directory.clone();
            let drops = drops.clone();
            tokio::spawn(
                Writer { part, backend, directory, drops, failing: failing.clone() }.run(queue),
            );
            Lane { jobs, failing }
        });
        Self { journal, books, memory: Pool::new(buffer_bytes), drops }
    }

    pub(crate) fn publish(&self, record: Record, tenant: Tenant, urgency: Urgency) -> Receipts {
        let Ok(memory) = self.memory.reserve(tenant, weight(&record)) else {
            self.drops.count(record.project);
            return Receipts::new();
        };
        let entry = record.entry.is_some().then(|| {
            let request = RequestLog { id: record.request.id, ..RequestLog::default() };
            let (asked_for, facts) = Default::default();
            (
                &self.journal,
                Record {
                    request,
                    entry: record.entry.clone(),
                    person: None,
                    asked_for,
                    facts,
                    ..record
                },
                urgency.entry,
            )
        });
        let memory = Arc::new(memory);
        let receipts = entry.into_iter().chain([(&self.books, record, urgency.books)]).filter_map(
            |(lane, record, is_urgent)| {
                // There is no point in waiting during an outage.
                lane.send(
                    Some((record, memory.clone())),
                    is_urgent && !lane.failing.load(Ordering::Relaxed),
                )
            },
        );
        receipts.collect()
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
    fn send(
        &self,
        record: Option<(Record, Arc<Reservation>)>,
        is_urgent: bool,
    ) -> Option<oneshot::Receiver<()>> {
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
            let records: Vec<&Record> = batch
                .iter_mut()
                .filter_map(|job| Some(self.with_drops(&mut job.record.as_mut()?.0)))
                .collect();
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

    fn with_drops<'a>(&self, record: &'a mut Record) -> &'a Record {
        if self.part == Part::Books {
            let dropped = self.drops.by_project.lock().remove(&record.project);
            record.facts.counts.add(Metric::DroppedEvents, dropped.unwrap_or(0));
        }
        record
    }

    /// Tries until the records are stored, or refused for what they hold.
    async fn write(&self, records: &[&Record]) -> Result<(), Failure> {
        loop {
            let writing = async {
                match self.part {
                    Part::Journal => self.backend.remember(records).await.map(|()| Vec::new()),
                    Part::Books => self.backend.commit(records).await,
                }
            };
            let cause = match timeout(COMMIT_TIMEOUT, writing).await {
                Ok(Ok(changed)) => {
                    if self.failing.swap(false, Ordering::Relaxed) {
                        tracing::info!(part = ?self.part, "the database is back");
                    }
                    // The pod that saw the deciding sample or regret follows on its very next request.
                    if !changed.is_empty() {
                        self.directory.reload_or_warn(&changed).await;
                    }
                    return Ok(());
                }
                Ok(Err(error)) if error.permanent => return Err(error),
                Ok(Err(error)) => error.to_string(),
                Err(elapsed) => elapsed.to_string(),
            };
            if !self.failing.swap(true, Ordering::Relaxed) {
                tracing::warn!(cause, part = ?self.part, "cannot write to the database; calls go on, and their records are buffered");
            }
            sleep(RETRY).await;
        }
    }
}
