//! Writes calls to the database in batches, and buffers them through an outage.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use proxium_engine::ledger::Metric;
use proxium_store::{ProjectId, Record};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};
use tokio::time::{Instant, sleep, timeout, timeout_at};

use crate::backend::{Backend, Failure};
use crate::directory::Directory;

const MAX_BATCH: usize = 500;
/// How long a call that nobody waits for may wait for company.
const LINGER: Duration = Duration::from_millis(100);
const COMMIT_TIMEOUT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(250);

pub(crate) struct Publisher {
    jobs: mpsc::UnboundedSender<Job>,
    room: Arc<Semaphore>,
    buffer_bytes: usize,
    state: Arc<State>,
}

#[derive(Default)]
struct State {
    failing: AtomicBool,
    /// Calls that found the buffer full. They are counted with the project's next call.
    dropped: Mutex<HashMap<ProjectId, u64>>,
    dropped_total: Counter,
}

impl State {
    fn count_drop(&self, project: ProjectId) {
        *self.dropped.lock().entry(project).or_default() += 1;
        self.dropped_total.inc();
    }
}

struct Job {
    record: Option<(Record, OwnedSemaphorePermit)>,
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
        let (jobs, queue) = mpsc::unbounded_channel();
        let state = Arc::new(State { dropped_total, ..State::default() });
        tokio::spawn(Writer { backend, directory, state: state.clone() }.run(queue));
        Self { jobs, room: Arc::new(Semaphore::new(buffer_bytes)), buffer_bytes, state }
    }

    /// If it is `urgent`, returns something to wait on. There is no point in waiting during an outage.
    pub(crate) fn publish(&self, record: Record, urgent: bool) -> Option<oneshot::Receiver<()>> {
        let Ok(room) = self.room.clone().try_acquire_many_owned(weight(&record)) else {
            self.state.count_drop(record.project);
            return None;
        };
        let (done, stored) =
            (urgent && !self.state.failing.load(Ordering::Relaxed)).then(oneshot::channel).unzip();
        self.jobs.send(Job { record: Some((record, room)), done }).ok().and(stored)
    }

    pub(crate) fn buffered_bytes(&self) -> usize {
        self.buffer_bytes - self.room.available_permits()
    }

    pub(crate) async fn flush(&self, patience: Duration) -> bool {
        let (done, stored) = oneshot::channel();
        self.jobs.send(Job { record: None, done: Some(done) }).is_ok()
            && timeout(patience, stored).await.is_ok()
    }
}

/// Roughly the memory that a record takes up.
fn weight(record: &Record) -> u32 {
    let results = record
        .facts
        .recorded
        .iter()
        .flat_map(|(_, step)| &step.checks)
        .map(|check| 2000 + check.result.len());
    let entry = record.entry.as_ref().map_or(0, |(_, entry)| entry.weight());
    let bytes = 2000 + entry + record.request.trace.as_ref().map_or(0, String::len) + results.sum::<usize>();
    u32::try_from(bytes).unwrap_or(u32::MAX)
}

struct Writer {
    backend: Arc<dyn Backend>,
    directory: Arc<Directory>,
    state: Arc<State>,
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
                        tracing::error!(%error, request = %record.request.id, "the database refused a call's record");
                        self.state.count_drop(record.project);
                    }
                }
            }
            batch.clear();
        }
    }

    fn with_drops<'a>(&self, record: &'a mut Record) -> &'a Record {
        let dropped = self.state.dropped.lock().remove(&record.project);
        record.facts.counts.add(Metric::DroppedEvents, dropped.unwrap_or(0));
        record
    }

    /// Tries until the records are stored, or refused for what they hold.
    async fn write(&self, records: &[&Record]) -> Result<(), Failure> {
        loop {
            let cause = match timeout(COMMIT_TIMEOUT, self.backend.commit(records)).await {
                Ok(Ok(changed)) => {
                    if self.state.failing.swap(false, Ordering::Relaxed) {
                        tracing::info!("the database is back");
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
            if !self.state.failing.swap(true, Ordering::Relaxed) {
                tracing::warn!(
                    cause,
                    "cannot write to the database; calls go on, and their records are buffered"
                );
            }
            sleep(RETRY).await;
        }
    }
}
