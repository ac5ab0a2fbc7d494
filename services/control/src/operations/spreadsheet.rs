//! Writing CSV that a spreadsheet cannot take for a formula.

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
