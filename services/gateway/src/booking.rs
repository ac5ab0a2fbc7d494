//! Makes sure that every call is booked once, however it ends.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use proxium_backend::{AGENT_HUNG_UP, CallError, Details, Record, Refuser, RequestLog};
use proxium_engine::conversation::{Lookup, Recall};
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::{Metric, Usage, label};

use proxium_engine::wire::{Answer, Ending, Relay, Request};
use proxium_engine::{Exchange, Outcome, Settlement};

use tokio::time::Instant;
use tracing::Span;
use uuid::Uuid;

use crate::call::ApiRoute;
use crate::caller::Caller;
use crate::failure::Credentials;
use crate::project::{Destination, Tariff};
use crate::publisher::{Receipts, Urgency};
use crate::relay::AnswerMemory;
use crate::workload::Workload;
use crate::{Pod, trace, warm};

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
    tariff: Tariff,
    pub(crate) credentials: Credentials,
    error: Option<CallError>,
    pub(crate) exchange: Option<Exchange>,
    pub(crate) relay: Option<Relay>,
    /// Present if pings may follow.
    pub(crate) sent: Option<warm::Sent>,
    /// Present once the provider has been asked.
    pub(crate) answer_memory: Option<AnswerMemory>,
}

impl Booking {
    pub(crate) fn open(
        pod: Arc<Pod>,
        route: ApiRoute,
        caller: Caller,
        id: Uuid,
        span: Span,
    ) -> Self {
        pod.metrics.open_calls.inc();
        let started_at = Utc::now();
        let log = RequestLog {
            id,
            started_at,
            conversation: id,
            source: caller.app.clone(),
            endpoint: route.path,
            ..RequestLog::default()
        };
        Self {
            pod,
            caller: Arc::new(caller),
            started_at,
            started: Instant::now(),
            waited: Duration::ZERO,
            span: if route.billed { span } else { Span::none() },
            log: Some(log).filter(|_| route.billed),
            asked_for: String::new(),
            tariff: Tariff::default(),
            credentials: Credentials::default(),
            error: None,
            exchange: None,
            relay: None,
            sent: None,
            answer_memory: None,
        }
    }

    pub(crate) fn is_in_session(&mut self, id: Option<&[u8]>) {
        self.log
            .iter_mut()
            .for_each(|log| log.session = id.map(|id| label(&String::from_utf8_lossy(id))));
    }

    pub(crate) fn asks_for(&mut self, model: &str) {
        self.asked_for = label(model);
        self.log.iter_mut().for_each(|log| log.model.clone_from(&self.asked_for));
    }

    /// `overtime` is how long it may wait beyond what Postgres may add to any call.
    pub(crate) async fn recall(
        &mut self,
        request: &Request<'_>,
        lookup: &mut Lookup,
        overtime: Duration,
    ) -> Recall {
        let asked = Instant::now();
        let deadline = asked + self.pod.database_wait.saturating_sub(self.waited) + overtime;
        let recall =
            self.pod.journal.recall(self.caller.project.id, request, lookup, deadline).await;
        self.waited += asked.elapsed();
        recall
    }

    pub(crate) async fn as_first_seen(&mut self, session: Unit) -> Unit {
        let asked = Instant::now();
        let deadline = asked + self.pod.database_wait.saturating_sub(self.waited);
        let unit = self.pod.sessions.as_first_seen(&self.caller, session, deadline).await;
        self.waited += asked.elapsed();
        unit
    }

    pub(crate) fn provider(&self) -> &str {
        self.log.as_ref().map_or("", |log| &log.provider)
    }

    pub(crate) fn goes_to(&mut self, destination: &Destination<'_>) {
        self.tariff = destination.tariff();
        if let Some(log) = &mut self.log {
            log.provider = destination.provider.name.clone();
            log.model = label(destination.model);
        }
    }

    pub(crate) async fn skipped(&mut self, settlement: Settlement) {
        self.log.iter_mut().for_each(|log| log.skipped = true);
        let stored = self.publish(StatusCode::OK.as_u16(), settlement);
        self.wait_for(stored).await;
    }

    /// Says why the call fails, for the request log.
    pub(crate) fn blame(&mut self, by: Refuser, message: &str) {
        self.error = Some(self.credentials.hidden_in(by, message, &self.caller.project));
    }

