//! The autopilot: what the mode `auto` means. A saver in it starts once the [`Watch`](super::Watch) says that it
//! could pay, and all such savers share one cap on their losses.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, VariantArray};

use super::{AnySaver, AppSettings, AppState, Losses, SaverSettings, all};
use crate::units::{BasisPoints, Money};

/// The mode, as it is spelled for every saver that has it.
pub const AUTO: &str = "auto";

/// It is not stored: the autopilot is on while any saver is in `auto`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema, Display, VariantArray)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[schemars(rename = "AutopilotMode")]
pub enum Mode {
    Off,
    On,
}

impl Mode {
    pub fn of(settings: &AppSettings) -> Self {
        if savers().any(|saver| saver.is_auto(settings)) { Self::On } else { Self::Off }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(rename = "AutopilotSettings")]
pub struct Settings {
    /// What the savers in `auto` may lose together, as a share of the app's spend over 30 days.
    pub max_loss_bp: BasisPoints,
    /// What they may lose however little the app has spent.
    pub allowance_usd: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_loss_bp: BasisPoints(100), allowance_usd: 5.0 }
    }
}

impl SaverSettings for Settings {
    const NAME: &'static str = "autopilot";
}

/// The savers that are safe to leave on, and so have the mode `auto`.
pub fn savers() -> impl Iterator<Item = &'static AnySaver> {
    all().iter().copied().filter(|saver| saver.modes.contains(&AUTO))
}

/// Whether a new conversation gets a saver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Off,
    /// The app's traffic has not shown that it could pay.
    Watching,
    /// It is losing, and the app is past its cap.
    Paused,
    Running,
}

impl Standing {
    pub fn of(saver: &AnySaver, settings: &AppSettings, app: &AppState, now_ms: i64) -> Self {
        if !saver.is_auto(settings) {
            return if (saver.is_on)(settings) { Self::Running } else { Self::Off };
        }
        if app.watch.holds_back(saver.name) {
            Self::Watching
        } else if Cap::of(settings).paused(&app.losses, now_ms).contains(&saver.name) {
            Self::Paused
        } else {
            Self::Running
        }
    }
}

/// An app's cap, with the savers that it is for.
#[derive(Clone, Debug)]
pub struct Cap {
    pub settings: Settings,
    savers: Vec<&'static str>,
}

impl Cap {
    pub fn of(settings: &AppSettings) -> Self {
        let in_auto = savers().filter(|saver| saver.is_auto(settings));
        Self { settings: settings.get(), savers: in_auto.map(|saver| saver.name).collect() }
    }

    /// Only the nets that are negative count, so that one saver's gain hides no other's loss.
    pub fn loss(&self, losses: &Losses, now_ms: i64) -> Money {
        self.savers.iter().map(|saver| losses.loss(saver, now_ms).max(Money(0))).sum()
    }

    pub fn share_of_spend(&self, losses: &Losses, now_ms: i64) -> Money {
        losses.spend(now_ms).share(self.settings.max_loss_bp.0.into(), BasisPoints::WHOLE)
    }

    /// What the loss may reach.
    pub fn allowed(&self, losses: &Losses, now_ms: i64) -> Money {
        self.share_of_spend(losses, now_ms).max(Money::from_usd(self.settings.allowance_usd))
    }

    /// The savers that are losing, if the loss is past what is allowed.
    pub fn paused(&self, losses: &Losses, now_ms: i64) -> Vec<&'static str> {
        if self.loss(losses, now_ms) <= self.allowed(losses, now_ms) {
            return Vec::new();
        }
        self.savers.iter().copied().filter(|saver| losses.loss(saver, now_ms) > Money(0)).collect()
    }

    /// The spend over 30 days that would allow the present loss. `None` if none would.
    pub fn spend_to_resume(&self, losses: &Losses, now_ms: i64) -> Option<Money> {
        let max_loss = u64::from(self.settings.max_loss_bp.0);
        (max_loss > 0).then(|| self.loss(losses, now_ms).share(BasisPoints::WHOLE, max_loss))
    }
}
