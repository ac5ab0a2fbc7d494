//! Prices and sums, and what the savers' reports share.

mod counts;
mod coverage;
mod price;
mod series;
mod settings_rows;
mod wording;

pub use counts::{Counts, Metric, Name};
pub use coverage::Coverage;
pub use price::{Price, Priced};
pub use series::{Scope, Series};
pub use settings_rows::{SettingsRow, settings_for};
pub(crate) use wording::CAPPED;
pub use wording::{Activity, Controls, Status, counted, duration};

pub use crate::wire::{Usage, label};
