//! Reads a request's body, within bounds.

use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::{HeaderMap, header};
use bytes::Bytes;
use http_body_util::{BodyExt, Limited};
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::refusal::Refusal;

const MAX_BYTES: usize = 32 * 1024 * 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(300);

/// A request's body, until it is read.
pub(crate) struct Unread(pub(crate) Body);

impl Unread {
    /// The body counts against `room` for as long as the permit is kept.
    pub(crate) async fn read<'a>(
        &mut self,
        headers: &HeaderMap,
        room: &'a Semaphore,
    ) -> Result<(Bytes, SemaphorePermit<'a>), Refusal> {
        // The decompression layer removes the encodings that it knows.
        if headers.get(header::CONTENT_ENCODING).is_some_and(|encoding| encoding != "identity") {
            return Err(Refusal::UnknownEncoding);
        }
        let announced = headers
            .get(header::CONTENT_LENGTH)
            .and_then(|length| length.to_str().ok()?.parse().ok())
            .unwrap_or(0);
        if announced > MAX_BYTES {
            return Err(Refusal::TooLarge);
        }
        let take = |bytes: usize| room.try_acquire_many(bytes as u32).map_err(|_| Refusal::Busy);
        let (mut permit, mut bytes) = (take(announced)?, Vec::with_capacity(announced));
        let reading = async {
            while let Some(frame) = self.0.frame().await {
                let chunk = frame
                    .map_err(|error| Refusal::Unreadable(error.to_string()))?
                    .into_data()
                    .unwrap_or_default();
                if bytes.len() + chunk.len() > MAX_BYTES {
                    return Err(Refusal::TooLarge);
                }
                bytes.extend_from_slice(&chunk);
                permit.merge(take(bytes.len().saturating_sub(permit.num_permits()))?);
            }
            Ok(())
        };
        tokio::time::timeout(READ_TIMEOUT, reading)
            .await
            .map_err(|_| Refusal::Unreadable("it did not arrive in time".to_owned()))??;
        self.0 = Body::empty();
        Ok((bytes.into(), permit))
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
