//! Scripted providers, in place of the network.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{Request, Response};
use parking_lot::Mutex;
use proxium_outbound::{Download, SendError, Transport, Upload};
use proxium_simulator::examples::assert_grew;
use proxium_simulator::{End, Model, Move, Raw, Script, Seen};

const READ_TIMEOUT: Duration = Duration::from_secs(60);

type Behaviour = Box<dyn Fn(&Seen) -> Script + Send>;

/// What goes wrong between the gateway and a provider.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Line {
    #[default]
    Good,
    NoConnection,
    /// The provider takes the request, and never answers.
    Silent,
    /// The provider bills its whole answer, of which only the part that this function leaves arrives.
    Breaks(Keep, End),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Keep {
    Nothing,
    /// A stream up to its first text. Of an answer in one piece, the first half.
    FirstOutput,
}

/// A provider that gives the answers in its queue, and then behaves as it was told, or says "Done.".
pub(crate) struct Mock {
    pub(crate) name: &'static str,
    pub(crate) provider: Model,
    pub(super) queue: Mutex<VecDeque<Script>>,
    behaviour: Mutex<Behaviour>,
    line: Mutex<Line>,
    last_answer: Mutex<Raw>,
}

impl Mock {
    pub(super) fn new(name: &'static str) -> Arc<Self> {
        Arc::new(Self {
            name,
            provider: Model::recording(),
            queue: Mutex::default(),
            behaviour: Mutex::new(Box::new(|_| Move::says("Done.").into())),
            line: Mutex::default(),
            last_answer: Mutex::default(),
        })
    }

    pub(crate) fn will(&self, answer: impl Into<Script>) {
        self.queue.lock().push_back(answer.into());
    }

    pub(crate) fn behaves(&self, behaviour: impl Fn(&Seen) -> Script + Send + 'static) {
        *self.behaviour.lock() = Box::new(behaviour);
    }

    pub(crate) fn always(&self, answer: impl Into<Script>) {
        let answer = answer.into();
        self.behaves(move |_| answer.clone());
    }

    pub(crate) fn set_line(&self, line: Line) {
        *self.line.lock() = line;
    }

    pub(crate) fn calls(&self) -> usize {
        self.provider.seen().len()
    }

    pub(crate) fn last(&self) -> Arc<Seen> {
        self.provider.seen().pop().unwrap()
    }

    pub(crate) fn last_answer(&self) -> Vec<u8> {
        self.last_answer.lock().chunks.iter().flat_map(|(_, chunk)| chunk.to_vec()).collect()
    }

    #[track_caller]
    pub(crate) fn assert_grew(&self, count: usize) {
        assert_grew(&self.provider.seen(), count);
    }

    fn answer(&self, request: Request<Upload>) -> Result<Raw, SendError> {
        let line = *self.line.lock();
        if line == Line::NoConnection {
            return Err(SendError::Failed("connection refused".to_owned()));
        }
        let request =
            request.map(|upload| Bytes::from(upload.into_chunks().collect::<Vec<_>>().concat()));
        let next = |seen: &Seen| {
            self.queue.lock().pop_front().unwrap_or_else(|| self.behaviour.lock()(seen))
        };
        let raw = self.provider.call(request, next);
        *self.last_answer.lock() = raw.clone();
        match line {
            Line::Silent => Err(SendError::TimedOut),
            Line::Breaks(keep, end) => Ok(Raw { chunks: keep.of(raw.chunks), end, ..raw }),
            Line::Good | Line::NoConnection => Ok(raw),
        }
    }
}

impl Keep {
    fn of(self, mut chunks: Vec<(Duration, Bytes)>) -> Vec<(Duration, Bytes)> {
        match (self, &mut chunks[..]) {
            (Self::Nothing, _) => chunks.clear(),
            (Self::FirstOutput, [(_, whole)]) => whole.truncate(whole.len() / 2),
            (Self::FirstOutput, events) => {
                let has_text = |(_, event): &(Duration, Bytes)| {
                    String::from_utf8_lossy(event).contains("\"Do")
                };
                let first = events.iter().position(has_text).unwrap();
                chunks.truncate(first + 1);
            }
        }
        chunks
    }
}

/// Each provider is at the host `NAME.example`.
pub(super) struct Network(pub(super) Vec<Arc<Mock>>);

#[async_trait]
impl Transport for Network {
    async fn send(&self, request: Request<Upload>) -> Result<Response<Download>, SendError> {
        let name = request.uri().host().unwrap().trim_end_matches(".example");
        let Raw { status, headers, chunks, end } =
            self.0.iter().find(|mock| mock.name == name).unwrap().answer(request)?;
        let chunks = stream::iter(chunks).then(async |(pause, chunk)| {
            if !pause.is_zero() {
                tokio::time::sleep(pause).await;
            }
            Ok(chunk)
        });
        let ending = match end {
            End::Clean => stream::empty().boxed(),
            End::Cut => stream::iter([Err(io::Error::other("cut"))]).boxed(),
            End::Hang => stream::pending().boxed(),
        };
        let head =
            headers.into_iter().fold(Response::builder().status(status), |head, (name, value)| {
                head.header(name, value)
            });
        Ok(head.body(Download::new(chunks.chain(ending).boxed(), READ_TIMEOUT)).unwrap())
    }
}
