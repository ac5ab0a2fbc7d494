//! What every saver's advice is worded with.

/// How the reader of a piece of advice changes a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Controls {
    /// In the console, or over MCP or REST.
    Settings,
    /// On the local router's command line.
    Flags,
}

impl Controls {
    pub(crate) fn choose(self, as_setting: &'static str, as_flag: &'static str) -> &'static str {
        match self {
            Self::Settings => as_setting,
            Self::Flags => as_flag,
        }
    }
}

/// Such as "90 s" or "3 h".
pub fn duration(seconds: u64) -> String {
    match seconds {
        ..120 => format!("{seconds} s"),
        120..7200 => format!("{} min", seconds / 60),
        7200..172_800 => format!("{} h", seconds / 3600),
        _ => format!("{} days", seconds / 86_400),
    }
}

/// Ends a sentence of advice, in place of "turn it off".
pub(crate) const CAPPED: &str = "the autopilot's cap limits the loss";

/// Such as "4.2%". It rounds down, so that a share never looks as if it had reached a threshold.
pub(crate) fn percent(share: f64) -> String {
    format!("{}%", (share * 1000.0).floor() / 10.0)
}
