//! Makes sure that every call is booked once, however it ends.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use proxium_engine::journal::{Lookup, Recall};
use proxium_engine::ledger::{Metric, Price, Trace, label};
use proxium_engine::wire::{Answer, Ending, Relay};
use proxium_engine::{Exchange, Outcome, Profile, Settlement};
use proxium_store::{Record, RequestLog};
use tokio::time::Instant;
use tracing::Span;
use uuid::Uuid;

use crate::call::Door;
use crate::caller::Caller;
use crate::project::Destination;
use crate::publisher::{Receipts, Urgency};
use crate::{Pod, trace};

const AGENT_HUNG_UP: u16 = 499;

/// Dropping it books the call as one whose agent hung up, with whatever had arrived by then.
pub(crate) struct Booking {
    pod: Arc<Pod>,
    pub(crate) caller: Arc<Caller>,
    pub(crate) started_at: DateTime<Utc>,
    started: Instant,
    /// How long it has waited for the database.
    waited: Duration,
    span: Span,
    /// `None` once it is booked.
    log: Option<RequestLog>,
    asked_for: String,
    profile: Profile,
    pub(crate) exchange: Option<Exchange>,
    pub(crate) relay: Option<Relay>,
}

impl Booking {
    pub(crate) fn open(pod: Arc<Pod>, door: Door, caller: Caller, id: Uuid, span: Span) -> Self {
        pod.metrics.open_calls.inc();
        let started_at = Utc::now();
        let log = RequestLog {
            id,
            started_at,
            conversation: id,
            source: caller.app.clone(),
            endpoint: door.path,
            ..RequestLog::default()
        };
        Self {
            pod,
            caller: Arc::new(caller),
            started_at,
            started: Instant::now(),
            waited: Duration::ZERO,
            span: if door.billed { span } else { Span::none() },
            log: Some(log).filter(|_| door.billed),
            asked_for: String::new(),
            profile: Profile::default(),
            exchange: None,
            relay: None,
        }
    }

    pub(crate) fn asks_for(&mut self, model: &str) {
        self.asked_for = label(model);
        self.log.iter_mut().for_each(|log| log.model.clone_from(&self.asked_for));
    }

    pub(crate) async fn recall(&mut self, lookup: &Lookup) -> Recall {
        let asked = Instant::now();
        let recall = self
            .pod
            .journal
            .recall(self.caller.project.id, lookup, self.pod.database_wait.saturating_sub(self.waited))
            .await;
        self.waited += asked.elapsed();
        self.pod.metrics.unreadable_journal.inc_by(recall.unreadable.into());
        recall
    }

    pub(crate) fn goes_to(&mut self, destination: &Destination<'_>) {
        self.profile = destination.provider.config.profile;
        if let Some(log) = &mut self.log {
            (log.provider, log.model) = (destination.provider.name.clone(), label(destination.model));
        }
    }

    pub(crate) async fn skipped(&mut self, settlement: Settlement) {
        self.log.iter_mut().for_each(|log| log.skipped = true);
        let stored = self.publish(StatusCode::OK.as_u16(), settlement);
        self.wait_for(stored).await;
    }

    /// The provider answered with `status`, and the relay has seen all that there is of the answer.
    pub(crate) async fn answered(&mut self, status: StatusCode) {
        let mut answer = self.take_answer();
        if !status.is_success() {
            answer.ending = Ending::Failed(status.as_u16());
        }
        let status = if let Ending::Failed(status) = answer.ending { status } else { status.as_u16() };
        let stored = self.settle(status, answer);
        self.wait_for(stored).await;
    }

    /// The call ended without a whole answer from the provider, which says nothing about a skip.
    pub(crate) async fn failed(&mut self, status: StatusCode) {
        let answer = self.take_answer();
        let stored = self.settle(status.as_u16(), answer);
        self.wait_for(stored).await;
    }

    fn take_answer(&mut self) -> Answer {
        self.relay.as_mut().map(Relay::take_answer).unwrap_or_default()
    }

    async fn wait_for(&mut self, stored: Receipts) {
        if !stored.is_empty() {
            let stored = futures_util::future::join_all(stored);
            let asked = Instant::now();
            drop(tokio::time::timeout(self.pod.database_wait.saturating_sub(self.waited), stored).await);
            self.waited += asked.elapsed();
        }
    }

    fn settle(&mut self, status: u16, answer: Answer) -> Receipts {
        let outcome = Outcome { price: self.price(&answer), duration_ms: self.elapsed_ms(), answer };
        let settlement = self.exchange.take().map(|exchange| exchange.settle(&outcome));
        self.publish(status, settlement.unwrap_or_default())
    }

    /// The project's own prices win. An answer can name its model more exactly than the request did.
    fn price(&self, answer: &Answer) -> Option<Price> {
        let (answered, sent) = (label(&answer.model), &self.log.as_ref()?.model);
        let own = [&answered, sent, &self.asked_for]
            .into_iter()
            .find_map(|model| self.caller.project.prices.get(&model.to_lowercase()));
        let listed = |model: &String| self.pod.catalogue.price(self.profile, model, answer.usage.context());
        own.copied()
            .or_else(|| [&answered, sent].into_iter().filter(|model| !model.is_empty()).find_map(listed))
    }

    fn elapsed_ms(&self) -> u64 {
        u64::try_from(self.started.elapsed().as_millis()).unwrap_or(u64::MAX)
    }

    fn publish(&mut self, status: u16, settlement: Settlement) -> Receipts {
        let Some(mut request) = self.log.take() else { return Receipts::new() };
        let Settlement { conversation, entry, urgent, usage, cost, mut facts, trace } = settlement;
        let project = self.caller.project.id;
        let entry = entry.map(|(key, entry)| (key, Arc::new(entry)));
        if let Some((key, entry)) = &entry {
            self.pod.journal.remember(project, *key, entry);
        }
        facts.counts.add(Metric::Requests, 1);
        facts.counts.add(Metric::Errors, status >= 400);
        facts.counts.add(Metric::SkipReplies, request.skipped);
        if !facts.model.is_empty() {
            request.model.clone_from(&facts.model);
            request.conversation = Uuid::from_u128(conversation);
        }
        (request.status, request.usage, request.cost, request.duration_ms) =
            (status, usage, cost, self.elapsed_ms());
        request.trace = (trace != Trace::default()).then(|| serde_json::to_string(&trace).ok()).flatten();
        tracing::debug!(id = %request.id, app = ?request.source, path = request.endpoint, status, request.skipped, "call");

        let key = &self.caller.key;
        let urgency = Urgency {
            entry: urgent,
            books: facts.may_turn_a_gate() || (key.monthly_budget.is_some() && cost.is_some()),
        };
        let record = Record {
            project,
            key: key.id,
            asked_for: std::mem::take(&mut self.asked_for),
            request,
            entry,
            facts,
        };
        self.pod.metrics.count(&record.request);
        trace::end(std::mem::replace(&mut self.span, Span::none()), &record, self.profile);
        self.pod.publisher.publish(record, urgency)
    }
}

impl Drop for Booking {
    fn drop(&mut self) {
        self.pod.metrics.end_call(self.waited);
        if self.log.is_some() {
            let answer = self.take_answer();
            // A client may leave as soon as it has the stop reason.
            self.settle(
                if answer.ending == Ending::Complete { StatusCode::OK.as_u16() } else { AGENT_HUNG_UP },
                answer,
            );
        }
    }
}
