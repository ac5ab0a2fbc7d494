//! What a gateway hands over when a call has ended.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use proxium_engine::cache::Miss;
use proxium_engine::conversation::{Entry, Key};
use proxium_engine::ledger::{Price, Usage};
use proxium_engine::savers::Facts;
use proxium_engine::units::Money;
use proxium_engine::{cheaper, plan, prune};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{KeyConfig, OrgId, ProjectId};

/// The status that a call is booked with if the agent left before its end.
pub const AGENT_HUNG_UP: u16 = 499;

/// Everything that one call leaves behind.
#[derive(Clone, Debug, Default)]
pub struct Record {
    pub organisation: OrgId,
    pub project: ProjectId,
    /// As it was when the call began. It is blank on the local router.
    pub key: Arc<KeyConfig>,
    pub repository: Option<String>,
    /// The model's name as the agent wrote it.
    pub asked_for: String,
    pub request: RequestLog,
    pub entry: Option<(Key, Arc<Entry>)>,
    /// For the conversation that a compaction may start next. Only a call with an `entry` has one.
    pub handover: Option<(Key, Arc<Entry>)>,
    pub facts: Facts,
}

#[derive(Clone, Debug, Default)]
pub struct RequestLog {
    pub id: Uuid,
    pub started_at: DateTime<Utc>,
    pub conversation: Uuid,
    /// As the agent names it. Only the local router keeps it.
    pub session: Option<String>,
    /// Only the local router has these.
    pub limits: Vec<Limit>,
    pub source: String,
    pub endpoint: &'static str,
    pub provider: String,
    pub model: String,
    pub status: u16,
    pub skipped: bool,
    pub ping: bool,
    /// The record is of an attempt that failed, after which the call was tried again. The call has its own record.
    pub fell_back: bool,
    /// Present if this failure has made the pod pass the target over.
    pub passed_over_until: Option<DateTime<Utc>>,
    pub cache_miss: Option<Miss>,
    pub usage: Usage,
    pub cost: Option<Money>,
    /// Its usage never came, or not all of it.
    pub estimated: bool,
    pub duration_ms: u64,
    /// Its [`Details`], as JSON.
    pub trace: Option<String>,
}

/// One of a subscription's limits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Limit {
    pub window_minutes: u32,
    pub used_percent: f64,
    /// In Unix seconds.
    pub resets_at: i64,
}

impl RequestLog {
    /// A call that Proxium refused at once is in none.
    pub fn has_conversation(&self) -> bool {
        self.conversation != self.id
    }

    /// What a call with no price counts against its key's budget.
    pub fn assumed_cost(&self) -> Money {
        if self.cost.is_some() { Money(0) } else { Price::CAUTIOUS.cost(self.usage) }
    }
}

/// What the log keeps of a call beside its figures. It can quote the conversation, so it is stored encrypted.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Details {
    #[serde(flatten)]
    pub plan_reuse: plan::Trace,
    #[serde(skip_serializing_if = "prune::Trace::is_empty")]
    pub pruning: prune::Trace,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cheaper_call: Option<cheaper::Trace>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<CallError>,
}

impl Details {
    /// Takes out all that can quote the conversation: plans, arguments and the provider's message.
    pub fn remove_quotes(&mut self) {
        self.plan_reuse.checks.clear();
        for call in &mut self.plan_reuse.calls {
            call.plan.clear();
            call.arguments.clear();
        }
        if let Some(CallError { by: Refuser::Provider, message }) = &mut self.error {
            "only admins and the person who made the call can read why".clone_into(message);
        }
    }
    /// `None` if there is nothing to keep.
    pub fn to_json(&self) -> Option<String> {
        if *self == Self::default() {
            return None;
        }
        serde_json::to_string(self).ok()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CallError {
    pub by: Refuser,
    /// At most 300 characters, with no credential in them.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Refuser {
    Provider,
    Proxium,
}
