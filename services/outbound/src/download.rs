//! The body of an answer, as it arrives.

use std::future::poll_fn;
use std::io;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http_body_util::BodyDataStream;
use tokio::sync::mpsc;
use tokio::task::AbortHandle;
use tokio::time::{Instant, timeout};

/// A batch stops growing at this size.
const BATCH_BYTES: usize = 64 << 10;
/// Or at this age. On a busy thread the next chunk has always come by the next turn, however slow the stream.
const BATCH_TIME: Duration = Duration::from_millis(20);

type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// Dropping it before its end tells the server to stop.
pub struct Download {
    /// What has been read of the body. Its reader takes from here.
    pub arrived: Vec<u8>,
    batches: mpsc::Receiver<io::Result<Vec<u8>>>,
    gathering: AbortHandle,
}

impl Download {
    /// `read_timeout` is the longest silence between two chunks.
    pub fn new(chunks: Chunks, read_timeout: Duration) -> Self {
        let (sender, batches) = mpsc::channel(1);
        let gathering = tokio::spawn(gather(chunks, read_timeout, sender)).abort_handle();
        Self { arrived: Vec::new(), batches, gathering }
    }

    /// The call counts against `pool` until its body has ended.
    pub(crate) fn of_body(
        body: reqwest::Body,
        read_timeout: Duration,
        pool: Arc<reqwest::Client>,
    ) -> Self {
        let chunks = BodyDataStream::new(body).map(move |chunk| {
            let _counted = &pool;
            chunk.map_err(|error| io::Error::other(error.without_url()))
        });
        Self::new(chunks.boxed(), read_timeout)
    }

    /// Waits for more of the body, and adds it to `arrived`. Returns false at the end.
    /// Nothing is lost if the wait is cancelled.
    pub async fn read(&mut self) -> io::Result<bool> {
        let Some(batch) = self.batches.recv().await else { return Ok(false) };
        self.arrived.append(&mut batch?);
        Ok(true)
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        self.gathering.abort();
    }
}

/// hyper hands over one event at a time. Those that came together are joined, so that they reach the agent in
/// one write. This needs a task of its own, since the server would poll it again without giving the connection a turn.
async fn gather(
    mut chunks: Chunks,
    read_timeout: Duration,
    batches: mpsc::Sender<io::Result<Vec<u8>>>,
) {
    let mut batch = Vec::new();
    let mut began = Instant::now();
    loop {
        let next = if batch.is_empty() {
            match timeout(read_timeout, chunks.next()).await {
                Ok(next) => Poll::Ready(next),
                Err(silence) => return drop(batches.send(Err(silence.into())).await),
            }
        } else {
            poll_after_a_turn(&mut chunks).await
        };
        if let Poll::Ready(Some(Ok(chunk))) = &next {
            if batch.is_empty() {
                began = Instant::now();
            }
            batch.extend_from_slice(chunk);
            if batch.len() < BATCH_BYTES && began.elapsed() < BATCH_TIME {
                continue;
            }
        }
        if !batch.is_empty() && batches.send(Ok(std::mem::take(&mut batch))).await.is_err() {
            return;
        }
        match next {
            Poll::Ready(Some(Err(error))) => {
                return drop(batches.send(Err(error)).await);
            }
            Poll::Ready(None) => return,
            // A server that never pauses would keep the thread from looking at its other sockets.
            Poll::Ready(Some(Ok(_))) => tokio::task::yield_now().await,
            Poll::Pending => {}
        }
    }
}

/// The next chunk, if the connection's task has one without waiting for the network.
async fn poll_after_a_turn(chunks: &mut Chunks) -> Poll<Option<io::Result<Bytes>>> {
    let mut has_given_way = false;
    poll_fn(|cx| {
        let next = chunks.poll_next_unpin(cx);
        if next.is_ready() || std::mem::replace(&mut has_given_way, true) {
            return Poll::Ready(next);
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_stream_that_has_a_chunk_at_every_turn_is_not_held_back() {
        let chunks = futures_util::stream::repeat(()).then(async |()| {
            tokio::time::advance(BATCH_TIME / 4).await;
            Ok(Bytes::from_static(b"x"))
        });
        let mut download = Download::new(chunks.boxed(), Duration::from_secs(60));
        assert!(download.read().await.unwrap());
        assert_eq!(download.arrived, b"xxxxx");
    }
}
