//! Reads a request's body, within bounds.

use std::io::{self, Read};
use std::time::Duration;

use bytes::Bytes;
use flate2::bufread::MultiGzDecoder;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use http::{HeaderMap, HeaderValue, header};
use proxium_engine::wire::{Doc, InvalidJson};

use super::Refusal;
use crate::memory::Reservation;
use crate::workload::Workload;

pub(crate) const MAX_BYTES: usize = 32 * 1024 * 1024;
/// A body counts twice, since a growing buffer and an edit can each need a copy.
const COPIES: usize = 2;
const INFLATE_BYTES: usize = 16 * 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(300);

/// A request's body, until it is read.
#[derive(Default)]
pub(crate) struct UnreadBody(Option<BoxStream<'static, io::Result<Bytes>>>);

impl UnreadBody {
    pub(crate) fn new(chunks: BoxStream<'static, io::Result<Bytes>>) -> Self {
        Self(Some(chunks))
    }

    /// `memory` grows by what the body takes, before that is allocated.
    pub(super) async fn read(
        mut self,
        headers: &HeaderMap,
        memory: &mut Reservation,
        limit: usize,
    ) -> Result<Bytes, Refusal> {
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
        let mut body = Counted::new(memory, announced, limit)?;
        let reading = async {
            while let Some(chunks) = &mut self.0
                && let Some(chunk) = chunks.next().await
            {
                body.extend(&chunk.map_err(unreadable)?)?;
            }
            Ok::<_, Refusal>(())
        };
        tokio::time::timeout(READ_TIMEOUT, reading)
            .await
            .map_err(|_| unreadable("it did not arrive in time"))??;
        self.0 = None;
        if let Some(compression) = compression {
            // A small body can take long to inflate, and other tenants' streams are on this thread.
            body = Workload::of(limit).run(|| body.inflated(compression))?;
        }
        Ok(body.bytes.into())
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

/// Indexes a body. `memory` grows by what the index and the request's view of it take.
pub(crate) fn index<'a>(body: &'a [u8], memory: &mut Reservation) -> Result<Doc<'a>, Refusal> {
    let before = memory.bytes();
    let mut index_up_to = |values: usize, workload: Workload| -> Result<Doc<'a>, Refusal> {
        memory.resize(before + Doc::index_bytes(values))?;
        Ok(workload.run(|| Doc::from_bytes_up_to(body, values))?)
    };
    // Conversations have a value for every 30 bytes or more. The densest JSON has one for every two.
    let doc = match index_up_to(1024 + body.len() / 24, Workload::of_request(body.len(), 0)) {
        Err(Refusal::InvalidJson(InvalidJson::TooLarge)) => {
            index_up_to(1 + body.len() / 2, Workload::of(body.len()))?
        }
        indexed => indexed?,
    };
    memory.resize(before + doc.request_bytes())?;
    Ok(doc)
}

/// Bytes that count against the pod's memory.
struct Counted<'a> {
    bytes: Vec<u8>,
    limit: usize,
    memory: &'a mut Reservation,
    /// The length that `memory` has room for.
    reserved: usize,
}

impl<'a> Counted<'a> {
    fn new(memory: &'a mut Reservation, expected: usize, limit: usize) -> Result<Self, Refusal> {
        memory.resize(memory.bytes() + COPIES * expected)?;
        Ok(Self { bytes: Vec::with_capacity(expected), limit, memory, reserved: expected })
    }

    fn extend(&mut self, chunk: &[u8]) -> Result<(), Refusal> {
        let length = self.bytes.len() + chunk.len();
        if length > self.limit {
            return Err(Refusal::TooLarge { limit: self.limit });
        }
        if length > self.reserved {
            self.memory.resize(self.memory.bytes() + COPIES * (length - self.reserved))?;
            self.reserved = length;
        }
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
            (Self::new(self.memory, 0, self.limit)?, vec![0; INFLATE_BYTES]);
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
impl Drop for UnreadBody {
    fn drop(&mut self) {
        let Some(mut rest) = self.0.take() else { return };
        tokio::spawn(tokio::time::timeout(Duration::from_secs(5), async move {
            let mut discarded = 0;
            while discarded < 4 * MAX_BYTES
                && let Some(Ok(chunk)) = rest.next().await
            {
                discarded += chunk.len();
            }
        }));
    }
}
