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

/// Such as "1 call" or "2 calls".
pub(crate) fn counted(count: impl Into<i128>, noun: &str) -> String {
    match count.into() {
        1 => format!("1 {noun}"),
        count => format!("{count} {noun}s"),
    }
}
