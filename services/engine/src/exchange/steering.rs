//! Which savers a conversation gets, under the holdout and the autopilot. Both decide when it begins.

use strum::VariantArray;

use crate::cache::Earlier;
use crate::conversation::Conversation;
use crate::keys::Key;
use crate::savers::holdout::Unit;
use crate::savers::{AppSettings, Policy, Saver, plan};
use crate::units::BasisPoints;
use crate::wire::Request;

/// The unit that the call counts for. A session in neither arm is one too, so that it is never drawn again.
pub(super) fn join_unit(
    conversation: &mut Conversation,
    earlier: &Earlier,
    policy: &Policy<'_>,
) -> Option<Unit> {
    let unit = match earlier {
        Earlier::Call(..) => {
            conversation.unit.or(policy.session.map(|session| Unit::draw(session.id, BasisPoints(0))))
        }
        Earlier::Unknown => policy.session,
        Earlier::Nothing => {
            let own = Unit::draw(Key(conversation.id), policy.settings.holdout.share_bp);
            policy.session.or(Some(own).filter(Unit::has_arm))
        }
    };
    conversation.unit = unit.filter(Unit::has_arm);
    unit
}

pub(super) fn settings_of(
    conversation: &mut Conversation,
    request: &Request<'_>,
    policy: &Policy<'_>,
) -> AppSettings {
    let mut settings = policy.settings.in_force();
    if conversation.unit.is_some_and(|unit| unit.is_held_out) {
        return settings.without(Saver::VARIANTS);
    }
    if !settings.autopilot.is_on() {
        conversation.paused = None;
        return settings;
    }
    settings.plan.wide |= plan::reads_only_through_a_shell(request);
    // One that began before the autopilot keeps what it has.
    let is_in_use = |saver: &Saver| match saver {
        Saver::PlanReuse => conversation.plan.injection.is_some(),
        Saver::Pruning => !conversation.prune.is_unused(),
        Saver::Caching => false,
    };
    let past_cap = || {
        let past = policy.app.losses.past(settings.autopilot.max_loss_bp, policy.now_ms);
        past.into_iter().filter(|saver| !is_in_use(saver)).collect()
    };
    settings.without(conversation.paused.get_or_insert_with(past_cap))
}
