//! The first step: lets a call in, and reads its request.

use bytes::Bytes;
use proxium_engine::wire::{Doc, Request};

use super::{Call, Refusal, UnreadBody, body};
use crate::memory::Reservation;
use crate::workload::Workload;

/// A request that the gateway will try to answer.
pub(super) struct Admitted<'a> {
    pub(super) request: Request<'a>,
    /// The text that `request` points into.
    pub(super) body: &'a Bytes,
    pub(super) workload: Workload,
}

/// Returns the body, and the memory that it counts against.
pub(super) async fn read(call: &Call, body: UnreadBody) -> Result<(Bytes, Reservation), Refusal> {
    read_up_to(call, body, body::MAX_BYTES).await
}

pub(super) async fn read_up_to(
    call: &Call,
    body: UnreadBody,
    limit: usize,
) -> Result<(Bytes, Reservation), Refusal> {
    call.pod.rate_limits.check(&call.pod, &call.caller).await?;
    call.reserve_memory()?;
    let mut memory = call.pod.memory.empty_reservation(call.caller.project.tenant());
    let body = body.read(&call.head.headers, &mut memory, limit).await?;
    Ok((body, memory))
}

pub(super) fn parse<'a>(
    call: &Call,
    body: &'a Bytes,
    doc: &'a Doc<'a>,
) -> Result<Admitted<'a>, Refusal> {
    let workload = Workload::of_request(body.len(), doc.root().values());
    let request = workload.run(|| Request::read(call.route.format, doc))?;
    call.set_asked_for(&request.model);
    if let Some(code) = request.reference_to_a_skip() {
        return Err(Refusal::ReferenceToSkip(code));
    }
    // Guards go through the newest results many times over.
    let workload = workload.and(Workload::of(request.newest_results_bytes()));
    Ok(Admitted { request, body, workload })
}
