//! What a transcript's first records say about where it comes from.

use std::io::Read;
use std::ops::ControlFlow;

use super::{codex, records, seconds};

/// A transcript with no time in this many records is taken to have none.
const MAX_RECORDS: usize = 32;

#[derive(Default)]
pub(crate) struct Opening {
    /// The first time that the transcript holds.
    pub(crate) began_ms: Option<i64>,
    pub(crate) names_parent: bool,
}

impl Opening {
    pub(crate) fn of(file: impl Read) -> Self {
        let mut opening = Self::default();
        let mut seen = 0;
        // A fault is reported when the whole file is read.
        drop(records::each(file, |record| {
            seen += 1;
            opening.names_parent |= record.get("forkedFrom").is_object()
                || codex::parent_of(record.get("payload")).is_string();
            let of_record = seconds(record.get("timestamp")).map(|time| time * 1000.0);
            let of_export = record.get("info").get("time").get("created").number();
            opening.began_ms = of_record.or(of_export).map(|ms| ms as i64);
            if opening.began_ms.is_some() || seen == MAX_RECORDS || record.get("steps").exists() {
                return ControlFlow::Break(());
            }
            ControlFlow::Continue(())
        }));
        opening
    }
}
