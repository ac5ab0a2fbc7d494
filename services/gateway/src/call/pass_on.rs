//! Routes that hold no conversation. They go to the provider and back unread.

use std::io;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::StreamExt;
use http::Method;
use proxium_engine::Endpoint;
use proxium_engine::wire::Format;
use proxium_outbound::Progress;

use super::{
    AgentRequest, ApiRoute, Call, Caller, Entrance, Refusal, Reply, ReplyBody, UnreadBody, admit,
    body, book, choose, guess_format, is_websocket,
};
use crate::Pod;
use crate::upstream::Sending;

/// OpenAI's limit on a file.
const MAX_UPLOAD_BYTES: usize = 512 << 20;
/// A longer body is not searched for its model.
const MAX_INDEXED_BYTES: usize = 1 << 20;
/// A POST to one of these costs money. It is in the books as a call with no price, so totals show as partial.
const BILLED_PATHS: [&str; 8] = [
    "/alpha/search",
    "/audio/speech",
    "/audio/transcriptions",
    "/completions",
    "/embeddings",
    "/images/edits",
    "/images/generations",
    "/messages/batches",
];

pub(crate) async fn pass_on(pod: Arc<Pod>, entrance: Entrance, request: AgentRequest) -> Reply {
    let (head, body) = request.into_parts();
    let format = match entrance {
        Entrance::Keyed => Format::Responses,
        Entrance::Local { .. } => guess_format(head.uri.path(), &head.headers),
    };
    if is_websocket(&head.headers) {
        return Refusal::WebSocket.reply(format);
    }
    let caller = match Caller::authenticate(&pod, entrance, &head.headers).await {
        Ok(caller) => caller,
        Err(refusal) => return refusal.reply(format),
    };
    let billed_path = BILLED_PATHS
        .into_iter()
        .find(|path| head.method == Method::POST && *path == head.uri.path());
    let route = ApiRoute {
        path: billed_path.unwrap_or_default(),
        format,
        endpoint: Endpoint::Side,
        is_billed: billed_path.is_some(),
    };
    let call = Call::of_agent(pod, uuid::Uuid::now_v7(), route, caller, head);
    match forward(&call, body).await {
        Ok(reply) => reply,
        Err(refusal) => book::refused(&call, &refusal).await,
    }
}

async fn forward(call: &Arc<Call>, body: UnreadBody) -> Result<Reply, Refusal> {
    let format = call.route.format;
    let limit = if call.caller.is_local() { MAX_UPLOAD_BYTES } else { body::MAX_BYTES };
    let (body, mut memory) = admit::read_up_to(call, body, limit).await?;
    if body.len() <= MAX_INDEXED_BYTES
        && let Ok(doc) = body::index(&body, &mut memory)
    {
        call.set_asked_for(&doc.root().get("model").text());
    }
    let targets = choose::allowed_targets(call, call.asked_for())?;
    let target = targets
        .first()
        .ok_or_else(|| Refusal::NoProvider { model: call.asked_for().to_owned(), format })?;
    let sending = Sending {
        target,
        format,
        path: call.head.uri.path(),
        from_agent: &call.head,
        body: std::slice::from_ref(&body),
        progress: Progress::default(),
    };
    // The local router's callers have no gateway key that a redirect could carry away.
    let upstream = &call.pod.upstream;
    let answer = if call.caller.is_local() {
        upstream.forward(sending).await?
    } else {
        upstream.send(sending).await?
    };
    book::passed_on(call, target, answer.status().as_u16());

    let call = call.clone();
    Ok(answer.map(|download| {
        // The call keeps its memory until the last chunk.
        let chunks =
            futures_util::stream::try_unfold((download, call), |(mut download, call)| async move {
                if !download.read().await? {
                    return io::Result::Ok(None);
                }
                Ok(Some((Bytes::from(std::mem::take(&mut download.arrived)), (download, call))))
            });
        ReplyBody::Stream(chunks.boxed())
    }))
}
