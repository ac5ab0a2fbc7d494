//! `GET /v1/models`: the project's routes, and what its provider lists.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use proxium_engine::wire::Format;
use serde_json::{Value, json};

use crate::caller::Caller;
use crate::project::{Destination, Project, Provider};
use crate::refusal::guess_format;
use crate::{Pod, relay};

const LIST_TIMEOUT: Duration = Duration::from_secs(10);
/// A longer list is left out: parsed, it could take up gigabytes.
const MAX_LIST_BYTES: usize = 4 << 20;
/// The most memory that parsed JSON takes.
const PARSED_BYTES_PER_BYTE: usize = 40;

pub(crate) async fn list(State(pod): State<Arc<Pod>>, request: Request) -> Response {
    let (parts, _) = request.into_parts();
    let format = guess_format("", &parts.headers);
    let admit = |caller: Caller| pod.rate_limits.check(&caller.key.config).map(|()| caller);
    let project = match Caller::authenticate(&pod.directory, &parts.headers).and_then(admit) {
        Ok(caller) => caller.project,
        Err(refusal) => return refusal.respond(format),
    };
    let speaks = |provider: &&Provider| {
        provider
            .config
            .formats
            .iter()
            .any(|own| (*own == Format::Messages) == (format == Format::Messages))
    };
    let asked =
        async { ask(&pod, &project, project.providers.iter().find(speaks)?, format, &parts).await };
    let listed = tokio::time::timeout(LIST_TIMEOUT, asked).await.ok().flatten();
    let mut list =
        listed.unwrap_or_else(|| json!({"object": "list", "has_more": false, "data": []}));

    let named = project
        .providers
        .iter()
        .flat_map(|provider| &provider.config.models)
        .filter(|model| !model.contains(['*', '?', '[', '{']));
    if let Some(data) = list.get_mut("data").and_then(Value::as_array_mut) {
        for name in project.routes.keys().chain(named) {
            if !data.iter().any(|model| model["id"] == *name) {
                data.push(json!({"id": name, "object": "model", "type": "model", "display_name": name, "created": 0, "owned_by": "proxium"}));
            }
        }
    }
    Json(list).into_response()
}

async fn ask(
    pod: &Pod,
    project: &Project,
    provider: &Provider,
    format: Format,
    parts: &Parts,
) -> Option<Value> {
    let mut memory = relay::AnswerMemory::new(&pod.memory, project.tenant()).ok()?;
    let destination = Destination { provider, model: "", is_fallback: false };
    let (head, body) =
        relay::split(pod.upstream.send(&destination, (format, "/models"), parts, &[]).await.ok()?);
    let body = relay::read_whole(body, &provider.name, &mut memory)
        .await
        .ok()
        .filter(|body| head.status().is_success() && body.len() <= MAX_LIST_BYTES)?;
    let _parsed = pod.memory.reserve(project.tenant(), PARSED_BYTES_PER_BYTE * body.len()).ok()?;
    serde_json::from_slice(&body).ok().filter(Value::is_object)
}
