//! A file's JSON objects: one to a line, indented, or in an array; plain, or compressed.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::ControlFlow;

use encoding_rs_io::DecodeReaderBytesBuilder;
use proxium_engine::wire::{Doc, Json};
use serde_json::value::RawValue;

use super::Unreadable;

pub(super) const MAX_RECORD_BYTES: usize = 256 << 20;
/// A file whose first lines hold no JSON at all is something else.
const MAX_FOREIGN_LINES: usize = 100;

/// Reads until `take` breaks. Returns how many lines, or values of an indented file, were no JSON object.
pub(super) fn each(
    file: impl Read,
    mut take: impl FnMut(Json<'_>) -> ControlFlow<()>,
) -> Result<usize, Unreadable> {
    let decoded = DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .utf8_passthru(true)
        .build(decompressed(file)?);
    let mut text = BufReader::with_capacity(1 << 16, decoded);
    let mut record = Vec::new();
    let mut damaged = 0;
    let mut has_read_any = false;
    let mut flow = ControlFlow::Continue(());
    while flow.is_continue()
        && (has_read_any || damaged < MAX_FOREIGN_LINES)
        && next_line(&mut text, &mut record, !has_read_any)?
    {
        damaged += values(record.trim_ascii(), &mut |object| {
            has_read_any = true;
            if flow.is_continue() {
                flow = take(object);
            }
        });
    }
    Ok(damaged)
}

fn decompressed<'a>(file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut file = BufReader::new(file);
    Ok(match file.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(zstd::Decoder::with_buffer(file)?),
        _ => Box::new(file),
    })
}

/// A line; or, if the file opens an indented document, all of it.
fn next_line(
    text: &mut impl BufRead,
    record: &mut Vec<u8>,
    is_first: bool,
) -> Result<bool, Unreadable> {
    record.clear();
    let mut text = text.take(MAX_RECORD_BYTES as u64 + 1);
    let mut read = text.read_until(b'\n', record);
    let line = record.trim_ascii();
    if is_first && (matches!(line, b"{" | b"[") || line.starts_with(b"[{")) {
        read = text.read_to_end(record);
    }
    match read {
        _ if record.len() > MAX_RECORD_BYTES => Err(Unreadable::TooLarge),
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => Err(error.into()),
        _ => Ok(!record.is_empty()),
    }
}

/// `text` is one value, or several in a row. Returns how many were damaged.
fn values(text: &[u8], take: &mut dyn FnMut(Json<'_>)) -> usize {
    if text.starts_with(b"{") && object(text, take) {
        return 0;
    }
    let mut damaged = 0;
    for value in serde_json::Deserializer::from_slice(text).into_iter::<&RawValue>() {
        let Ok(value) = value else { return damaged + 1 };
        let items: Vec<&RawValue> =
            serde_json::from_str(value.get()).unwrap_or_else(|_| vec![value]);
        damaged += items.iter().filter(|item| !object(item.get().as_bytes(), take)).count();
    }
    damaged
}

/// Returns whether it is one.
fn object(text: &[u8], take: &mut dyn FnMut(Json<'_>)) -> bool {
    Doc::from_bytes(text)
        .ok()
        .filter(|doc| doc.root().is_object())
        .map(|doc| take(doc.root()))
        .is_some()
}
