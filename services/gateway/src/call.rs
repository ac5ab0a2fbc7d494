//! One call, from the agent to the provider and back.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use proxium_backend::Refuser;
use proxium_engine::conversation::{Lookup, Recall};
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::label;
use proxium_engine::savers::AppState;
use proxium_engine::wire::{Format, Request};
use proxium_engine::{Endpoint, Exchange, Policy};
use uuid::Uuid;

use crate::body::{self, Unread};
use crate::booking::Booking;
use crate::caller::Caller;
use crate::client::Download;
use crate::failure::{Credentials, message_in};
use crate::project::Destination;
use crate::refusal::Refusal;
use crate::relay::AnswerMemory;
use crate::upstream::unreachable;
use crate::workload::Workload;
use crate::{Pod, cloud, relay, sessions, trace, warm};

/// How long to wait for a slow journal once the provider has refused a request that was made without it.
const SECOND_RECALL: Duration = Duration::from_secs(3);

/// A route that takes a conversation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ApiRoute {
    /// After `/v1`, here and at the provider.
    pub(crate) path: &'static str,
    pub(crate) format: Format,
    pub(crate) endpoint: Endpoint,
    pub(crate) billed: bool,
}

/// What there is for the agent.
enum Answered {
    Skipped(Response),
    Whole(Response<()>, Bytes),
    Streaming(Response<()>, Download),
}

impl Answered {
    fn status(&self) -> StatusCode {
        match self {
            Self::Skipped(response) => response.status(),
            Self::Whole(head, _) | Self::Streaming(head, _) => head.status(),
        }
    }
}

pub(crate) async fn serve(
    State(pod): State<Arc<Pod>>,
    route: ApiRoute,
    request: axum::extract::Request,
) -> Response {
    let id = Uuid::now_v7();
    let (parts, body) = request.into_parts();
    let body = Unread(body);
    let mut response = match Caller::authenticate(&pod.directory, &parts.headers) {
        Ok(caller) => {
            respond(
                &pod,
                route,
                &parts,
                body,
                Booking::open(pod.clone(), route, caller, id, trace::begin(&parts.headers)),
            )
            .await
        }
        Err(refusal) => refusal.respond(route.format),
    };
    if let Ok(id) = HeaderValue::try_from(id.to_string()) {
        response.headers_mut().insert("x-proxium-request-id", id);
    }
    response
}

async fn respond(
    pod: &Pod,
    route: ApiRoute,
    parts: &Parts,
    body: Unread,
    mut booking: Booking,
) -> Response {
    booking.credentials = Credentials::of(&parts.headers);
    match answer(pod, route, parts, body, &mut booking).await {
        Ok(Answered::Skipped(response)) => response,
        Ok(Answered::Streaming(head, body)) => {
            booking.relay = booking.exchange.as_ref().map(Exchange::relay);
            head.map(|()| relay::stream(body, route.format, booking))
        }
        Ok(Answered::Whole(head, body)) => match filtered(head.status(), body, &mut booking) {
            Ok(pieces) => {
                booking.answered(head.status()).await;
                head.map(|()| relay::whole(pieces))
            }
            Err(refusal) => refuse(&refusal, route, booking).await,
        },
        Err(refusal) => refuse(&refusal, route, booking).await,
    }
}

async fn refuse(refusal: &Refusal, route: ApiRoute, mut booking: Booking) -> Response {
    match refusal {
        Refusal::Unreachable { cause, .. } => booking.blame(Refuser::Provider, cause),
        own => booking.blame(Refuser::Proxium, &own.to_string()),
    }
    booking.failed(refusal.status()).await;
    refusal.respond(route.format)
}

/// An answer that is not streamed, without its plans and marks.
fn filtered(status: StatusCode, body: Bytes, booking: &mut Booking) -> Result<Vec<Bytes>, Refusal> {
    if !status.is_success() {
        booking.blame(Refuser::Provider, &message_in(&body));
    }
    booking.relay = booking.exchange.as_ref().filter(|_| status.is_success()).map(Exchange::relay);
    let Some(relay) = &mut booking.relay else { return Ok(vec![body]) };
    Workload::of(body.len())
        .run(|| relay.whole(&body))
        .map_err(|error| unreachable(booking.provider(), &error))
}

