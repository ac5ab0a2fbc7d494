//! The third step: fixes the model, and the targets that the call may go to.

use super::admit::Admitted;
use super::recall::Recalled;
use super::{Call, Refusal};
use crate::routing::{self, Target};

/// The targets, in the order in which to try them.
pub(super) fn choose(
    call: &Call,
    admitted: &Admitted<'_>,
    recalled: &Recalled,
) -> Result<Vec<Target>, Refusal> {
    let mut targets = allowed_targets(call, &admitted.request.model)?;
    let now = call.pod.surroundings.now();
    let is_passed_over =
        |target: &Target| call.pod.target_health.is_passed_over(&call.health_id(target), now);
    routing::put_in_order(&mut targets, recalled.conversation(), is_passed_over, call.seed as u64);
    Ok(targets)
}

/// The model's targets, less those that the key or a budget forbids.
pub(super) fn allowed_targets(call: &Call, model: &str) -> Result<Vec<Target>, Refusal> {
    let Call { pod, caller, route, .. } = call;
    caller.check_model(model)?;
    let mut targets = routing::targets(caller, route.format, model);
    if route.is_billed
        && let Err(over_budget) = caller.check_budget()
    {
        targets.retain(|target| target.is_free(&pod.pricer, &caller.project, model));
        if targets.is_empty() {
            return Err(over_budget);
        }
    }
    Ok(targets)
}
