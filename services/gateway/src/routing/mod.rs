//! Where a call may go, in which order, and when the next target is tried.

mod fallback;
mod health;
mod target;

use proxium_engine::conversation::Conversation;
use proxium_engine::wire::Format;

pub(crate) use self::fallback::{Fault, is_final, the_agents};
pub(crate) use self::health::{TargetHealth, TargetId};
pub(crate) use self::target::{StandIn, Target};
use crate::call::Caller;

/// A route's targets as they are listed, or else the first provider that lists the model.
pub(crate) fn targets(caller: &Caller, format: Format, model: &str) -> Vec<Target> {
    let speaking =
        || caller.providers().iter().filter(|provider| provider.config.formats.contains(&format));
    let Some(route) = caller.project.routes.get(&model.to_lowercase()) else {
        let first = speaking().find(|provider| provider.models.contains(model));
        return Vec::from_iter(first.map(|provider| Target::first(caller, provider, model)));
    };
    let mut targets: Vec<Target> = Vec::new();
    for listed in route {
        let Some(provider) = speaking().find(|provider| provider.name == listed.provider) else {
            continue;
        };
        let target = if targets.is_empty() {
            Target::first(caller, provider, &listed.model)
        } else {
            Target::fallback(provider, &listed.model)
        };
        targets.push(Target { weight: listed.weight.map_or(0, u16::from), ..target });
    }
    targets
}

/// Puts first the target that holds the conversation's cache, or for a new conversation one that is drawn by weight.
/// Those that are passed over go last, so a call is never refused for want of a target.
pub(crate) fn put_in_order(
    targets: &mut Vec<Target>,
    conversation: Option<&Conversation>,
    is_passed_over: impl Fn(&Target) -> bool,
    random: u64,
) {
    if targets.len() < 2 {
        return;
    }
    let passed_over: Vec<Target> =
        targets.extract_if(.., |target| is_passed_over(target)).collect();
    let has_cache = |target: &Target| {
        conversation.is_some_and(|known| known.is_with(&target.provider.name, &target.model))
    };
    if let Some(first) = targets.iter().position(has_cache).or_else(|| draw(targets, random)) {
        targets[..=first].rotate_right(1);
    }
    targets.extend(passed_over);
}

/// The place of a target, drawn by weight. `None` if none has a weight.
fn draw(targets: &[Target], random: u64) -> Option<usize> {
    let total: u64 = targets.iter().map(|target| u64::from(target.weight)).sum();
    let lot = random.checked_rem(total)?;
    let mut so_far = 0;
    targets.iter().position(|target| {
        so_far += u64::from(target.weight);
        lot < so_far
    })
}