/// The request's body is let go when this returns, so a long stream keeps it only if pings may follow.
async fn answer(
    pod: &Pod,
    route: ApiRoute,
    parts: &Parts,
    mut body: Unread,
    booking: &mut Booking,
) -> Result<Answered, Refusal> {
    let caller = booking.caller.clone();
    let project = &caller.project;
    booking.is_in_session(sessions::session_in(&parts.headers));
    pod.rate_limits.check(&caller.key.config)?;
    booking.answer_memory = Some(AnswerMemory::new(&pod.memory, project.tenant())?);
    let mut memory = pod.memory.reserve(project.tenant(), 0)?;
    let body = body.read(&parts.headers, &mut memory, body::MAX_BYTES).await?;
    let doc = body::index(&body, &mut memory)?;
    let workload = Workload { bytes: body.len(), values: doc.root().values() };
    let request = workload.run(|| Request::read(route.format, &doc))?;
    booking.asks_for(&request.model);
    caller.check_model(&request.model)?;
    if let Some(code) = request.reference_to_a_skip() {
        return Err(Refusal::ReferenceToSkip(code));
    }

    let mut destinations = project.destinations(route.format, &request.model);
    if route.billed
        && let Err(over_budget) = caller.check_budget()
    {
        destinations
            .retain(|destination| destination.is_free(&pod.pricer, project, &request.model));
        if destinations.is_empty() {
            return Err(over_budget);
        }
    }

    let mut lookup = workload.run(|| Lookup::new(&request, &caller.app));
    let mut overtime = Duration::ZERO;
    loop {
        let recall = booking.recall(&request, &mut lookup, overtime).await;
        let is_first_try = overtime.is_zero();
        pod.metrics.unreadable_journal.inc_by((recall.unreadable && is_first_try).into());
        if pod.publisher.is_storing_entries() {
            pod.journal.forget_superseded(project.id, &lookup, &recall);
        }
        let mut session = sessions::draw(&caller, &parts.headers);
        if let Some((_, entry)) = recall.newest(&lookup) {
            destinations
                .sort_by_cached_key(|destination| destination.label() != entry.conversation.target);
        } else if let Some(session) = &mut session {
            *session = booking.as_first_seen(*session).await;
        }
        let may_recall_again = is_first_try && recall.unreadable && !pod.publisher.is_failing();
        let call = Call {
            pod,
            route,
            parts,
            caller: &caller,
            body: &body,
            workload,
            may_repair: !may_recall_again,
            request: &request,
            lookup: &lookup,
            recall: &recall,
            session,
        };
        let answered = call.attempt_in_order(&destinations, booking).await?;
        let is_invalid =
            matches!(answered.status(), StatusCode::BAD_REQUEST | StatusCode::UNPROCESSABLE_ENTITY);
        if !(may_recall_again && is_invalid) {
            return Ok(answered);
        }
        overtime = SECOND_RECALL;
    }
}

struct Call<'a> {
    pod: &'a Pod,
    route: ApiRoute,
    parts: &'a Parts,
    caller: &'a Caller,
    body: &'a Bytes,
    workload: Workload,
    /// A repair leaves thinking out for good, which is wrong if only the conversation's state was missing.
    may_repair: bool,
    request: &'a Request<'a>,
    lookup: &'a Lookup,
    recall: &'a Recall,
    session: Option<Unit>,
}