    /// The provider answered with `status`, and the relay has seen all that there is of the answer.
    pub(crate) async fn answered(&mut self, status: StatusCode) {
        if self.relay.as_ref().is_some_and(|relay| !relay.is_finished()) {
            self.blame(Refuser::Provider, "its answer ended early, or was not in the API's format");
            return self.failed(StatusCode::BAD_GATEWAY).await;
        }
        let mut answer = self.take_answer();
        if !status.is_success() {
            answer.ending = Ending::Failed(status.as_u16());
        }
        let status =
            if let Ending::Failed(status) = answer.ending { status } else { status.as_u16() };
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
            drop(
                tokio::time::timeout(self.pod.database_wait.saturating_sub(self.waited), stored)
                    .await,
            );
            self.waited += asked.elapsed();
        }
    }

    fn settle(&mut self, status: u16, answer: Answer) -> Receipts {
        if !answer.error.is_empty() {
            self.blame(Refuser::Provider, &answer.error);
        }
        // An agent that hangs up does not undo the call. A provider that refused it, or was not reached, bills nothing.
        let was_accepted = self.relay.is_some() || status == AGENT_HUNG_UP;
        let estimate = self
            .exchange
            .as_ref()
            .filter(|_| was_accepted)
            .and_then(|exchange| exchange.estimate(&answer));
        self.log.iter_mut().for_each(|log| log.estimated = estimate.is_some());
        let mut outcome =
            Outcome { answer, estimate, priced: None, duration_ms: self.elapsed_ms() };
        let models = (self.asked_for.as_str(), outcome.answer.model.as_str());
        outcome.priced =
            self.tariff.price(&self.pod.pricer, &self.caller.project, models, outcome.metered());
        let workload = Workload::of(outcome.answer.size());
        let settlement =
            self.exchange.take().map(|exchange| workload.run(|| exchange.settle(&outcome)));
        self.publish(status, settlement.unwrap_or_default())
    }

    fn elapsed_ms(&self) -> u64 {
        u64::try_from(self.started.elapsed().as_millis()).unwrap_or(u64::MAX)
    }

    fn publish(&mut self, status: u16, settlement: Settlement) -> Receipts {
        let Some(mut request) = self.log.take() else { return Receipts::new() };
        let Settlement {
            conversation,
            entry,
            urgent,
            usage,
            cost,
            mut facts,
            trace,
            pruning,
            cache_miss,
            pings,
        } = settlement;
        let project = self.caller.project.id;
        let entry = entry.map(|(key, entry)| (key, Arc::new(entry)));
        if let Some((key, entry)) = &entry {
            self.pod.journal.remember(project, *key, entry);
        }
        facts.counts.add_request(status);
        facts.counts.add(Metric::SkipReplies, request.skipped);
        if !facts.model.is_empty() {
            request.model.clone_from(&facts.model);
            request.conversation = Uuid::from_u128(conversation);
        }
        request.status = status;
        if let Some((sent, schedule)) = self.sent.take().zip(pings) {
            let call = warm::Answered {
                conversation,
                unit: facts.unit,
                started_ms: facts.at_ms,
                asked_for: self.asked_for.clone(),
                model: facts.model.clone(),
                usage,
            };
            warm::keep(&self.pod, sent.held(&self.caller, call, schedule));
        }
        request.cache_miss = cache_miss;
        request.usage = usage;
        request.cost = cost;
        request.duration_ms = self.elapsed_ms();
        let unexplained = (status >= 400 && status != AGENT_HUNG_UP)
            .then(|| CallError { by: Refuser::Provider, message: "it gave no reason".to_owned() });
        request.trace =
            Details { plan_reuse: trace, pruning, error: self.error.take().or(unexplained) }
                .to_json();
        tracing::debug!(id = %request.id, app = ?request.source, path = request.endpoint, status, request.skipped, "call");

        let key = &self.caller.key.config;
        let urgency = Urgency {
            entry: urgent,
            books: facts.is_urgent()
                || (self.caller.budgets().next().is_some() && usage != Usage::default()),
        };
        let record = Record {
            project,
            key: key.id,
            person: key.person.clone(),
            asked_for: std::mem::take(&mut self.asked_for),
            request,
            entry,
            facts,
        };
        self.pod.metrics.count(&record.request);
        trace::end(std::mem::replace(&mut self.span, Span::none()), &record, self.tariff.profile);
        self.pod.publisher.publish(record, self.caller.project.tenant(), urgency)
    }
}

impl Drop for Booking {
    fn drop(&mut self) {
        self.pod.metrics.end_call(self.waited);
        if self.log.is_some() {
            let answer = self.take_answer();
            // A client may leave as soon as it has the stop reason.
            self.settle(
                if answer.ending == Ending::Complete {
                    StatusCode::OK.as_u16()
                } else {
                    AGENT_HUNG_UP
                },
                answer,
            );
        }
    }
}
