//! The body of a provider's answer, as it arrives.

use std::io::{self, Write};
use std::pin::Pin;
use std::time::Duration;

use axum::http::{Response, header};
use flate2::write::MultiGzDecoder;
use tokio::time::{Instant, Sleep, sleep};
use ureq_proto::BodyMode;
use ureq_proto::client::state::{RecvBody, RecvResponse};
use ureq_proto::client::{Call, RecvBodyResult, RecvResponseResult};

use super::dial::Socket;
use super::pool::Place;
use super::{read_more, timed_out};

/// It inflates to 1 MB at most.
const GZIP_STEP: usize = 1024;

/// Dropping it before its end closes the connection, which tells the provider to stop.
pub(crate) struct Download {
    /// What has been read of the body. Its reader takes from here.
    pub(crate) arrived: Vec<u8>,
    source: Source,
    /// For a server that compresses though it was asked not to.
    gzip: Option<Box<Gzip>>,
}

struct Gzip {
    compressed: Vec<u8>,
    decoder: MultiGzDecoder<Vec<u8>>,
}

/// `None` after the end.
struct Source(Option<Box<Open>>);

struct Open {
    call: Call<RecvBody>,
    socket: Socket,
    /// `None` if the connection cannot be used again.
    place: Option<Place>,
    /// Bytes that are still framed.
    received: Vec<u8>,
    patience: Duration,
    silence: Pin<Box<Sleep>>,
}

impl Download {
    pub(super) fn begin(
        mut answer: Response<()>,
        call: Call<RecvResponse>,
        (socket, place): (Socket, Option<Place>),
        received: Vec<u8>,
        patience: Duration,
    ) -> Response<Self> {
        let open = match call.proceed() {
            Some(RecvResponseResult::RecvBody(call)) => {
                let silence = Box::pin(sleep(patience));
                Some(Box::new(Open { call, socket, place, received, patience, silence }))
            }
            _ => None,
        };
        let is_gzip = answer.headers().get(header::CONTENT_ENCODING).is_some_and(|name| name == "gzip");
        let gzip = (is_gzip && open.is_some()).then(|| {
            answer.headers_mut().remove(header::CONTENT_ENCODING);
            Box::new(Gzip { compressed: Vec::new(), decoder: MultiGzDecoder::new(Vec::new()) })
        });
        answer.map(|()| Self { arrived: Vec::new(), source: Source(open), gzip })
    }

    /// Waits for more of the body, and adds it to `arrived`. Returns false at the end.
    /// Nothing is lost if the wait is cancelled.
    pub(crate) async fn read(&mut self) -> io::Result<bool> {
        let Some(Gzip { compressed, decoder }) = self.gzip.as_deref_mut() else {
            return self.source.read(&mut self.arrived).await;
        };
        while decoder.get_ref().is_empty() {
            tokio::task::yield_now().await;
            if compressed.is_empty() && !self.source.read(compressed).await? {
                return decoder.try_finish().map(|()| false);
            }
            decoder.write_all(compressed.drain(..compressed.len().min(GZIP_STEP)).as_slice())?;
            decoder.flush()?;
        }
        self.arrived.append(decoder.get_mut());
        Ok(true)
    }
}

impl Source {
    async fn read(&mut self, body: &mut Vec<u8>) -> io::Result<bool> {
        let before = body.len();
        while body.len() == before {
            let Some(open) = &mut self.0 else { return Ok(false) };
            open.unframe(body)?;
            let ends_with_the_connection = open.call.body_mode() == BodyMode::CloseDelimited;
            if open.call.can_proceed() && !ends_with_the_connection {
                self.0.take().into_iter().for_each(|open| open.finish());
            } else if body.len() == before && open.receive().await? == 0 {
                self.0 = None;
                if !ends_with_the_connection {
                    return Err(io::Error::other("it closed the connection in the middle of its answer"));
                }
            }
        }
        Ok(true)
    }
}

impl Open {
    async fn receive(&mut self) -> io::Result<usize> {
        tokio::select! {
            biased;
            read = read_more(&mut self.socket, &mut self.received) => {
                self.silence.as_mut().reset(Instant::now() + self.patience);
                read
            }
            () = &mut self.silence => Err(timed_out()),
        }
    }

    fn unframe(&mut self, body: &mut Vec<u8>) -> io::Result<()> {
        if self.received.is_empty() {
            return Ok(());
        }
        let start = body.len();
        body.resize(start + self.received.len(), 0);
        let read = self.call.read(&self.received, &mut body[start..]);
        let (used, written) = read.as_ref().copied().unwrap_or_default();
        self.received.drain(..used);
        body.truncate(start + written);
        read.map(drop).map_err(io::Error::other)
    }

    fn finish(self) {
        let stays_open = matches!(self.call.proceed(), Some(RecvBodyResult::Cleanup(call)) if !call.must_close_connection());
        if let Some(place) = self.place.filter(|_| stays_open && self.received.is_empty()) {
            place.put(self.socket);
        }
    }
}
