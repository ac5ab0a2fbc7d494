//! `GET /v1/models`: the project's routes, and what its provider lists.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use http::request::Parts;
use proxium_engine::window;
use proxium_engine::wire::Format;
use proxium_outbound::Progress;
use serde_json::{Value, json};

use super::reply::own_reply;
use super::{Caller, Entrance, Reply, guess_format};
use crate::Pod;
use crate::routing::Target;
use crate::tenants::Provider;
use crate::upstream::Sending;

const LIST_TIMEOUT: Duration = Duration::from_secs(10);
/// A longer list is left out: parsed, it could take up gigabytes.
const MAX_LIST_BYTES: usize = 4 << 20;
/// The most memory that parsed JSON takes.
const PARSED_BYTES_PER_BYTE: usize = 40;

pub(crate) async fn list_models(pod: &Pod, head: &Parts) -> Reply {
    let format = guess_format("", &head.headers);
    let admit = async {
        let caller = Caller::authenticate(pod, Entrance::Keyed, &head.headers).await?;
        pod.rate_limits.check(pod, &caller).await.map(|()| caller)
    };
    let caller = match admit.await {
        Ok(caller) => caller,
        Err(refusal) => return refusal.reply(format),
    };
    let project = &caller.project;
    let listed =
        tokio::time::timeout(LIST_TIMEOUT, ask(pod, &caller, format, head)).await.ok().flatten();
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
    for model in list.get_mut("models").and_then(Value::as_array_mut).into_iter().flatten() {
        lower_limit(model, caller.settings.get());
    }
    own_reply(StatusCode::OK, "application/json", list.to_string())
}

/// Codex compacts at the limit that its list gives a model, unless its user has set one.
fn lower_limit(model: &mut Value, window: window::Settings) {
    const LIMIT: &str = "auto_compact_token_limit";
    let own_window = model["context_window"].as_u64();
    if let Some(limit) = own_window.and_then(|own| window.limit_under(own))
        && model[LIMIT].as_u64().is_none_or(|own| limit < own)
    {
        model[LIMIT] = limit.into();
    }
}

/// The list of the first provider that speaks the caller's format.
async fn ask(pod: &Pod, caller: &Caller, format: Format, head: &Parts) -> Option<Value> {
    let speaks = |provider: &&Arc<Provider>| {
        provider
            .config
            .formats
            .iter()
            .any(|own| (*own == Format::Messages) == (format == Format::Messages))
    };
    let target = Target::first(caller, caller.providers().iter().find(speaks)?, "");
    let sending = Sending {
        target: &target,
        format,
        path: "/models",
        from_agent: head,
        body: &[],
        progress: Progress::default(),
    };
    let (answer, mut download) = pod.upstream.send(sending).await.ok()?.into_parts();
    let mut memory = pod.memory.empty_reservation(caller.project.tenant());
    while download.read().await.ok()? {
        if !answer.status.is_success() || download.arrived.len() > MAX_LIST_BYTES {
            return None;
        }
        memory.resize(PARSED_BYTES_PER_BYTE * download.arrived.len()).ok()?;
    }
    serde_json::from_slice(&download.arrived).ok().filter(Value::is_object)
}