impl Call<'_> {
    /// Tries each destination until one answers.
    ///
    /// Once one has failed for the moment, a later one's refusal is not passed on. It may only lack a credential, or
    /// be unable to read another's encrypted reasoning. Agents give up on a refusal, and retry the earlier error.
    async fn attempt_in_order(
        &self,
        destinations: &[Destination<'_>],
        booking: &mut Booking,
    ) -> Result<Answered, Refusal> {
        let mut outcome = Err(Refusal::NoProvider {
            model: label(&self.request.model),
            format: self.route.format,
        });
        let mut retryable = None;
        for (place, destination) in destinations.iter().enumerate() {
            let attempt = match self.attempt(destination, booking).await {
                Ok(Answered::Streaming(head, body)) if place + 1 < destinations.len() => {
                    relay::begun(body, &destination.provider.name)
                        .await
                        .map(|body| Answered::Streaming(head, body))
                }
                other => other,
            };
            let status = attempt.as_ref().map_or_else(Refusal::status, Answered::status);
            if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() {
                retryable = Some((attempt, destination, booking.exchange.take()));
            } else if status.is_success() || (attempt.is_ok() && retryable.is_none()) {
                return attempt;
            } else {
                outcome = attempt;
            }
        }
        let Some((attempt, destination, exchange)) = retryable else { return outcome };
        booking.goes_to(destination);
        booking.exchange = exchange;
        attempt
    }

    async fn attempt(
        &self,
        destination: &Destination<'_>,
        booking: &mut Booking,
    ) -> Result<Answered, Refusal> {
        let Self { pod, route, request, .. } = self;
        let project = &self.caller.project;
        booking.goes_to(destination);
        let new_app = AppState::default();
        let policy = Policy {
            endpoint: route.endpoint,
            settings: project.settings.of_app(&self.caller.app),
            instruction: &project.instruction,
            app: project.apps.get(&self.caller.app).unwrap_or(&new_app),
            profile: destination.provider.config.profile,
            model: destination.model,
            target: &destination.label(),
            circumstances: pod.keeper.circumstances(project.id, destination, &self.parts.headers),
            session: self.session,
            files: pod.agent_files.as_ref(),
            now_ms: booking.started_at.timestamp_millis(),
            seed: rand::random(),
        };
        let exchange =
            self.workload.run(|| Exchange::begin(request, self.lookup, self.recall, &policy));
        let skip = exchange.skip(request);
        if let Some(after) = exchange.selected_after() {
            pod.journal.remember_decision(project.id, after, self.recall, skip.is_some());
        }
        if let Some((reply, settlement)) = skip {
            booking.skipped(settlement).await;
            let headers = [
                (header::CONTENT_TYPE.as_str(), reply.content_type),
                ("x-proxium-skipped", "plan"),
            ];
            return Ok(Answered::Skipped((headers, reply.body).into_response()));
        }

        if let Some(visit) = exchange.visit() {
            pod.keeper.visit(project.id, visit, policy.now_ms);
        }
        let exchange = booking.exchange.insert(exchange);
        loop {
            let body = self.workload.run(|| exchange.upstream_body(request, self.body));
            let response = pod
                .upstream
                .send(destination, (route.format, route.path), self.parts, &body)
                .await?;
            let may_be_pinged = response.status().is_success() && exchange.may_schedule_pings();
            booking.sent = may_be_pinged
                .then(|| {
                    warm::Sent::new(
                        pod,
                        project,
                        *route,
                        self.parts,
                        (body, self.body.len()),
                        destination,
                    )
                })
                .flatten();
            let (mut head, mut body) = relay::split(response);
            relay::refuse_web_page(&head, &mut body, &destination.provider.name).await?;
            if relay::is_stream(&head, request.stream) {
                return Ok(Answered::Streaming(head, body));
            }
            let memory = booking.answer_memory.as_mut().ok_or(Refusal::Busy)?;
            let body = relay::read_whole(body, &destination.provider.name, memory).await?;
            let may_repair = self.may_repair && !head.status().is_success();
            if !may_repair
                || !self.workload.run(|| exchange.repair(request, head.status().as_u16(), &body))
            {
                if destination.provider.config.profile.is_cloud() && !head.status().is_success() {
                    let message = booking
                        .credentials
                        .hidden_in(Refuser::Provider, &message_in(&body), project)
                        .message;
                    let body = cloud::error_in_format(
                        route.format,
                        head.status(),
                        head.headers_mut(),
                        body,
                        &message,
                    );
                    return Ok(Answered::Whole(head, body));
                }
                return Ok(Answered::Whole(head, body));
            }
        }
    }
}
