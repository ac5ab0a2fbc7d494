//! What a conversation remembers of cache keeping, and what the gateway is told of its pings.

use serde::{Deserialize, Serialize};

use super::Pause;
use crate::cache::LastCall;
use crate::savers::SaverState;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    /// The one that began with the last call.
    pub(super) pause: Option<Pause>,
    /// A pod holds that call's request for pings. Otherwise they are only forecast.
    pub(super) is_held: bool,
    pub(super) refuses_marks: bool,
    /// The first tokens, if the agent has them cached for an hour and the rest not.
    pub(super) lasting_tokens: u64,
    /// The provider has cached it for an hour, where the agent asked for less.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) is_lengthened: bool,
    /// The provider was asked for an hour, and wrote for minutes.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(super) ignores_longer_marks: bool,
}

impl SaverState for State {}

impl State {
    pub(crate) fn is_blank(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn may_have_been_pinged(&self, last_call: &LastCall, now_ms: i64) -> bool {
        self.is_held
            && self
                .pause
                .is_some_and(|pause| now_ms - last_call.started_ms() >= pause.interval_ms())
    }
}

/// A request that is to be pinged, until its conversation moves on. How often is worked out before each ping.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// With the lifetime that was chosen.
    pub pause: Pause,
    /// When the cache was last renewed.
    pub renewed_ms: i64,
    /// The pings that the pause has had already.
    pub sent: u8,
    /// The model has answered in words, and the user is next.
    pub ends_turn: bool,
}

/// A call in a conversation whose last request is held by some pod.
#[derive(Clone, Copy, Debug)]
pub struct Visit {
    pub conversation: u128,
    pub held_since_ms: i64,
    /// False for a side call, which leaves the pings going.
    pub moves_on: bool,
    pub may_have_been_pinged: bool,
}
