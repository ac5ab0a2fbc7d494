//! A provider on loopback. A script plays the model; billing and refusals are as a real one's.

mod model;
mod prefix;
mod render;
mod seen;

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use futures_util::StreamExt;
use serde_json::json;
use tokio::task::AbortHandle;

pub use model::Model;
pub use prefix::{Bill, filler};
pub use seen::Seen;

use crate::Call;

/// What the model says.
#[derive(Clone, Debug, Default)]
pub struct Move {
    pub text: String,
    pub calls: Vec<Call>,
    /// On Messages, a signed thinking block comes first, and before each later call.
    pub thinks: bool,
    /// If the request asks for safeguards, the verdict on each call is that it is dangerous.
    pub flagged: bool,
    /// In place of what the prefix cache would bill.
    pub bill: Option<Bill>,
    /// In place of the one that was asked for.
    pub model: Option<String>,
    pub delay: Duration,
    /// The pause between two events of a stream.
    pub pace: Duration,
}

impl Move {
    pub fn says(text: &str) -> Self {
        Self { text: text.to_owned(), ..Self::default() }
    }

    pub fn calls(calls: impl IntoIterator<Item = Call>) -> Self {
        Self { calls: calls.into_iter().collect(), ..Self::default() }
    }

    fn output_tokens(&self) -> u64 {
        let calls = self.calls.iter().map(|call| call.name.len() + call.args.to_string().len());
        (self.text.len() + calls.sum::<usize>()).div_ceil(4) as u64
    }
}

/// An answer given byte by byte.
#[derive(Clone, Debug, Default)]
pub struct Raw {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    /// Each after its pause.
    pub chunks: Vec<(Duration, Bytes)>,
    pub end: End,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum End {
    #[default]
    Clean,
    Cut,
    Hang,
}

impl Raw {
    pub fn json(status: u16, body: impl ToString) -> Self {
        let chunks = vec![(Duration::ZERO, body.to_string().into())];
        Self {
            status,
            headers: vec![("content-type", "application/json".to_owned())],
            chunks,
            end: End::Clean,
        }
    }

    pub fn error(status: u16, message: &str) -> Self {
        Self::json(
            status,
            json!({"type": "error", "error": {"type": "invalid_request_error", "message": message}}),
        )
    }

    pub fn events(chunks: impl IntoIterator<Item = impl Into<Bytes>>) -> Self {
        let chunks = chunks.into_iter().map(|chunk| (Duration::ZERO, chunk.into())).collect();
        Self {
            status: 200,
            headers: vec![("content-type", "text/event-stream".to_owned())],
            chunks,
            end: End::Clean,
        }
    }
}

#[derive(Clone, Debug)]
pub enum Script {
    Move(Move),
    Raw(Raw),
}

impl From<Move> for Script {
    fn from(answer: Move) -> Self {
        Self::Move(answer)
    }
}

impl From<Call> for Script {
    fn from(call: Call) -> Self {
        Move::calls([call]).into()
    }
}

impl From<Raw> for Script {
    fn from(raw: Raw) -> Self {
        Self::Raw(raw)
    }
}

/// Dropping it stops the server.
pub struct Provider {
    address: SocketAddr,
    shared: Arc<Shared>,
    server: AbortHandle,
}

struct Shared {
    script: Box<dyn Fn(&Seen) -> Script + Send + Sync>,
    model: Model,
    open_answers: AtomicUsize,
}

impl Provider {
    /// Keeps every request, for [`seen`](Self::seen).
    pub async fn recording(
        script: impl Fn(&Seen) -> Script + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::start(Box::new(script), Model::recording()).await
    }

    /// Keeps and accepts anything, to stand in for a collector of traces.
    pub async fn collecting() -> io::Result<Self> {
        Self::recording(|_| Raw { status: 200, ..Raw::default() }.into()).await
    }

    pub async fn forgetful(
        script: impl Fn(&Seen) -> Script + Send + Sync + 'static,
    ) -> io::Result<Self> {
        Self::start(Box::new(script), Model::default()).await
    }

    async fn start(
        script: Box<dyn Fn(&Seen) -> Script + Send + Sync>,
        model: Model,
    ) -> io::Result<Self> {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let address = listener.local_addr()?;
        let shared = Arc::new(Shared { script, model, open_answers: AtomicUsize::new(0) });
        let router = axum::Router::new()
            .fallback(answer)
            .layer(DefaultBodyLimit::disable())
            .with_state(shared.clone());
        let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        Ok(Self {
            address,
            shared,
            server: tokio::spawn(axum::serve(listener, router).into_future()).abort_handle(),
        })
    }

    pub fn base_url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    pub fn model(&self) -> &Model {
        &self.shared.model
    }

    pub fn seen(&self) -> Vec<Arc<Seen>> {
        self.shared.model.seen()
    }

    /// The sum of the bills of all moves so far.
    pub fn billed(&self) -> Bill {
        self.shared.model.billed()
    }

    /// Answers that are still being sent.
    pub fn open_answers(&self) -> usize {
        self.shared.open_answers.load(Ordering::SeqCst)
    }
}

impl Drop for Provider {
    fn drop(&mut self) {
        self.server.abort();
    }
}

async fn answer(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    raw: Bytes,
) -> Response {
    let seen = shared.model.receive(Seen::new(method, uri, headers, raw));
    let script = shared.model.own_answer(&seen).unwrap_or_else(|| (shared.script)(&seen));
    if let Script::Move(answer) = &script {
        pause(answer.delay).await;
    }
    let raw = shared.model.render(&seen, script);
    send(raw, OpenAnswer::new(shared))
}

async fn pause(length: Duration) {
    // Even a sleep of no length waits for the timer's next tick.
    if !length.is_zero() {
        tokio::time::sleep(length).await;
    }
}

fn send(raw: Raw, open: OpenAnswer) -> Response {
    let chunks = futures_util::stream::iter(raw.chunks).then(|(length, chunk)| async move {
        pause(length).await;
        Ok(chunk)
    });
    let ending = futures_util::stream::once(async move {
        let _open = open;
        match raw.end {
            End::Clean => return Ok(Bytes::new()),
            // The pause lets what was sent get out first.
            End::Cut => pause(Duration::from_millis(20)).await,
            End::Hang => std::future::pending().await,
        }
        Err(io::Error::other("cut"))
    });
    let status = StatusCode::from_u16(raw.status).unwrap_or_default();
    (status, axum::response::AppendHeaders(raw.headers), Body::from_stream(chunks.chain(ending)))
        .into_response()
}

struct OpenAnswer(Arc<Shared>);

impl OpenAnswer {
    fn new(shared: Arc<Shared>) -> Self {
        shared.open_answers.fetch_add(1, Ordering::SeqCst);
        Self(shared)
    }
}

impl Drop for OpenAnswer {
    fn drop(&mut self) {
        self.0.open_answers.fetch_sub(1, Ordering::SeqCst);
    }
}
