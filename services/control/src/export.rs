//! Sends a large report while it is being written, so that its text is never in memory as a whole.

use std::io::{self, BufWriter, Write};
use std::time::Duration;

use axum::body::{Body, Bytes};
use tokio::runtime::Handle;
use tokio::sync::{OwnedSemaphorePermit, mpsc};

const CHUNK_BYTES: usize = 64 << 10;
/// A client that reads nothing for this long is cut off.
const PATIENCE: Duration = Duration::from_secs(20);

struct Chunks(mpsc::Sender<Bytes>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let sending = self.0.send_timeout(Bytes::copy_from_slice(bytes), PATIENCE);
        Handle::current().block_on(sending).map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `turn` is held until the last byte is written.
pub(crate) fn stream(
    turn: OwnedSemaphorePermit,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'static,
) -> Body {
    let (chunks, received) = mpsc::channel(4);
    let writing = tokio::task::spawn_blocking(move || {
        let mut out = BufWriter::with_capacity(CHUNK_BYTES, Chunks(chunks));
        let written = write(&mut out).and_then(|()| out.flush());
        drop(turn);
        written
    });
    // A report that stops short must not look whole.
    Body::from_stream(futures_util::stream::try_unfold(
        (received, writing),
        async |(mut received, writing)| match received.recv().await {
            Some(chunk) => Ok(Some((chunk, (received, writing)))),
            None => writing.await?.map(|()| None),
        },
    ))
}
