//! Cache keeping: a longer lifetime and pings that keep a paused conversation's prompt cache, and cache marks for
//! clients that set none.
//!
//! After each answer a conversation is in a [`Pause`]. [`Learned`] knows how an app's pauses have ended, and so which
//! lifetime and how many pings the next is worth. The gateway sends the pings by a [`Schedule`].

mod counts;
mod learned;
mod lifetimes;
mod marks;
mod pass;
mod pause;
mod posting;
mod saver;
mod settings;
mod state;

pub use counts::{Metric, Withheld, count_miss, count_ping, net_all_in};
pub use learned::Learned;
use pass::Pass;
pub use pause::{Kind, LATEST_PERCENT, PING_AT_PERCENT, Pause, ping_worked};
pub use posting::{AppState, Facts};
pub use saver::CacheKeeping;
pub use settings::{Lifetime, Mode, Settings};
pub use state::{Schedule, State, Visit};
