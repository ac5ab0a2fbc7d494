//! Agents whose conversations continue at a steady size: each answer's call takes the place of an older one.

use std::convert::Infallible;
use std::ops::Range;
use std::time::{Duration, Instant};

use axum::body::Bytes;
use proxium_simulator::Api;

use crate::model::Answer;
use crate::shapes;

const MAX_REAL_TURNS: usize = 60;
/// One request in this many is from a conversation that the gateway has not seen.
const UNSEEN_EVERY: usize = 10;

#[derive(Clone, Copy)]
pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) api: Api,
    pub(crate) tools: usize,
    /// Tool results of 6 KB.
    pub(crate) results: usize,
    pub(crate) answer: Answer,
    /// They take turns on the connections.
    pub(crate) conversations: usize,
}

#[derive(Clone, Default)]
pub(crate) struct Target {
    /// What comes before `/v1`.
    pub(crate) root: String,
    /// To trust, in PEM.
    pub(crate) certificate: Option<Vec<u8>>,
    pub(crate) key: String,
    pub(crate) model: &'static str,
}

#[derive(Clone, Copy)]
pub(crate) struct Timing {
    pub(crate) first_byte: Duration,
    pub(crate) last_byte: Duration,
    pub(crate) was_skipped: bool,
    pub(crate) was_unseen: bool,
}

#[derive(Clone)]
pub(crate) struct Agent {
    client: reqwest::Client,
    target: Target,
    /// All but the last two turns.
    opening: Bytes,
    url: String,
    turn: String,
    last_calls: Vec<String>,
    /// The opening of unseen conversations, none of whose turns any gateway has answered.
    unseen_opening: Bytes,
    requests: usize,
}

fn made_up_turns(turn: &str, numbers: Range<usize>) -> String {
    numbers.map(|number| turn.replace("ID", &format!("call_{number:023}x"))).collect()
}

impl Agent {
    pub(crate) fn new(target: &Target, workload: Workload) -> Self {
        let turn = shapes::turn(workload);
        let older = made_up_turns(&turn, 2..workload.results);
        let opening: Bytes = format!("{}{older}", shapes::head(workload, target.model)).into();
        let trusted =
            target.certificate.iter().map(|pem| reqwest::Certificate::from_pem(pem).unwrap());
        Self {
            client: reqwest::Client::builder().no_proxy().tls_certs_only(trusted).build().unwrap(),
            target: target.clone(),
            unseen_opening: opening.clone(),
            opening,
            requests: 0,
            url: format!("{}{}", target.root, workload.api.path()),
            turn,
            last_calls: Vec::new(),
        }
    }

    /// Begins again with only the task, and takes its turns one by one. Proxium then has an entry for each, and must
    /// put back every plan that signed thinking covers. Returns how many calls that took.
    pub(crate) async fn grow(&mut self, workload: Workload) -> usize {
        let real_turns = workload.results.min(MAX_REAL_TURNS);
        let mut opening = shapes::head(workload, self.target.model);
        for _ in 0..real_turns {
            self.opening = opening.clone().into();
            let oldest = self.last_calls.first().cloned().filter(|_| self.last_calls.len() == 2);
            self.step().await;
            opening.extend(oldest.map(|id| self.turn.replace("ID", &id)));
        }
        self.opening =
            [opening, made_up_turns(&self.turn, real_turns..workload.results)].concat().into();
        real_turns
    }

    pub(crate) async fn send(&self) -> reqwest::Response {
        let ending: String = self
            .last_calls
            .iter()
            .map(|id| self.turn.replace("ID", id))
            .chain(["]}".to_owned()])
            .collect();
        let request = self
            .client
            .post(&self.url)
            .bearer_auth(&self.target.key)
            .header("content-type", "application/json");
        let request = request.header("content-length", self.opening.len() + ending.len());
        let parts = futures_util::stream::iter(
            [self.opening.clone(), ending.into()].map(Ok::<_, Infallible>),
        );
        let response = request.body(reqwest::Body::wrap_stream(parts)).send().await.unwrap();
        assert!(response.status().is_success(), "{}", response.text().await.unwrap());
        response
    }

    /// The conversation's next turn, or now and then a turn of an unseen one.
    async fn next(&mut self) -> Timing {
        self.requests += 1;
        if !self.requests.is_multiple_of(UNSEEN_EVERY) {
            return self.step().await;
        }
        let made_up = || format!("call_{:.23}x", uuid::Uuid::new_v4().simple().to_string());
        let mut unseen = Self {
            opening: self.unseen_opening.clone(),
            last_calls: vec![made_up(), made_up()],
            ..self.clone()
        };
        Timing { was_unseen: true, ..unseen.step().await }
    }

    async fn step(&mut self) -> Timing {
        let began = Instant::now();
        let mut response = self.send().await;
        let mut answer = response.chunk().await.unwrap().unwrap().to_vec();
        let first_byte = began.elapsed();
        while let Some(chunk) = response.chunk().await.unwrap() {
            answer.extend_from_slice(&chunk);
        }
        let timing = Timing {
            first_byte,
            last_byte: began.elapsed(),
            was_skipped: response.headers().contains_key("x-proxium-skipped"),
            was_unseen: false,
        };
        // A skip on Messages has an id like Anthropic's.
        let start = if timing.was_skipped { ":\"toolu_" } else { ":\"call_" };
        let id = &answer[memchr::memmem::find(&answer, start.as_bytes()).unwrap() + 2..];
        self.last_calls
            .push(String::from_utf8(id[..memchr::memchr(b'"', id).unwrap()].to_vec()).unwrap());
        self.last_calls.drain(..self.last_calls.len().saturating_sub(2));
        timing
    }
}

/// `at_once` agents ask at a time, and the next asks as soon as one has its answer.
pub(crate) async fn drive(agents: &mut [Agent], at_once: usize, length: Duration) -> Vec<Timing> {
    let until = Instant::now() + length;
    let each = agents.chunks_mut(agents.len().div_ceil(at_once)).map(async |queue| {
        let mut timings = Vec::new();
        while Instant::now() < until {
            timings.push(queue[0].next().await);
            queue.rotate_left(1);
        }
        timings
    });
    futures_util::future::join_all(each).await.concat()
}
