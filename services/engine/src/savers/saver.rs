//! The interface of a saver, and the list of all savers.

use std::sync::{Arc, LazyLock};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::autopilot::AUTO;
use super::states::AnyState;
use super::{AppSettings, Incoming, Pass, SaverSettings, SaverState, States};
use crate::cache::{Editor, PromptCache};
use crate::ledger::Counts;
use crate::units::Money;

/// One way to cut the bill. [`register_saver!`](crate::register_saver) adds it to the list, and it then has
/// its settings, the operations `set_NAME` and `read_NAME`, and its row in the reports.
pub trait Saver: 'static {
    /// The saver's name in operations, reports and stored data. It can never change.
    const NAME: &'static str;
    const TITLE: &'static str;
    /// One sentence on what the saver does.
    const DESCRIPTION: &'static str;
    /// Savers begin, edit and settle in this order, and are listed in it.
    const ORDER: u8;
    /// The values of its setting `mode`, if it has one. The autopilot runs a saver that has `auto`.
    const MODES: &'static [&'static str] = &[];
    /// What it risks, if it changes how the model works. Only a person turns such a trade on.
    const RISK: Option<&'static str> = None;
    /// Whether a session can be kept without it.
    const IS_IN_HOLDOUT: bool = true;

    /// An app's settings. The default must be off.
    type Settings: SaverSettings;
    /// What a conversation remembers between calls.
    type State: SaverState;

    fn is_on(settings: &Self::Settings) -> bool;

    /// The settings for a conversation that must go without the saver.
    fn turned_off(_settings: Self::Settings) -> Self::Settings {
        Self::Settings::default()
    }

    /// Looks at a request, and decides what to do in this call.
    fn begin(
        state: Self::State,
        settings: Self::Settings,
        incoming: &Incoming<'_>,
        cache: &mut PromptCache,
    ) -> Box<dyn Pass>;

    /// What the saver saved, less all that it cost.
    fn net(_counts: &Counts) -> Money {
        Money(0)
    }

    /// The net of calls with no price, at the cautious rate.
    fn assumed_net(_counts: &Counts) -> Money {
        Money(0)
    }

    /// What it could have netted.
    fn potential(_counts: &Counts) -> Option<Potential> {
        None
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Potential {
    /// With a model that does all that it is asked to.
    Ceiling(Money),
    /// On the calls that went without the saver.
    Forecast(Money),
}

/// Adds a [`Saver`] to [`all`].
#[macro_export]
macro_rules! register_saver {
    ($saver:ty) => {
        $crate::savers::submit! { $crate::savers::AnySaver::of::<$saver>() }
    };
}

/// A [`Saver`] without its types, for code that treats all savers alike.
#[derive(Debug)]
pub struct AnySaver {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    /// The name that its settings are stored under.
    pub settings_name: &'static str,
    pub modes: &'static [&'static str],
    pub risk: Option<&'static str>,
    pub is_in_holdout: bool,
    pub is_on: fn(&AppSettings) -> bool,
    pub net: fn(&Counts) -> Money,
    pub assumed_net: fn(&Counts) -> Money,
    pub potential: fn(&Counts) -> Option<Potential>,
    /// Checks settings, and fills in their defaults.
    pub read_settings: fn(&Value) -> serde_json::Result<Value>,
    pub settings_schema: fn(&mut SchemaGenerator) -> Schema,
    pub(crate) editor: Editor,
    pub(crate) turn_off: fn(&mut AppSettings),
    pub(super) read_state: fn(&RawValue) -> Option<Arc<dyn AnyState>>,
    pub(crate) begin: fn(&States, &Incoming<'_>, &mut PromptCache) -> Box<dyn Pass>,
}

inventory::collect!(AnySaver);

impl AnySaver {
    pub const fn of<S: Saver>() -> Self {
        Self {
            name: S::NAME,
            title: S::TITLE,
            description: S::DESCRIPTION,
            settings_name: S::Settings::NAME,
            is_on: |settings| S::is_on(&settings.get()),
            net: S::net,
            assumed_net: S::assumed_net,
            potential: S::potential,
            modes: S::MODES,
            risk: S::RISK,
            is_in_holdout: S::IS_IN_HOLDOUT,
            read_settings: |json| S::Settings::deserialize(json).map(|settings| json!(settings)),
            settings_schema: S::Settings::json_schema,
            editor: Editor(S::ORDER),
            turn_off: |settings| settings.set(S::turned_off(settings.get())),
            read_state: |json| Some(Arc::new(serde_json::from_str::<S::State>(json.get()).ok()?)),
            begin: |states, incoming, cache| {
                S::begin(states.cloned::<S>(), incoming.policy.settings.get(), incoming, cache)
            },
        }
    }

    /// `on` or `off` for a saver that has no modes.
    pub fn mode<'a>(&self, settings: &'a AppSettings) -> &'a str {
        settings
            .mode(self.settings_name)
            .unwrap_or_else(|| if (self.is_on)(settings) { "on" } else { "off" })
    }

    pub fn is_auto(&self, settings: &AppSettings) -> bool {
        settings.mode(self.settings_name) == Some(AUTO)
    }
}

/// Every saver, in order.
pub fn all() -> &'static [&'static AnySaver] {
    static ALL: LazyLock<Vec<&AnySaver>> = LazyLock::new(|| {
        let mut all: Vec<&AnySaver> = inventory::iter::<AnySaver>.into_iter().collect();
        all.sort_by_key(|saver| saver.editor);
        all
    });
    &ALL
}

pub fn of<S: Saver>() -> &'static AnySaver {
    named(S::NAME).expect("every saver is registered")
}

pub fn named(name: &str) -> Option<&'static AnySaver> {
    all().iter().copied().find(|saver| saver.name == name)
}

/// What all savers saved, less all that they cost.
pub fn net_all_in(counts: &Counts) -> Money {
    all().iter().map(|saver| (saver.net)(counts)).sum()
}

/// The same for the savers that a holdout measures.
pub fn net_in_holdout(counts: &Counts) -> Money {
    all().iter().filter(|saver| saver.is_in_holdout).map(|saver| (saver.net)(counts)).sum()
}
