//! Each organisation's share of the database's connections, and of the memory that large reports take.

use std::sync::Arc;
use std::time::Duration;

use moka::sync::Cache;
use proxium_store::OrgId;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Result};

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// Each has a queue of its own, so that an organisation's reports never delay its revocations.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Work {
    Read,
    Change,
    /// It lasts until the client has the whole report.
    Export,
}

#[derive(Clone)]
pub(crate) struct Turns(Cache<(OrgId, Work), Arc<Semaphore>>);

impl Default for Turns {
    fn default() -> Self {
        Self(Cache::builder().time_to_idle(Duration::from_secs(600)).build())
    }
}

impl Turns {
    pub(crate) async fn take(&self, org: OrgId, work: Work) -> Result<OwnedSemaphorePermit> {
        let at_once = if work == Work::Read { 3 } else { 1 };
        let queue = self.0.get_with((org, work), || Arc::new(Semaphore::new(at_once)));
        let turn = tokio::time::timeout(LONGEST_WAIT, queue.acquire_owned()).await;
        turn.ok().and_then(std::result::Result::ok).ok_or(Error::Busy)
    }
}
