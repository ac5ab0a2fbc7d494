//! Reads a request's body, within bounds.

use std::io::Read;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, HeaderValue, header};
use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use http_body_util::{BodyExt, Limited};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::refusal::Refusal;

pub(crate) const MAX_BYTES: usize = 32 * 1024 * 1024;
const INFLATE_BYTES: usize = 16 * 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(300);

/// A request's body, until it is read.
pub(crate) struct Unread(pub(crate) Body);

impl Unread {
    /// The body counts against `budget` for as long as the permit is kept.
    pub(crate) async fn read<'a>(
        &mut self,
        headers: &HeaderMap,
        budget: &'a Semaphore,
        limit: usize,
    ) -> Result<(Bytes, SemaphorePermit<'a>), Refusal> {
        let compression = match headers.get(header::CONTENT_ENCODING).map(HeaderValue::as_bytes) {
            None | Some(b"identity") => None,
            Some(b"gzip") => Some(Compression::Gzip),
            Some(b"zstd") => Some(Compression::Zstd),
            Some(_) => return Err(Refusal::UnknownEncoding),
        };
        let announced = headers
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok())
            .unwrap_or(0);
        if announced > limit {
            return Err(Refusal::TooLarge { limit });
        }
        let mut body = Counted::new(budget, announced, limit)?;
        let reading = async {
            while let Some(frame) = self.0.frame().await {
                body.extend(&frame.map_err(unreadable)?.into_data().unwrap_or_default())?;
            }
            Ok::<_, Refusal>(())
        };
        tokio::time::timeout(READ_TIMEOUT, reading)
            .await
            .map_err(|_| unreadable("it did not arrive in time"))??;
        self.0 = Body::empty();
        if let Some(compression) = compression {
            // A small body can take long to inflate, and other tenants' streams are on this thread.
            body = tokio::task::block_in_place(|| body.inflated(compression))?;
        }
        Ok((body.bytes.into(), body.permit))
    }
}

fn unreadable(cause: impl ToString) -> Refusal {
    Refusal::Unreadable(cause.to_string())
}

#[derive(Clone, Copy)]
enum Compression {
    Gzip,
    Zstd,
}

/// Bytes that count against their project's memory budget.
struct Counted<'a> {
    bytes: Vec<u8>,
    limit: usize,
    budget: &'a Semaphore,
    permit: SemaphorePermit<'a>,
}

impl<'a> Counted<'a> {
    fn new(budget: &'a Semaphore, expected: usize, limit: usize) -> Result<Self, Refusal> {
        let permit = budget.try_acquire_many(expected as u32).map_err(|_| Refusal::Busy)?;
        Ok(Self { bytes: Vec::with_capacity(expected), limit, budget, permit })
    }

    fn extend(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        let length = self.bytes.len() + chunk.len();
        if length > self.limit {
            return Err(Refusal::TooLarge { limit: self.limit });
        }
        let lacking = length.saturating_sub(self.permit.num_permits());
        self.permit.merge(self.budget.try_acquire_many(lacking as u32).map_err(|_| Refusal::Busy)?);
        self.bytes.extend_from_slice(chunk);
        Ok(())
    }

    fn inflated(self, compression: Compression) -> Result<Self, Refusal> {
        let mut decoder: Box<dyn Read> = match compression {
            Compression::Gzip => Box::new(MultiGzDecoder::new(&*self.bytes)),
            Compression::Zstd => {
                Box::new(zstd::Decoder::with_buffer(&*self.bytes).map_err(unreadable)?)
            }
        };
        let (mut plain, mut chunk) =
            (Self::new(self.budget, 0, self.limit)?, vec![0; INFLATE_BYTES]);
        loop {
            match decoder.read(&mut chunk).map_err(unreadable)? {
                0 => return Ok(plain),
                length => plain.extend(&chunk[..length])?,
            }
        }
    }
}

/// Closing a socket with unread bytes resets it, and a client that is still sending never sees why it
/// was refused. So the rest is read for a moment, and thrown away.
impl Drop for Unread {
    fn drop(&mut self) {
        if self.0.is_end_stream() {
            return;
        }
        let mut rest = Limited::new(std::mem::take(&mut self.0), 4 * MAX_BYTES);
        tokio::spawn(tokio::time::timeout(Duration::from_secs(5), async move {
            while let Some(Ok(_)) = rest.frame().await {}
        }));
    }
}
