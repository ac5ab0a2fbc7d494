//! How hard a request asks the model to think.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use super::json::{Json, quote};
use super::{Request, Rewrite};

/// From the least to the most.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    Display,
    EnumString,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
    Ultra,
}

impl<'a> Request<'a> {
    /// Every place that states an effort: the request's own, and then any in its history.
    fn efforts(&self) -> impl Iterator<Item = (Json<'a>, Effort)> {
        let places = std::iter::once(self.root).chain(self.history_items()).flat_map(|holder| {
            [
                holder.get("output_config").get("effort"),
                holder.get("reasoning").get("effort"),
                holder.get("reasoning_effort"),
            ]
        });
        places.filter_map(|place| Some((place, place.escaped().parse().ok()?)))
    }

    /// The one that holds for the answer.
    pub(crate) fn effort(&self) -> Option<Effort> {
        self.efforts().last().map(|(_, effort)| effort)
    }
}

impl Rewrite<'_, '_> {
    /// Returns whether that changed anything.
    pub(crate) fn cap_effort(&mut self, most: Effort) -> bool {
        let above = self.request.efforts().filter(|(_, effort)| *effort > most);
        above.map(|(place, _)| self.splice.replace(place, quote(&most.to_string()))).count() > 0
    }
}
