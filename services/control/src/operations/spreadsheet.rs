//! Writing CSV that a spreadsheet cannot take for a formula.

use crate::error::{Error, Result};

pub(super) fn write(rows: impl IntoIterator<Item = Vec<String>>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    for row in rows {
        writer.write_record(row).map_err(Error::internal)?;
    }
    let bytes = writer.into_inner().map_err(|error| Error::internal(error.into_error()))?;
    String::from_utf8(bytes).map_err(Error::internal)
}

pub(super) fn money(usd: Option<f64>) -> String {
    usd.map(|usd| format!("{usd:.6}")).unwrap_or_default()
}

/// A spreadsheet would run a name that starts like a formula, also after a semicolon where that is its separator.
pub(super) fn text(name: &str) -> String {
    let defuse = |part: &str| {
        if part.trim_start().starts_with(['=', '+', '-', '@']) {
            format!("'{part}")
        } else {
            part.to_owned()
        }
    };
    name.split(';').map(defuse).collect::<Vec<_>>().join(";")
}
