//! Which savers a conversation gets, under the holdout and the autopilot. Both decide when it begins.

use crate::cache::Earlier;
use crate::conversation::Conversation;
use crate::keys::Key;
use crate::savers::holdout::{self, Unit};
use crate::savers::{self, AppSettings, Policy, autopilot, plan};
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
            let own = Unit::draw(
                Key(conversation.id),
                policy.settings.get::<holdout::Settings>().share_bp,
            );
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
    let mut settings = policy.settings.clone();
    if conversation.unit.is_some_and(|unit| unit.is_held_out) {
        savers::all().iter().for_each(|saver| (saver.turn_off)(&mut settings));
        return settings;
    }
    let autopilot: autopilot::Settings = settings.get();
    if !autopilot.is_on() {
        conversation.paused = None;
        return settings;
    }
    if plan::reads_only_through_a_shell(request) {
        settings.set(plan::Settings { wide: true, ..settings.get() });
    }
    let paused = conversation.paused.get_or_insert_with(|| {
        let mut past_cap = policy.app.losses.past(autopilot.max_loss_bp, policy.now_ms);
        // A conversation that began before the autopilot keeps what it has.
        past_cap.retain(|saver| !conversation.states.has_edited(saver));
        past_cap
    });
    for saver in paused.iter().filter_map(|name| savers::named(name)) {
        (saver.turn_off)(&mut settings);
    }
    settings
}
