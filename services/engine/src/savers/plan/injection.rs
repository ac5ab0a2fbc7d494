//! Which injection a running conversation gets. Changing it rewrites the prompt cache, and on current
//! Claude models it invalidates every signed thinking block.

use strum::Display;

use super::{Injection, Mode, Settings, State, Wording};
use crate::agents::shell_argument;
use crate::savers::Incoming;
use crate::wire::label;

/// Why a request goes without the injection, although the mode is on and the fill gate is open.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Uninstructed {
    /// Signed thinking covers a history that began without it.
    Bound,
    /// The provider refused it.
    Refused,
    /// No tool of the request can carry a plan.
    NoTool,
}

/// The injection for this request; and, if there is none though one is wanted, why.
pub(super) fn choose(
    incoming: &Incoming<'_>,
    state: &State,
    settings: Settings,
    is_warm: bool,
) -> (Option<Injection>, Option<Uninstructed>) {
    let Incoming { request, policy, .. } = incoming;

    let asked_for = label(&request.model);
    let fill_gate = policy.app.gates.fills.get(policy.app.gates.model_behind(&asked_for));
    let is_wanted =
        settings.mode != Mode::Off && fill_gate.is_none_or(|gate| gate.instructs(&settings));
    let has_shell = request.tools.iter().any(|tool| shell_argument(&tool.name.name).is_some());
    let wording = Wording::Second { has_shell, has_scripts: request.takes_scripts };
    // What a new conversation would get.
    let present = is_wanted.then(|| Injection {
        instruction: policy.instruction.clone(),
        wide: settings.wide,
        keep_plans: settings.keep_plans,
        wording: state.injection.as_ref().map_or(wording, |earlier| earlier.wording),
    });
    let chosen = if incoming.is_state_unknown {
        present.as_ref()
    } else if incoming.is_bound {
        state.injection.as_ref()
    } else if settings.mode == Mode::Off || state.refuses_injection {
        None
    } else if state.mode_on && is_warm {
        state.injection.as_ref()
    } else {
        present.as_ref()
    };
    let can_carry = |injection: &&Injection| {
        (injection.wide && request.takes_scripts)
            || request.tools.iter().any(|tool| tool.can_carry_plan())
    };
    let chosen = chosen.filter(can_carry).cloned();
    let reason = present.as_ref().filter(|_| chosen.is_none()).and_then(|present| {
        let reasons = [
            (!can_carry(&present), Uninstructed::NoTool),
            (state.refuses_injection, Uninstructed::Refused),
            (incoming.is_bound, Uninstructed::Bound),
        ];
        reasons.into_iter().find_map(|(applies, reason)| applies.then_some(reason))
    });
    (chosen, reason)
}
