//! Tries a call's targets one after another, until one answers.

use std::sync::Arc;

use http::{HeaderValue, StatusCode};
use proxium_engine::{Exchange, Policy};

use super::admit::Admitted;
use super::attempt::{Attempt, Failure};
use super::recall::Recalled;
use super::reply::own_reply;
use super::{Call, Refusal, Reply, answer, book};
use crate::pings;
use crate::routing::{self, Fault, Target};

/// Dropping it books the failures that the agent has not been given.
pub(super) struct Tries<'a> {
    call: &'a Arc<Call>,
    admitted: &'a Admitted<'a>,
    /// Any of these may yet be the agent's answer.
    failures: Vec<Failure<Exchange>>,
    /// How many failures have been booked.
    booked: u8,
}

impl<'a> Tries<'a> {
    pub(super) fn new(call: &'a Arc<Call>, admitted: &'a Admitted<'a>) -> Self {
        Self { call, admitted, failures: Vec::new(), booked: 0 }
    }

    /// `None` if no target has answered.
    pub(super) async fn in_order(
        &mut self,
        targets: &[Target],
        recalled: &Recalled,
    ) -> Option<Reply> {
        let call = self.call;
        let is_routed = targets.len() > 1;
        for (place, target) in targets.iter().enumerate() {
            let exchange = self.begin(target, recalled);
            if let Some(reply) = skip(call, self.admitted, target, &exchange, recalled).await {
                return Some(reply);
            }
            let attempt = Attempt::new(call, target, exchange).among_others(is_routed);
            let has_next = place + 1 < targets.len();
            let mut failure = match try_one(call, self.admitted, attempt, recalled, has_next).await
            {
                Ok(reply) => {
                    if is_routed {
                        call.pod.target_health.note_success(&call.health_id(target));
                    }
                    return Some(reply);
                }
                Err(failure) => failure,
            };
            if is_routed {
                self.note_failure(target, &mut failure);
            }
            let is_final = target.stand_in.is_none()
                && targets[..place].iter().all(|earlier| earlier.stand_in.is_some())
                && routing::is_final(target, failure.ended.status, call.credential(target).is_own);
            self.failures.push(failure);
            if is_final {
                break;
            }
        }
        None
    }

    pub(super) fn was_found_invalid(&self) -> bool {
        self.failures.iter().any(|failure| matches!(failure.ended.status, 400 | 422))
    }

    /// Books the failures so far as attempts that were made again.
    pub(super) fn set_failures_aside(&mut self) {
        for failure in std::mem::take(&mut self.failures) {
            failure.ended.book_as_superseded(self.booked);
            self.booked += 1;
        }
    }

    /// Books the call as failed, and returns the failure that the agent gets.
    pub(super) async fn give_up(mut self) -> Result<Reply, Refusal> {
        let call = self.call;
        // What a cheaper model said is never the agent's answer.
        let of_stand_ins =
            self.failures.extract_if(.., |failure| failure.ended.target().stand_in.is_some());
        for failure in of_stand_ins {
            failure.ended.book_as_superseded(self.booked);
            self.booked += 1;
        }
        let failed =
            self.failures.iter().map(|failure| (failure.ended.target(), failure.ended.status));
        let Some(place) = routing::the_agents(failed) else {
            return Err(Refusal::NoProvider {
                model: call.asked_for().to_owned(),
                format: call.route.format,
            });
        };
        let Failure { ended, reply, .. } = self.failures.remove(place);
        self.set_failures_aside();
        ended.book_and_wait().await;
        Ok(reply)
    }

    /// Lets the savers decide, for this target.
    fn begin(&self, target: &Target, recalled: &Recalled) -> Exchange {
        let Call { pod, caller, .. } = &**self.call;

        let policy = Policy {
            endpoint: self.call.route.endpoint,
            settings: &caller.settings,
            instruction: &caller.project.instruction,
            app: caller.app_state(),
            profile: target.provider.config.profile,
            model: &target.model,
            provider: &target.provider.name,
            cheaper_model: target.stand_in.as_ref().map(|stand_in| stand_in.model.as_str()),
            circumstances: pings::circumstances(
                pod,
                caller.project.id,
                target,
                self.call.route,
                &self.call.head.headers,
            ),
            thread: recalled.thread,
            session: recalled.session,
            files: pod.surroundings.agent_files.as_ref(),
            now_ms: self.call.started_at.timestamp_millis(),
            seed: self.call.seed,
        };
        let Admitted { request, workload, .. } = self.admitted;
        workload.run(|| Exchange::begin(request, &recalled.lookup, &recalled.recall, &policy))
    }

    fn note_failure(&self, target: &Target, failure: &mut Failure<Exchange>) {
        let status = failure.ended.status;
        if Fault::of(status) == Fault::Request {
            return;
        }
        let Call { pod, caller, .. } = &**self.call;
        let until = pod.target_health.note_failure(
            self.call.health_id(target),
            failure.retry_after(),
            pod.surroundings.now(),
        );
        if let Some(until) = until {
            tracing::warn!(project = %caller.project.id.0, target = ?target.label(), status, %until, "a target is failing, so it is passed over");
        }
        failure.ended.passed_over_until = until;
    }
}

impl Drop for Tries<'_> {
    fn drop(&mut self) {
        self.set_failures_aside();
    }
}

/// The reply, if a saver answers in place of the model.
async fn skip(
    call: &Call,
    admitted: &Admitted<'_>,
    target: &Target,
    exchange: &Exchange,
    recalled: &Recalled,
) -> Option<Reply> {
    let skip = exchange.skip(&admitted.request);
    if let Some(after) = exchange.needs().selected_after {
        call.pod.journal.remember_decision(
            call.caller.project.id,
            after,
            &recalled.recall,
            skip.is_some(),
        );
    }
    let (written, settlement) = skip?;
    book::skipped(call, target, settlement).await;
    let mut reply = own_reply(StatusCode::OK, written.content_type, written.body);
    reply.headers_mut().insert("x-proxium-skipped", HeaderValue::from_static("plan"));
    Some(reply)
}

/// Sends the request to one target, and again after each repair.
async fn try_one(
    call: &Call,
    admitted: &Admitted<'_>,
    mut attempt: Attempt<Exchange>,
    recalled: &Recalled,
    has_next: bool,
) -> Result<Reply, Failure<Exchange>> {
    let Admitted { request, body, workload } = admitted;
    if let Some(visit) = attempt.exchange.needs().visit {
        call.pod.keeper.visit(call.caller.project.id, visit, call.started_at.timestamp_millis());
    }
    // A repair leaves thinking out for good, which is wrong if only the conversation's state was missing.
    let may_repair = !recalled.is_worth_repeating;
    loop {
        let upstream_body = workload.run(|| attempt.exchange.upstream_body(request, body));
        if attempt.exchange.needs().may_ping {
            attempt.for_pings = pings::Sent::new(call, upstream_body.clone(), body.len());
        }
        let mut failure = match attempt.send(&upstream_body).await {
            Ok(accepted) => return answer::answer(accepted, request.stream, has_next).await,
            Err(failure) => failure,
        };
        let Failure { ended, refusal_body, .. } = &mut failure;
        if !may_repair
            || !workload.run(|| ended.attempt.exchange.repair(request, ended.status, refusal_body))
        {
            return Err(failure);
        }
        attempt = failure.ended.attempt;
    }
}
