//! What a gateway hands over when a call has ended.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use proxium_engine::cache::Miss;
use proxium_engine::conversation::{Entry, Key};
use proxium_engine::ledger::{Price, Usage};
use proxium_engine::savers::Facts;
use proxium_engine::units::Money;
use uuid::Uuid;

use crate::ProjectId;

/// Everything that one call leaves behind.
#[derive(Clone, Debug)]
pub struct Record {
    pub project: ProjectId,
    pub key: Uuid,
    /// The model's name as the agent wrote it.
    pub asked_for: String,
    pub request: RequestLog,
    pub entry: Option<(Key, Arc<Entry>)>,
    pub facts: Facts,
}

#[derive(Clone, Debug, Default)]
pub struct RequestLog {
    pub id: Uuid,
    pub started_at: DateTime<Utc>,
    pub conversation: Uuid,
    pub source: String,
    pub endpoint: &'static str,
    pub provider: String,
    pub model: String,
    pub status: u16,
    pub skipped: bool,
    pub ping: bool,
    pub cache_miss: Option<Miss>,
    pub usage: Usage,
    pub cost: Option<Money>,
    /// Its usage never came, or not all of it.
    pub estimated: bool,
    pub duration_ms: u64,
    /// A [`Trace`](proxium_engine::plan::Trace), as JSON.
    pub trace: Option<String>,
}

impl RequestLog {
    /// What a call with no price counts against its key's budget.
    pub fn assumed_cost(&self) -> Money {
        if self.cost.is_some() { Money(0) } else { Price::CAUTIOUS.cost(self.usage) }
    }
}
