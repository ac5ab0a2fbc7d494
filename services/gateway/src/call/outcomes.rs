//! `POST /v1/outcomes`: whether a session's work succeeded, as a CI job or a person says.

use std::sync::Arc;
use std::time::Duration;

use http::StatusCode;
use proxium_engine::Endpoint;
use proxium_engine::holdout::Unit;
use proxium_engine::units::BasisPoints;
use proxium_engine::wire::Format;
use serde::Deserialize;
use serde_json::json;

use super::reply::own_reply;
use super::{AgentRequest, ApiRoute, Call, Caller, Entrance, Refusal, Reply, admit};
use crate::Pod;

const MAX_BYTES: usize = 4096;
const PATIENCE: Duration = Duration::from_secs(5);
const ROUTE: ApiRoute = ApiRoute {
    path: "/outcomes",
    format: Format::Chat,
    endpoint: Endpoint::Side,
    is_billed: false,
};

#[derive(Deserialize)]
struct Posted {
    session: String,
    success: bool,
}

pub(crate) async fn post_outcome(pod: Arc<Pod>, request: AgentRequest) -> Reply {
    match record(pod, request).await {
        Ok(recorded) => {
            own_reply(StatusCode::OK, "application/json", json!({"recorded": recorded}).to_string())
        }
        Err(refusal) => refusal.reply(ROUTE.format),
    }
}

/// Returns whether the key's project has such a session.
async fn record(pod: Arc<Pod>, request: AgentRequest) -> Result<bool, Refusal> {
    let (head, body) = request.into_parts();
    let caller = Caller::authenticate(&pod, Entrance::Keyed, &head.headers).await?;
    let call = Call::of_agent(pod.clone(), uuid::Uuid::now_v7(), ROUTE, caller, head);
    let (body, _memory) = admit::read_up_to(&call, body, MAX_BYTES).await?;
    let posted: Posted = serde_json::from_slice(&body).map_err(|error| {
        Refusal::Unreadable(format!(
            r#"it must be like {{"session": "ID", "success": true}}: {error}"#
        ))
    })?;

    // The session may have ended a moment ago, and be its app's first.
    pod.publisher.flush(PATIENCE).await;
    let project = pod.directory.project(call.caller.project.id).ok_or(Refusal::BadKey)?;
    // Whoever posts does not know the session's app.
    let session = posted.session.trim().as_bytes();
    let unit_in =
        |app: &String| Unit::of_session(project.id.0.as_u128(), app, session, BasisPoints(0)).id;
    let units: Vec<_> = project.apps.keys().map(unit_in).collect();
    let noting = pod.backend.note_outcome(project.id, &units, posted.success);
    tokio::time::timeout(PATIENCE, noting)
        .await
        .ok()
        .and_then(Result::ok)
        .ok_or(Refusal::DatabaseAway)
}
