//! The last step: prices a call that has ended, lets the savers settle it, and hands its record to the publisher.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use futures_util::future::join_all;
use proxium_backend::{AGENT_HUNG_UP, CallError, Details, Record, Refuser, RequestLog};
use proxium_engine::ledger::{Metric, label};
use proxium_engine::wire::{Answer, Metered};
use proxium_engine::{Exchange, Settle, Settlement, cheaper};
use proxium_prices::PricedCall;
use tokio::time::timeout_at;
use uuid::Uuid;

use super::attempt::{Attempt, Ended, Outcome};
use super::{Call, Refusal, Reply, hints, sessions, trace};
use crate::pings;
use crate::publisher::{Receipts, Urgency};
use crate::routing::{StandIn, Target};
use crate::workload::Workload;

/// More than any call has attempts. Their ids are this far below the call's, so that the log has them before it.
const MAX_ATTEMPTS: u128 = 64;

/// Everything that goes into a call's record.
struct Closing<'a> {
    /// `None` if the call ended before a target was chosen.
    target: Option<&'a Target>,
    log: RequestLog,
    error: Option<CallError>,
    settlement: Settlement,
}

impl<'a> Closing<'a> {
    fn new(call: &Call, target: Option<&'a Target>, status: u16) -> Self {
        let session = sessions::session_in(&call.head.headers).filter(|_| !call.is_ping);
        let log = RequestLog {
            id: call.id,
            started_at: call.started_at,
            session: session.map(|id| label(&String::from_utf8_lossy(id))),
            limits: call.limits.lock().clone(),
            source: call.caller.app().to_owned(),
            endpoint: call.route.path,
            provider: target.map(|target| target.provider.name.clone()).unwrap_or_default(),
            model: label(target.map_or(call.asked_for(), |target| &target.model)),
            status,
            ping: call.is_ping,
            duration_ms: call.elapsed_ms(),
            ..RequestLog::default()
        };
        Self { target, log, error: None, settlement: Settlement::default() }
    }
}

/// Books a call that Proxium itself has refused, and returns the agent's reply.
pub(super) async fn refused(call: &Call, refusal: &Refusal) -> Reply {
    let (by, message) = refusal.reason();
    let closing = Closing {
        error: Some(call.error(by, &message)),
        ..Closing::new(call, None, refusal.status().as_u16())
    };
    wait_for(call, publish(call, closing)).await;
    refusal.reply(call.route.format)
}

pub(super) async fn skipped(call: &Call, target: &Target, settlement: Settlement) {
    let mut closing = Closing { settlement, ..Closing::new(call, Some(target), 200) };
    closing.log.skipped = true;
    wait_for(call, publish(call, closing)).await;
}

/// Books a call whose answer goes to the agent unread, and so has no price.
pub(super) fn passed_on(call: &Call, target: &Target, status: u16) {
    let mut closing = Closing::new(call, Some(target), status);
    closing.settlement.facts.counts.add(Metric::Unpriced, status < 400);
    publish(call, closing);
}

/// Books a call that was dropped while no attempt was under way.
pub(super) fn abandoned(call: &Call) {
    let mut closing = Closing::new(call, None, call.abandoned_status());
    if std::thread::panicking() {
        closing.error = Some(call.error(Refuser::Proxium, &Refusal::Internal.to_string()));
    }
    publish(call, closing);
}

impl<E: Settle> Ended<E> {
    /// Books the attempt as its call's last.
    pub(crate) fn book(self) -> Receipts {
        self.book_as(|_| {})
    }

    /// Also waits until what the next call needs is stored.
    pub(super) async fn book_and_wait(self) {
        let call = self.attempt.call.clone();
        wait_for(&call, self.book()).await;
    }

    fn book_as(self, amend: impl FnOnce(&mut RequestLog)) -> Receipts {
        let Self { attempt, outcome, status, error, duration_ms, passed_over_until } = self;
        let Attempt { call, target, exchange, is_among_others, for_pings } = attempt;
        let (answer, estimate) = match outcome {
            Outcome::NotSent => (Answer::default(), None),
            Outcome::Refused => (Answer::refused(status), None),
            Outcome::Accepted(answer) => {
                let estimate = exchange.estimate(&answer);
                (*answer, estimate)
            }
        };
        let mut billed = proxium_engine::Outcome { answer, estimate, priced: None, duration_ms };
        billed.priced = target.price(
            &call.pod.pricer,
            &call.caller.project,
            call.asked_for(),
            &billed.answer.model,
            billed.metered(),
        );
        // A saver's panic must not cost the call its place in the books.
        let settling = AssertUnwindSafe(|| {
            Workload::of(billed.answer.size()).run(|| exchange.settle(&billed))
        });
        let mut settlement =
            catch_unwind(settling).unwrap_or_else(|_| Settlement::of_bill(&billed, &target.model));
        settlement.urgent |= is_among_others;
        count_choice_of_model(&call, &target, &billed, &mut settlement);
        if let Some(sent) = for_pings {
            pings::keep(&call, &target, sent, &settlement);
        }

        let mut closing =
            Closing { error, settlement, ..Closing::new(&call, Some(&target), status) };
        closing.log.estimated = billed.estimate.is_some();
        closing.log.duration_ms = duration_ms;
        closing.log.passed_over_until = passed_over_until;
        amend(&mut closing.log);
        publish(&call, closing)
    }
}

