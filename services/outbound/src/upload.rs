//! The body of a request.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::{Bytes, BytesMut};

/// A shorter piece is not worth a write, or an HTTP/2 frame, of its own.
const SHORT_BYTES: usize = 16 << 10;

pub struct Upload {
    pieces: Vec<Bytes>,
    progress: Progress,
}

/// Tells whether all of a body has been handed to its connection.
#[derive(Clone, Default)]
pub struct Progress(Arc<AtomicBool>);

impl Progress {
    pub fn is_complete(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

impl Upload {
    pub fn new(pieces: Vec<Bytes>) -> Self {
        Self::watched(pieces, Progress::default())
    }

    pub fn watched(pieces: Vec<Bytes>, progress: Progress) -> Self {
        Self { pieces, progress }
    }

    pub(crate) fn length(&self) -> usize {
        self.pieces.iter().map(Bytes::len).sum()
    }

    /// The chunks to send. Taking the last one completes the upload.
    pub fn into_chunks(self) -> impl Iterator<Item = Bytes> {
        let mut left = self.length();
        joined(self.pieces).inspect(move |chunk| {
            left -= chunk.len();
            self.progress.0.store(left == 0, Ordering::Relaxed);
        })
    }

    pub(crate) fn into_body(self) -> reqwest::Body {
        reqwest::Body::wrap_stream(futures_util::stream::iter(
            self.into_chunks().map(Ok::<_, Infallible>),
        ))
    }
}

/// Joins short pieces only as they are sent, so a request with an edit in every turn is never in memory twice.
fn joined(pieces: Vec<Bytes>) -> impl Iterator<Item = Bytes> {
    let mut pieces = pieces.into_iter().peekable();
    std::iter::from_fn(move || {
        if pieces.peek()?.len() >= SHORT_BYTES {
            return pieces.next();
        }
        let mut chunk = BytesMut::with_capacity(2 * SHORT_BYTES);
        while let Some(short) =
            pieces.next_if(|next| chunk.len() < SHORT_BYTES && next.len() < SHORT_BYTES)
        {
            chunk.extend_from_slice(&short);
        }
        Some(chunk.freeze())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_pieces_are_joined_in_order_and_long_ones_are_not_copied() {
        let sizes = [10, 6000, 6000, 6000, 20, 50_000, 1];
        let pieces: Vec<Bytes> =
            sizes.into_iter().zip(0..).map(|(size, byte)| vec![byte; size].into()).collect();
        let chunks: Vec<Bytes> = joined(pieces.clone()).collect();
        assert_eq!(chunks.iter().map(Bytes::len).collect::<Vec<_>>(), [18_010, 20, 50_000, 1]);
        assert_eq!(chunks.concat(), pieces.concat());
        assert_eq!(chunks[2].as_ptr(), pieces[5].as_ptr());
    }
}
