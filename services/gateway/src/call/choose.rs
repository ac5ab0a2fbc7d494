//! The third step: fixes the model, and the targets that the call may go to.

use std::sync::Arc;

use proxium_engine::{cheaper, holdout};

use super::admit::Admitted;
use super::recall::Recalled;
use super::{Call, Refusal, hints};
use crate::routing::{self, StandIn, Target};

/// The targets, in the order in which to try them. A subagent's cheaper ones come before those that it asked for.
pub(super) fn choose(
    call: &Call,
    admitted: &Admitted<'_>,
    recalled: &Recalled,
) -> Result<Vec<Target>, Refusal> {
    let asked = in_order(call, &admitted.request.model, recalled)?;
    let Some((model, first)) = cheaper_model(call, admitted, recalled).zip(asked.first()) else {
        return Ok(asked);
    };
    let mut targets = in_order(call, &model, recalled).unwrap_or_default();
    let stand_in = Arc::new(StandIn { model, instead_of: first.clone() });
    for target in &mut targets {
        // The agent has sent its credential for the model that it asked for.
        target.may_get_own_credential &= target.provider.name == first.provider.name;
        target.stand_in = Some(stand_in.clone());
    }
    targets.extend(asked);
    Ok(targets)
}

fn in_order(call: &Call, model: &str, recalled: &Recalled) -> Result<Vec<Target>, Refusal> {
    let mut targets = allowed_targets(call, model)?;
    let now = call.pod.surroundings.now();
    let is_passed_over =
        |target: &Target| call.pod.target_health.is_passed_over(&call.health_id(target), now);
    routing::put_in_order(&mut targets, recalled.conversation(), is_passed_over, call.seed as u64);
    Ok(targets)
}

/// A conversation under way stays with its model, whatever the settings say now.
fn cheaper_model(call: &Call, admitted: &Admitted<'_>, recalled: &Recalled) -> Option<String> {
    if let Some(conversation) = recalled.conversation() {
        return conversation.cheaper_model().map(str::to_owned);
    }
    let settings = &call.caller.settings;
    let model = settings.get::<cheaper::Settings>().subagent_model?;
    let has_no_holdout = settings.get::<holdout::Settings>().share_bp.0 == 0;
    let is_treated = recalled.session.map_or(has_no_holdout, |unit| !unit.is_held_out);
    let may_be_new = admitted.request.is_first() || recalled.recall.unreadable;
    let is_other = !model.eq_ignore_ascii_case(&admitted.request.model);
    (hints::is_subagent(&call.head.headers) && is_treated && may_be_new && is_other)
        .then_some(model)
}

/// The model's targets, less those that the key or a budget forbids.
pub(super) fn allowed_targets(call: &Call, model: &str) -> Result<Vec<Target>, Refusal> {
    let Call { pod, caller, route, .. } = call;
    caller.check_model(model)?;
    let mut targets = routing::targets(caller, route.format, model);
    if route.is_billed
        && let Err(over_budget) = caller.check_budget(pod)
    {
        targets.retain(|target| target.is_free(&pod.pricer, &caller.project, model));
        if targets.is_empty() {
            return Err(over_budget);
        }
    }
    Ok(targets)
}
