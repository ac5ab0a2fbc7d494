//! What a sum is about.

use strum::{EnumString, IntoStaticStr};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Scope {
    App,
    Model,
    Pair,
}

/// What a sum is about: an app, or one of its models or pairs.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Series {
    pub app: String,
    pub scope: Scope,
    /// The model or the pair; empty for an app.
    pub name: String,
}
