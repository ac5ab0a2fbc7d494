//! Cuts long texts, with a mark.

/// The longest error or answer that is kept for a page.
pub(crate) const MAX_KEPT_CHARS: usize = 64_000;

pub(crate) fn shorten(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => {
            format!("{}… ({} more characters)", &text[..end], text[end..].chars().count())
        }
        None => text.to_owned(),
    }
}