impl Ended<Exchange> {
    /// Books a failed attempt whose call was tried again. `number` counts such attempts, from 0.
    pub(super) fn book_as_superseded(mut self, number: u8) {
        self.attempt.exchange.supersede();
        self.book_as(|log| {
            log.id = Uuid::from_u128(log.id.as_u128() - MAX_ATTEMPTS + u128::from(number));
            log.fell_back = true;
        });
    }
}

/// Adds what a subagent's cheaper model has saved, and what other choices would have.
fn count_choice_of_model(
    call: &Call,
    target: &Target,
    billed: &proxium_engine::Outcome,
    settlement: &mut Settlement,
) {
    let Some(cost) = settlement.cost.filter(|_| !call.is_ping) else { return };
    let (pricer, facts) = (&call.pod.pricer, &mut settlement.facts);
    if let Some(StandIn { instead_of, .. }) = target.stand_in.as_deref() {
        let tokens = Metered { stated_cost: None, ..billed.metered().clone() };
        let asked = instead_of.price(pricer, &call.caller.project, call.asked_for(), "", &tokens);
        facts.counts.add(cheaper::Metric::Money, asked.map_or(0, |asked| (asked.cost - cost).0));
    }
    let priced = PricedCall {
        model: &facts.model,
        metered: billed.metered(),
        cost,
        effort: settlement.effort,
        is_subagent: hints::is_subagent(&call.head.headers),
    };
    pricer.count_choices(&priced, &mut facts.counts);
}

fn publish(call: &Call, closing: Closing<'_>) -> Receipts {
    let Call { pod, caller, .. } = call;
    if !closing.log.fell_back {
        call.mark_booked();
    }
    if !call.route.is_billed {
        return Receipts::new();
    }
    let profile = closing.target.map(|target| target.provider.config.profile).unwrap_or_default();
    let (entry, decides) = (closing.settlement.urgent, closing.settlement.facts.is_urgent());
    let record = record_of(call, closing);
    let spends_budget = pod.directory.budgets.count(&record);
    let urgency = Urgency { entry, books: decides || spends_budget };
    let request = &record.request;
    tracing::debug!(id = %request.id, app = ?request.source, path = request.endpoint, status = request.status, skipped = request.skipped, "call");
    if let Some((key, entry)) = &record.entry {
        pod.journal.remember(record.project, *key, entry);
    }
    pod.metrics.count(request);
    if !request.fell_back {
        trace::end(&call.span, &record, profile);
    }
    pod.publisher.publish(record, caller.project.tenant(), urgency)
}

fn record_of(call: &Call, Closing { mut log, mut error, settlement, .. }: Closing<'_>) -> Record {
    let Settlement {
        conversation,
        entry,
        handover,
        usage,
        cost,
        mut facts,
        trace,
        pruning,
        cheaper_call,
        cache_miss,
        ..
    } = settlement;
    if log.fell_back {
        facts.counts.add(Metric::FailedAttempts, 1);
    } else {
        facts.counts.add_request(log.status);
    }
    facts.counts.add(Metric::SkipReplies, log.skipped);
    if !facts.model.is_empty() {
        log.model.clone_from(&facts.model);
    }
    if log.status >= 400 && log.status != AGENT_HUNG_UP {
        error.get_or_insert_with(|| call.error(Refuser::Provider, "it gave no reason"));
    }
    Record {
        organisation: call.caller.project.organisation,
        project: call.caller.project.id,
        key: call.caller.key.as_ref().map(|key| key.config.clone()).unwrap_or_default(),
        repository: hints::repository(&call.head.headers),
        asked_for: call.asked_for().to_owned(),
        request: RequestLog {
            // A call that never reached the savers is in no conversation.
            conversation: if conversation == 0 { log.id } else { Uuid::from_u128(conversation) },
            trace: Details { plan_reuse: trace, pruning, cheaper_call, error }.to_json(),
            usage,
            cost,
            cache_miss,
            ..log
        },
        entry: entry.map(|(key, entry)| (key, Arc::new(entry))),
        handover: handover.map(|(key, entry)| (key, Arc::new(entry))),
        facts,
    }
}

async fn wait_for(call: &Call, receipts: Receipts) {
    if !receipts.is_empty() {
        // If the time runs out, the record is stored a little later.
        drop(call.wait_for_backend(|deadline| timeout_at(deadline, join_all(receipts))).await);
    }
}
