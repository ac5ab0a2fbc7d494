//! A request that is held for pings. It has no `Debug`, since it has a credential and the user's text in it.

use axum::http::request::Parts;
use axum::http::{HeaderValue, Request, header};
use bytes::Bytes;
use proxium_backend::ProjectId;
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::Usage;
use proxium_engine::warm::Schedule;
use proxium_engine::wire::Doc;

use super::held::Claim;
use crate::Pod;
use crate::call::ApiRoute;
use crate::caller::Caller;
use crate::credential::CredentialSummary;
use crate::memory::Reservation;
use crate::project::{Destination, Project};

/// For the task that waits, and the entries that list it.
const OVERHEAD_BYTES: usize = 8 << 10;

/// A request as it went upstream.
pub(crate) struct Sent {
    pub(super) route: ApiRoute,
    pub(super) head: Parts,
    /// In one piece once it is held.
    pub(super) body: Vec<Bytes>,
    provider: String,
    base_url: String,
    model: String,
    is_fallback: bool,
    pub(super) credential: u16,
    /// Until its call has ended.
    under_way: Option<Reservation>,
}

impl Sent {
    /// `None` if the pod is short of memory. The body's pieces keep the agent's own body alive, so its size counts too.
    pub(crate) fn new(
        pod: &Pod,
        project: &Project,
        route: ApiRoute,
        from_agent: &Parts,
        (body, agent_bytes): (Vec<Bytes>, usize),
        destination: &Destination<'_>,
    ) -> Option<Self> {
        if !pod.memory.is_half_free() {
            return None;
        }
        let bytes = agent_bytes + body.iter().map(Bytes::len).sum::<usize>();
        let under_way = pod.memory.reserve(project.tenant(), bytes).ok()?;
        // Headers are copied, because the agent's own share their memory with its connection.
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
        head.headers.insert(header::ACCEPT, HeaderValue::from_static("application/json"));
        Some(Self {
            route,
            head,
            body,
            provider: destination.provider.name.clone(),
            base_url: destination.provider.config.base_url.clone(),
            model: destination.model.to_owned(),
            is_fallback: destination.is_fallback,
            credential: CredentialSummary::of(destination, &from_agent.headers).fingerprint,
            under_way: Some(under_way),
        })
    }

    /// `None` if the provider is gone or has moved. A credential must never follow it to another address.
    pub(super) fn destination<'a>(&'a self, project: &'a Project) -> Option<Destination<'a>> {
        let provider = project.providers.iter().find(|provider| provider.name == self.provider)?;
        (provider.config.base_url == self.base_url).then_some(Destination {
            provider,
            model: &self.model,
            is_fallback: self.is_fallback,
        })
    }

    pub(crate) fn held(
        mut self,
        caller: &Caller,
        call: Answered,
        schedule: Schedule,
    ) -> HeldRequest {
        self.under_way = None;
        if schedule.ends_turn {
            self.head.headers.remove("x-codex-turn-state");
        }
        HeldRequest {
            sent: self,
            project: caller.project.id,
            key_hash: caller.key.config.hash,
            app: caller.app.clone(),
            call,
            schedule,
        }
    }
}

/// The call that a held request made.
pub(crate) struct Answered {
    pub(crate) conversation: u128,
    pub(crate) unit: Option<Unit>,
    pub(crate) started_ms: i64,
    pub(crate) asked_for: String,
    /// The one that answered.
    pub(crate) model: String,
    pub(crate) usage: Usage,
}

pub(crate) struct HeldRequest {
    pub(super) sent: Sent,
    pub(super) project: ProjectId,
    pub(super) key_hash: [u8; 32],
    pub(super) app: String,
    pub(super) call: Answered,
    pub(super) schedule: Schedule,
}

impl HeldRequest {
    pub(super) fn claim(&self) -> Claim {
        let headers =
            self.sent.head.headers.iter().map(|(name, value)| name.as_str().len() + value.len());
        let bytes = self.sent.body.iter().map(Bytes::len).chain(headers).sum::<usize>();
        Claim {
            project: self.project,
            conversation: self.call.conversation,
            started_ms: self.call.started_ms,
            // The allocator rounds a size up by as much as an eighth.
            bytes: OVERHEAD_BYTES + bytes + bytes / 8,
            value: self.schedule.value,
        }
    }

    /// The most memory that an index of its body takes.
    pub(super) fn index_bytes(&self) -> usize {
        Doc::index_bytes(self.sent.body.iter().map(Bytes::len).sum::<usize>() / 2)
    }

    /// Its pieces share the agent's own body, which can be much larger.
    pub(super) fn copy_body(&mut self) {
        self.sent.body = vec![self.sent.body.concat().into()];
    }
}
