//! Server-sent events: finding their ends in a stream of bytes, and writing them.

use std::borrow::Cow;

use super::json::{Doc, Json};
use super::splice::Splice;

/// A buffer that one large event has grown past this is given back.
pub(super) const KEPT_BUFFER_BYTES: usize = 256 * 1024;

/// Cuts a byte stream into whole events, each with the blank line that ends it.
#[derive(Debug, Default)]
pub(super) struct Framer {
    unfinished: Vec<u8>,
}

impl Framer {
    pub(super) fn push(&mut self, chunk: &[u8], mut each: impl FnMut(&[u8])) {
        // A blank line can begin in the bytes that were already searched.
        let from = self.unfinished.len().saturating_sub(2);
        if self.unfinished.is_empty() {
            let used = split_events(chunk, 0, &mut each);
            self.unfinished.extend_from_slice(&chunk[used..]);
        } else {
            self.unfinished.extend_from_slice(chunk);
            let used = split_events(&self.unfinished, from, &mut each);
            self.unfinished.drain(..used);
            if used > KEPT_BUFFER_BYTES {
                self.unfinished.shrink_to_fit();
            }
        }
    }

    /// What the stream ended with, if that was not a blank line.
    pub(super) fn take_rest(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.unfinished)
    }

    pub(super) fn buffered(&self) -> usize {
        self.unfinished.len()
    }
}

fn split_events(bytes: &[u8], from: usize, each: &mut impl FnMut(&[u8])) -> usize {
    let mut start = 0;
    for newline in memchr::memchr_iter(b'\n', &bytes[from..]).map(|at| at + from) {
        let end = match bytes[newline + 1..] {
            _ if newline < start => continue,
            [b'\n', ..] => newline + 2,
            [b'\r', b'\n', ..] => newline + 3,
            _ => continue,
        };
        each(&bytes[start..end]);
        start = end;
    }
    start
}

/// One event as it arrived.
#[derive(Clone, Copy, Debug)]
pub(super) struct Event<'a>(pub(super) &'a str);

impl<'a> Event<'a> {
    pub(super) fn data(self) -> Cow<'a, str> {
        let mut start = 0;
        let mut lines =
            memchr::memchr_iter(b'\n', self.0.as_bytes()).chain([self.0.len()]).filter_map(|end| {
                let line = self.0.get(std::mem::replace(&mut start, end + 1)..end)?;
                data_of(line.strip_suffix('\r').unwrap_or(line))
            });
        let first = Cow::Borrowed(lines.next().unwrap_or_default());
        lines.fold(first, |data, line| Cow::Owned(data.into_owned() + "\n" + line))
    }

    /// This event with `splice` applied to its data.
    pub(super) fn spliced(self, splice: Splice) -> Cow<'a, str> {
        if splice.is_empty() {
            Cow::Borrowed(self.0)
        } else {
            Cow::Owned(self.with_data(&splice.apply(&self.data())))
        }
    }

    /// Indexes an event that was held, and applies the edits that `edit` makes.
    pub(super) fn edited(self, edit: impl FnOnce(Json<'_>, &mut Splice)) -> Cow<'a, str> {
        let mut splice = Splice::default();
        if let Ok(doc) = Doc::parse(&self.data()) {
            edit(doc.root(), &mut splice);
        }
        self.spliced(splice)
    }

    /// This event with other data, and its other lines as they were.
    fn with_data(self, data: &str) -> String {
        let mut event = String::with_capacity(data.len() + 256);
        let mut data = Some(data);
        for line in self.0.split_inclusive('\n') {
            if data_of(line).is_none() {
                event.push_str(line);
            } else if let Some(data) = data.take() {
                let newline = if line.ends_with("\r\n") { "\r\n" } else { "\n" };
                data.lines().for_each(|part| event.extend(["data: ", part, newline]));
            }
        }
        event
    }
}

fn data_of(line: &str) -> Option<&str> {
    let value = line.trim_start_matches('\u{feff}').strip_prefix("data:")?;
    Some(value.strip_prefix(' ').unwrap_or(value))
}

pub(super) fn named(name: &str, data: impl std::fmt::Display) -> String {
    format!("event: {name}\ndata: {data}\n\n")
}

pub(super) fn unnamed(data: impl std::fmt::Display) -> String {
    format!("data: {data}\n\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_the_same_for_every_chunk_size() {
        let stream = "event: a\ndata: 1\n\n: note\r\n\r\n\ndata: 2\ndata:3\n\ndata: rest";
        for size in 1..stream.len() {
            let (mut framer, mut events) = (Framer::default(), Vec::new());
            for chunk in stream.as_bytes().chunks(size) {
                framer.push(chunk, |event| events.push(String::from_utf8(event.to_vec()).unwrap()));
            }
            assert_eq!(
                events,
                ["event: a\ndata: 1\n\n", ": note\r\n\r\n", "\ndata: 2\ndata:3\n\n"]
            );
            assert_eq!(Event(&events[2]).data(), "2\n3");
            assert_eq!(framer.take_rest(), b"data: rest");
        }
    }

    #[test]
    fn new_data_keeps_the_other_lines() {
        let event = Event("id: 7\r\nevent: a\r\ndata: 1\r\ndata: 2\r\n\r\n");
        assert_eq!(event.with_data("9"), "id: 7\r\nevent: a\r\ndata: 9\r\n\r\n");
    }
}
