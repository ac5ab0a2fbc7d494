//! One call, from the agent to the provider and back.

use std::borrow::Cow;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use proxium_engine::journal::{Lookup, Recall};
use proxium_engine::ledger::{Books, label, settings_for};
use proxium_engine::wire::{Doc, Format, Request};
use proxium_engine::{Endpoint, Exchange, Policy};
use uuid::Uuid;

use crate::body::Unread;
use crate::booking::Booking;
use crate::caller::Caller;
use crate::client::Download;
use crate::project::Destination;
use crate::refusal::Refusal;
use crate::{Pod, relay, trace};

const HUGE_BODY: usize = 8 * 1024 * 1024;

/// A route that takes a conversation.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Door {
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

pub(crate) async fn serve(
    State(pod): State<Arc<Pod>>,
    door: Door,
    request: axum::extract::Request,
) -> Response {
    let id = Uuid::now_v7();
    let (parts, body) = request.into_parts();
    let body = Unread(body);
    let mut response = match Caller::authenticate(&pod.directory, &parts.headers) {
        Ok(caller) => {
            respond(
                &pod,
                door,
                &parts,
                body,
                Booking::open(pod.clone(), door, caller, id, trace::begin(&parts.headers)),
            )
            .await
        }
        Err(refusal) => refusal.respond(door.format),
    };
    if let Ok(id) = HeaderValue::try_from(id.to_string()) {
        response.headers_mut().insert("x-proxium-request-id", id);
    }
    response
}

async fn respond(pod: &Pod, door: Door, parts: &Parts, body: Unread, mut booking: Booking) -> Response {
    match answer(pod, door, parts, body, &mut booking).await {
        Ok(Answered::Skipped(response)) => response,
        Ok(Answered::Streaming(head, body)) => {
            booking.relay = booking.exchange.as_ref().map(Exchange::relay);
            head.map(|()| relay::stream(body, door.format, booking))
        }
        Ok(Answered::Whole(head, mut body)) => {
            booking.relay =
                booking.exchange.as_ref().filter(|_| head.status().is_success()).map(Exchange::relay);
            if let Some(Cow::Owned(cut)) =
                booking.relay.as_mut().map(|relay| aside_if_huge(&body, || relay.whole(&body)))
            {
                body = cut.into();
            }
            booking.answered(head.status()).await;
            head.map(|()| Body::from(body))
        }
        Err(refusal) => {
            booking.failed(refusal.status()).await;
            refusal.respond(door.format)
        }
    }
}

/// The request's body is let go when this returns, so a long stream does not keep it.
async fn answer(
    pod: &Pod,
    door: Door,
    parts: &Parts,
    mut body: Unread,
    booking: &mut Booking,
) -> Result<Answered, Refusal> {
    let caller = booking.caller.clone();
    let project = &caller.project;
    pod.limits.admit(&caller.key, booking.started_at)?;
    let room = pod.limits.room(project.id);
    let (body, _room) = body.read(&parts.headers, &room).await?;
    let doc = aside_if_huge(&body, || Doc::from_bytes(&body))?;
    let request = aside_if_huge(&body, || Request::read(door.format, &doc))?;
    booking.asks_for(&request.model);

    let mut lookup = aside_if_huge(&body, || Lookup::new(&request, &caller.app));
    let mut recall = booking.recall(&lookup).await;
    if lookup.widen(&request, &recall) {
        recall.entries.extend(booking.recall(&lookup).await.entries);
    }
    if pod.publisher.is_storing_entries() {
        pod.journal.forget_superseded(project.id, &lookup, &recall);
    }

    let mut destinations = project.destinations(door.format, &request.model);
    if let Some((_, entry)) = recall.newest(&lookup) {
        destinations.sort_by_cached_key(|destination| destination.label() != entry.conversation.target);
    }
    let call = Call {
        pod,
        door,
        parts,
        caller: &caller,
        body: &body,
        request: &request,
        lookup: &lookup,
        recall: &recall,
    };
    let mut outcome = Err(Refusal::NoProvider { model: label(&request.model), format: door.format });
    for (place, destination) in destinations.iter().enumerate() {
        outcome = match call.attempt(destination, booking).await {
            Ok(Answered::Streaming(head, body)) if place + 1 < destinations.len() => {
                relay::begun(body, &destination.provider.name)
                    .await
                    .map(|body| Answered::Streaming(head, body))
            }
            other => other,
        };
        let overloaded =
            |status: StatusCode| status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error();
        match &outcome {
            Err(_) => {}
            Ok(Answered::Whole(head, _)) if overloaded(head.status()) => {}
            Ok(_) => break,
        }
    }
    outcome
}

/// Work on a huge body takes long enough to hold up other tenants' streams on this thread.
fn aside_if_huge<T>(body: &Bytes, work: impl FnOnce() -> T) -> T {
    if body.len() > HUGE_BODY { tokio::task::block_in_place(work) } else { work() }
}

struct Call<'a> {
    pod: &'a Pod,
    door: Door,
    parts: &'a Parts,
    caller: &'a Caller,
    body: &'a Bytes,
    request: &'a Request<'a>,
    lookup: &'a Lookup,
    recall: &'a Recall,
}

impl Call<'_> {
    async fn attempt(
        &self,
        destination: &Destination<'_>,
        booking: &mut Booking,
    ) -> Result<Answered, Refusal> {
        let (Self { pod, door, request, .. }, project) = (self, &self.caller.project);
        booking.goes_to(destination);
        let policy = Policy {
            endpoint: door.endpoint,
            settings: settings_for(&project.plan_settings, &self.caller.app),
            pruning: settings_for(&project.prune_settings, &self.caller.app),
            instruction: &project.instruction,
            books: project.apps.get(&self.caller.app).unwrap_or(Books::EMPTY),
            profile: destination.provider.config.profile,
            model: destination.model,
            target: &destination.label(),
            files: pod.agent_files.as_ref(),
            now_ms: booking.started_at.timestamp_millis(),
            seed: rand::random(),
        };
        let exchange =
            aside_if_huge(self.body, || Exchange::begin(request, self.lookup, self.recall, &policy));
        let skip = exchange.skip(request);
        if let Some(after) = exchange.selected_after() {
            pod.journal.remember_decision(project.id, after, self.recall, skip.is_some());
        }
        if let Some((reply, settlement)) = skip {
            booking.skipped(settlement).await;
            let headers =
                [(header::CONTENT_TYPE.as_str(), reply.content_type), ("x-proxium-skipped", "plan")];
            return Ok(Answered::Skipped((headers, reply.body).into_response()));
        }

        let exchange = booking.exchange.insert(exchange);
        loop {
            let body = aside_if_huge(self.body, || exchange.upstream_body(request, self.body));
            let (head, body) = relay::split(
                pod.upstream.send(destination, (door.format, door.path), self.parts, &body).await?,
            );
            if relay::is_stream(&head, request.stream) {
                return Ok(Answered::Streaming(head, body));
            }
            let body = relay::read_whole(body, &destination.provider.name).await?;
            if head.status().is_success() || !exchange.repair(request, head.status().as_u16(), &body) {
                return Ok(Answered::Whole(head, body));
            }
        }
    }
}
