//! The savers' reports and their advice, in English. Every page, operation and summary is made from these.

mod app;
mod coverage;
pub mod plan;
pub mod prune;
mod savings;
mod settings_rows;
mod status;
pub mod warm;
pub mod window;
mod wording;

pub use self::app::Books;
pub use self::coverage::Coverage;
pub use self::savings::{AllSavers, Autopilot, AutopilotApp, AutopilotReport, SaverStatus};
pub use self::settings_rows::SettingsRow;
pub use self::status::{Activity, Status};
use self::wording::{CAPPED, percent};
pub use self::wording::{Controls, duration};
