//! Which savers a conversation gets, under the holdout and the autopilot. Both decide when it begins.

use crate::cache::Earlier;
use crate::conversation::Conversation;
use crate::keys::Key;
use crate::savers::autopilot::{self, Standing};
use crate::savers::holdout::{self, Unit};
use crate::savers::{self, AnySaver, AppSettings, Policy};
use crate::units::BasisPoints;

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

/// The app's settings, with those savers off that this conversation goes without.
pub(super) fn settings_of(conversation: &mut Conversation, policy: &Policy<'_>) -> AppSettings {
    let mut settings = policy.settings.clone();
    if conversation.unit.is_some_and(|unit| unit.is_held_out) {
        for saver in savers::all().iter().filter(|saver| saver.is_in_holdout) {
            (saver.turn_off)(&mut settings);
        }
        return settings;
    }
    if autopilot::Mode::of(&settings) == autopilot::Mode::Off {
        conversation.paused = None;
        return settings;
    }
    let left_out = conversation.paused.get_or_insert_with(|| {
        let is_left_out = |saver: &&AnySaver| {
            Standing::of(saver, policy.settings, policy.app, policy.now_ms) != Standing::Running
        };
        autopilot::savers().filter(is_left_out).map(|saver| saver.name.to_owned()).collect()
    });
    for saver in left_out.iter().filter_map(|name| savers::named(name)) {
        // A conversation keeps the edits that it got under another mode.
        if saver.is_auto(&settings) && !conversation.states.has_edited(saver.name) {
            (saver.turn_off)(&mut settings);
        }
    }
    settings
}
