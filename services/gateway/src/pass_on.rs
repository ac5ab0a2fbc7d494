//! Routes that hold no conversation. They go to the provider and back unread, and are not in the books.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header;
use axum::http::request::Parts;
use axum::response::Response;
use proxium_engine::ledger::label;
use proxium_engine::wire::Format;

use crate::body::{self, Unread};
use crate::caller::Caller;
use crate::refusal::{Refusal, guess_format};
use crate::{Pod, relay};

/// OpenAI's limit on a file.
const MAX_UPLOAD_BYTES: usize = 512 << 20;
/// A longer body is not searched for its model.
const MAX_INDEXED_BYTES: usize = 1 << 20;

/// Codex's web search, which it expects beside `/responses`.
pub(crate) async fn search(State(pod): State<Arc<Pod>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let passing = pass_on(&pod, Format::Responses, &parts, Unread(body));
    passing.await.unwrap_or_else(|refusal| refusal.respond(Format::Responses))
}

/// Whatever else a program asks of the local router.
pub(crate) async fn any_route(State(pod): State<Arc<Pod>>, request: Request) -> Response {
    let (parts, body) = request.into_parts();
    let format = guess_format(parts.uri.path(), &parts.headers);
    pass_on(&pod, format, &parts, Unread(body))
        .await
        .unwrap_or_else(|refusal| refusal.respond(format))
}

async fn pass_on(
    pod: &Pod,
    format: Format,
    parts: &Parts,
    mut body: Unread,
) -> Result<Response, Refusal> {
    if parts.headers.contains_key(header::UPGRADE) {
        return Err(Refusal::WebSocket);
    }
    let caller = Caller::authenticate(&pod.directory, &parts.headers)?;
    pod.rate_limits.check(&caller.key.config)?;
    caller.check_budget()?;
    let mut memory = pod.memory.reserve(caller.project.tenant(), body::CALL_BYTES)?;
    let limit = if pod.is_local() { MAX_UPLOAD_BYTES } else { body::MAX_BYTES };
    let body = body.read(&parts.headers, &mut memory, limit).await?;

    let doc = Some(&body)
        .filter(|body| body.len() <= MAX_INDEXED_BYTES)
        .and_then(|body| body::index(body, &mut memory).ok());
    let model = doc.as_ref().map(|doc| doc.root().get("model").text()).unwrap_or_default();
    caller.check_model(&model)?;
    let destinations = caller.project.destinations(format, &model);
    let destination =
        destinations.first().ok_or_else(|| Refusal::NoProvider { model: label(&model), format })?;
    let route = (format, parts.uri.path());
    let body = std::slice::from_ref(&body);
    let answer = match pod.is_local() {
        // Its callers have no gateway key that a redirect could carry away.
        true => pod.upstream.forward(destination, route, parts, body).await?,
        false => pod.upstream.send(destination, route, parts, body).await?,
    };
    let (head, download) = relay::split(answer);
    let chunks = futures_util::stream::try_unfold(download, |mut download| async move {
        let has_more = download.read().await?;
        Ok::<_, std::io::Error>(has_more.then(|| (std::mem::take(&mut download.arrived), download)))
    });
    Ok(head.map(|()| Body::from_stream(chunks)))
}
