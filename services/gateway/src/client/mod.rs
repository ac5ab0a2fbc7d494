//! HTTP/1.1 to providers, in the task of the call itself.
//!
//! hyper's client reads in a task of its own and hands over one chunk at a time, so each event wakes two
//! tasks. Here `ureq-proto` speaks the protocol, and one read yields all that has arrived.

mod dial;
mod download;
mod pool;
#[cfg(test)]
mod tests;

use std::io::{self, IoSlice};
use std::sync::Arc;
use std::time::Duration;

use axum::BoxError;
use axum::http::{Request, Response, header};
use bytes::Bytes;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use ureq_proto::client::state::{Prepare, RecvResponse};
use ureq_proto::client::{Call, SendRequestResult};

use self::dial::Dialer;
pub(crate) use self::download::Download;
use self::pool::Pool;

/// The most that one read takes. It also bounds an answer's headers.
const BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct Client {
    dialer: Dialer,
    pool: Arc<Pool>,
    /// How long a provider may stay silent.
    patience: Duration,
}

impl Client {
    pub(crate) fn new(allow_private: bool, patience: Duration) -> Result<Self, BoxError> {
        Ok(Self { dialer: Dialer::new(allow_private)?, pool: Pool::start(), patience })
    }

    /// Nothing is sent twice: the provider may have begun to bill it.
    pub(crate) async fn send(
        &self,
        mut request: Request<()>,
        body: &[Bytes],
    ) -> Result<Response<Download>, BoxError> {
        let (uri, length) = (request.uri().clone(), body.iter().map(Bytes::len).sum::<usize>());
        if length > 0 {
            request.headers_mut().insert(header::CONTENT_LENGTH, length.into());
        }
        let proxy = self.dialer.proxy_for(&uri);
        let mut call = Call::new(request)?;
        dial::address_to_proxy(&mut call, proxy.as_ref())?;
        let (head, mut call) = encode(call, length)?;

        let (place, idle) = self.pool.take(&uri);
        let mut socket = match idle {
            Some(socket) => socket,
            None => Box::pin(self.dialer.dial(uri, proxy)).await?,
        };
        let (mut received, mut sent) = (Vec::new(), None);
        let exchange = async {
            let (mut reader, mut writer) = tokio::io::split(&mut socket);
            let mut sending = std::pin::pin!(write(&mut writer, &head, body));
            let mut receiving = std::pin::pin!(read_head(&mut reader, &mut call, &mut received));
            // A provider can refuse a request, and hang up, before it has read all of it.
            let answer = tokio::select! {
                biased;
                outcome = &mut sending => {
                    sent = Some(outcome);
                    receiving.await
                }
                answer = &mut receiving => answer,
            }?;
            if sent.is_none() && answer.status().is_success() {
                sent = Some(sending.await);
            }
            Ok::<_, BoxError>(answer)
        };
        let answer = tokio::time::timeout(self.patience, exchange).await.map_err(|_| timed_out())??;
        let place = matches!(sent, Some(Ok(()))).then_some(place);
        Ok(Download::begin(answer, call, (socket, place), received, self.patience))
    }
}

fn timed_out() -> io::Error {
    io::Error::new(io::ErrorKind::TimedOut, "it timed out")
}

/// The request's line and headers, and the call as it is once they and the body are sent.
fn encode(call: Call<Prepare>, length: usize) -> Result<(Vec<u8>, Call<RecvResponse>), BoxError> {
    let headers = call.headers().iter().map(|(name, value)| name.as_str().len() + value.len() + 4);
    let mut head = vec![0; 4096 + call.uri().query().map_or(0, str::len) + headers.sum::<usize>()];
    let mut call = call.proceed();
    let written = call.write(&mut head)?;
    head.truncate(written);
    let call = match call.proceed()? {
        Some(SendRequestResult::RecvResponse(call)) => Some(call),
        Some(SendRequestResult::SendBody(mut call)) => {
            call.consume_direct_write(length)?;
            call.proceed()
        }
        _ => None,
    };
    Ok((head, call.ok_or("its address is too long")?))
}

async fn write(socket: &mut (impl AsyncWrite + Unpin), head: &[u8], body: &[Bytes]) -> io::Result<()> {
    let mut slices: Vec<IoSlice<'_>> =
        [head].into_iter().chain(body.iter().map(|part| &**part)).map(IoSlice::new).collect();
    let mut rest = &mut slices[..];
    while !rest.is_empty() {
        match socket.write_vectored(rest).await? {
            0 => return Err(io::ErrorKind::WriteZero.into()),
            written => IoSlice::advance_slices(&mut rest, written),
        }
    }
    socket.flush().await
}

/// What came after the headers is left in `received`.
async fn read_head(
    socket: &mut (impl AsyncRead + Unpin),
    call: &mut Call<RecvResponse>,
    received: &mut Vec<u8>,
) -> Result<Response<()>, BoxError> {
    loop {
        let (used, answer) = call.try_response(received, false)?;
        received.drain(..used);
        match answer {
            Some(answer) => return Ok(answer),
            None if used == 0 && read_more(socket, received).await? == 0 => {
                return Err("it closed the connection without an answer".into());
            }
            None => {}
        }
    }
}

/// The buffer starts small, since most streams trickle, and grows when a read fills it.
async fn read_more(socket: &mut (impl AsyncRead + Unpin), received: &mut Vec<u8>) -> io::Result<usize> {
    if received.len() >= BUFFER_BYTES {
        return Err(io::Error::other("its headers are too long"));
    }
    received.reserve(2048);
    let read = socket.read_buf(received).await?;
    if received.len() == received.capacity() && received.len() < BUFFER_BYTES {
        received.reserve_exact(BUFFER_BYTES.min(4 * received.len()) - received.len());
    }
    Ok(read)
}
