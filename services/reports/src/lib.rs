//! The savers' reports and their advice, in English. Every page, operation and summary is made from these.

mod coverage;
pub mod plan;
pub mod prune;
mod settings_rows;
mod statuses;
pub mod warm;
mod wording;

pub use self::coverage::Coverage;
pub use self::settings_rows::SettingsRow;
pub use self::statuses::{AllSavers, AutopilotApp, AutopilotReport, Reports, SaverStatus};
use self::wording::CAPPED;
pub use self::wording::{Activity, Controls, Status, duration};
