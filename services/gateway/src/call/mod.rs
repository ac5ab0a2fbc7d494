//! The path of a call, from the agent to the provider and back.
//!
//! | Step | Takes | Returns |
//! |---|---|---|
//! | [`admit`] | The agent's body | The request, within the key's rate and the pod's memory |
//! | [`recall`] | The request | What the journal holds of its conversation |
//! | [`choose`] | Both | The targets that it may go to, in order |
//! | [`attempt`] | A target | An attempt that was accepted, refused or not sent |
//! | [`answer`] | An accepted attempt | The reply, or a failure before any output |
//! | [`book`] | An attempt that has ended | Receipts for its record |
//!
//! [`tries`] leads a request through the last three, for one target after another. Whatever holds a call that is not
//! booked yet books it when it is dropped, so a call is booked once even if the agent hangs up or a step panics.

mod admit;
mod answer;
mod attempt;
mod body;
mod book;
mod caller;
mod choose;
mod context;
pub(crate) mod hints;
mod limits;
mod models;
mod outcomes;
mod pass_on;
mod rate_limits;
mod recall;
mod refusal;
mod reply;
mod sessions;
mod stream;
mod trace;
mod tries;

use std::sync::Arc;

use http::HeaderValue;
use proxium_engine::Endpoint;
use proxium_engine::wire::Format;

pub(crate) use self::answer::read_whole;
pub(crate) use self::attempt::Attempt;
pub(crate) use self::body::UnreadBody;
pub use self::caller::Entrance;
pub(crate) use self::caller::{Caller, Identity};
pub(crate) use self::context::Call;
pub(crate) use self::models::list_models;
pub(crate) use self::outcomes::post_outcome;
pub(crate) use self::pass_on::pass_on;
pub(crate) use self::rate_limits::RateLimits;
pub(crate) use self::refusal::{Refusal, guess_format, is_websocket};
pub(crate) use self::reply::{Reply, ReplyBody};
pub(crate) use self::sessions::{Sessions, session_in};
pub use self::trace::TRACE_TARGET;
use self::tries::Tries;
use crate::Pod;

pub(crate) type AgentRequest = http::Request<UnreadBody>;

/// A route whose calls are in the books.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ApiRoute {
    /// What follows `/v1`, here and at the provider.
    pub(crate) path: &'static str,
    pub(crate) format: Format,
    pub(crate) endpoint: Endpoint,
    pub(crate) is_billed: bool,
}

/// The routes that take a conversation.
pub(crate) const API_ROUTES: [ApiRoute; 5] = [
    ApiRoute::billed("/messages", Format::Messages, Endpoint::Answer),
    ApiRoute::billed("/chat/completions", Format::Chat, Endpoint::Answer),
    ApiRoute::billed("/responses", Format::Responses, Endpoint::Answer),
    ApiRoute::billed("/responses/compact", Format::Responses, Endpoint::Side),
    ApiRoute {
        is_billed: false,
        ..ApiRoute::billed("/messages/count_tokens", Format::Messages, Endpoint::Side)
    },
];

impl ApiRoute {
    const fn billed(path: &'static str, format: Format, endpoint: Endpoint) -> Self {
        Self { path, format, endpoint, is_billed: true }
    }
}

pub(crate) async fn serve(
    pod: Arc<Pod>,
    entrance: Entrance,
    route: ApiRoute,
    request: AgentRequest,
) -> Reply {
    let (head, body) = request.into_parts();
    let id = uuid::Uuid::now_v7();
    let mut reply = match Caller::authenticate(&pod, entrance, &head.headers).await {
        Ok(caller) => {
            let call = Call::of_agent(pod, id, route, caller, head);
            match run(&call, body).await {
                Ok(reply) => reply,
                Err(refusal) => book::refused(&call, &refusal).await,
            }
        }
        Err(refusal) => refusal.reply(route.format),
    };
    if let Ok(id) = HeaderValue::try_from(id.to_string()) {
        reply.headers_mut().insert("x-proxium-request-id", id);
    }
    reply
}

/// The request's body is let go when this returns, so a long stream keeps it only if pings may follow.
async fn run(call: &Arc<Call>, body: UnreadBody) -> Result<Reply, Refusal> {
    let (body, mut memory) = admit::read(call, body).await?;
    let doc = body::index(&body, &mut memory)?;
    let admitted = admit::parse(call, &body, &doc)?;
    let mut tries = Tries::new(call, &admitted);

    let recalled = recall::recall(call, &admitted).await;
    let targets = choose::choose(call, &admitted, &recalled)?;
    if let Some(reply) = tries.in_order(&targets, &recalled).await {
        return Ok(reply);
    }
    // The provider may have refused the request only because it lacked the conversation's earlier edits.
    if recalled.is_worth_repeating && tries.was_found_invalid() {
        let recalled = recall::recall_patiently(call, &admitted).await;
        let targets = choose::choose(call, &admitted, &recalled)?;
        tries.set_failures_aside();
        if let Some(reply) = tries.in_order(&targets, &recalled).await {
            return Ok(reply);
        }
    }
    tries.give_up().await
}
