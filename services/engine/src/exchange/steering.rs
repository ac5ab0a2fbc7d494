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
        Earlier::Call(..) => conversation
            .unit
            .or(policy.session.map(|session| Unit::draw(session.id, BasisPoints(0)))),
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
    let paused = conversation.paused.take().unwrap_or_else(|| {
        let past_cap = policy.app.losses.past(settings.autopilot.max_loss_bp, policy.now_ms);
        // One that began before the autopilot keeps what it has.
        past_cap.into_iter().filter(|saver| !conversation.depends_on(*saver)).collect()
    });
    settings.without(conversation.paused.insert(paused))
}
