//! A request that is held for pings. Its types have no `Debug`, since they have a credential and the user's text.

use bytes::Bytes;
use http::request::Parts;
use http::{HeaderValue, Request, header};
use proxium_backend::digest;
use proxium_engine::Settlement;
use proxium_engine::holdout::Unit;
use proxium_engine::warm::Schedule;
use proxium_engine::wire::Doc;

use super::held::Claim;
use crate::call::{ApiRoute, Call, Identity, session_in};
use crate::memory::Reservation;
use crate::routing::Target;

/// For the task that waits, and the entries that list it.
const OVERHEAD_BYTES: usize = 8 << 10;

/// A request's body as it went upstream, while its call is under way.
pub(crate) struct Sent {
    body: Vec<Bytes>,
    _memory: Reservation,
}

impl Sent {
    /// `None` if the pod is short of memory. The body's pieces keep the agent's own body alive, so its size counts too.
    pub(crate) fn new(call: &Call, body: Vec<Bytes>, agent_bytes: usize) -> Option<Self> {
        let pool = &call.pod.memory;
        if !pool.is_half_free() {
            return None;
        }
        let bytes = agent_bytes + body.iter().map(Bytes::len).sum::<usize>();
        Some(Self { body, _memory: pool.reserve(call.caller.project.tenant(), bytes).ok()? })
    }
}

pub(super) struct HeldRequest {
    pub(super) route: ApiRoute,
    pub(super) head: Parts,
    pub(super) body: Bytes,
    pub(super) identity: Identity,
    pub(super) target: Target,
    /// The fingerprint of the credential that it was sent with.
    pub(super) credential: u16,
    pub(super) asked_for: String,
    /// The model that answered.
    pub(super) model: String,
    pub(super) conversation: u128,
    pub(super) unit: Option<Unit>,
    pub(super) started_ms: i64,
    pub(super) schedule: Schedule,
}

impl HeldRequest {
    /// What it would take to hold the request of this call.
    pub(super) fn claim(call: &Call, sent: &Sent, conversation: u128, schedule: Schedule) -> Claim {
        let headers =
            call.head.headers.iter().map(|(name, value)| name.as_str().len() + value.len());
        let bytes = sent.body.iter().map(Bytes::len).chain(headers).sum::<usize>();
        Claim {
            project: call.caller.project.id,
            conversation,
            session: session_in(&call.head.headers).map(|id| digest(&String::from_utf8_lossy(id))),
            started_ms: call.started_at.timestamp_millis(),
            // The allocator rounds a size up by as much as an eighth.
            bytes: OVERHEAD_BYTES + bytes + bytes / 8,
            value: schedule.pause.expiry_cost,
        }
    }

    /// The body is copied, since its pieces share the agent's own, which can be much larger.
    pub(super) fn new(
        call: &Call,
        target: &Target,
        sent: &Sent,
        settlement: &Settlement,
        schedule: Schedule,
    ) -> Self {
        Self {
            route: call.route,
            head: head_for_pings(&call.head, schedule),
            body: sent.body.concat().into(),
            identity: call.caller.identity.clone(),
            target: target.clone(),
            credential: call.credential(target).fingerprint,
            asked_for: call.asked_for().to_owned(),
            model: settlement.facts.model.clone(),
            conversation: settlement.conversation,
            unit: settlement.facts.unit,
            started_ms: call.started_at.timestamp_millis(),
            schedule,
        }
    }

    /// The most memory that an index of its body takes.
    pub(super) fn index_bytes(&self) -> usize {
        Doc::index_bytes(self.body.len() / 2)
    }
}

/// The headers are copied, because the agent's own share their memory with its connection.
fn head_for_pings(from_agent: &Parts, schedule: Schedule) -> Parts {
    let (mut head, ()) = Request::new(()).into_parts();
    head.method = from_agent.method.clone();
    head.uri = from_agent.uri.to_string().parse().unwrap_or_default();
    for (name, value) in &from_agent.headers {
        if let Ok(mut copy) = HeaderValue::from_bytes(value.as_bytes()) {
            copy.set_sensitive(true);
            head.headers.append(name, copy);
        }
    }
    head.headers.remove("idempotency-key");
    if schedule.ends_turn {
        head.headers.remove("x-codex-turn-state");
    }
    head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
    head
}
