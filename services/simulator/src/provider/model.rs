//! What a provider does with a request, apart from the network.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::Request;
use parking_lot::Mutex;
use serde_json::json;

use super::{Bill, Move, Raw, Script, Seen, prefix, render};

#[derive(Default)]
pub struct Model {
    cache: prefix::Cache,
    /// `None` if requests are not kept.
    seen: Option<Mutex<Vec<Arc<Seen>>>>,
    billed: Mutex<Bill>,
    /// In place of the empty answer that a ping gets.
    to_pings: Mutex<Option<Script>>,
    /// For every move's answer.
    headers: Mutex<Vec<(&'static str, String)>>,
}

impl Model {
    /// Keeps every request, for [`seen`](Self::seen).
    pub fn recording() -> Self {
        Self { seen: Some(Mutex::default()), ..Self::default() }
    }

    /// Answers at once. The caller keeps the pauses between the chunks.
    pub fn call(&self, request: Request<Bytes>, script: impl FnOnce(&Seen) -> Script) -> Raw {
        let (head, body) = request.into_parts();
        let seen = self.receive(Seen::new(head.method, head.uri, head.headers, body));
        self.render(&seen, self.own_answer(&seen).unwrap_or_else(|| script(&seen)))
    }

    /// Until this is called, nothing in the cache expires.
    pub fn set_cache_lifetime(&self, lifetime: Duration) {
        self.cache.set_lifetime(lifetime);
    }

    pub fn answer_pings_with(&self, answer: impl Into<Script>) {
        *self.to_pings.lock() = Some(answer.into());
    }

    pub fn seen(&self) -> Vec<Arc<Seen>> {
        self.seen.as_ref().map(|seen| seen.lock().clone()).unwrap_or_default()
    }

    pub fn add_header(&self, name: &'static str, value: &str) {
        self.headers.lock().push((name, value.to_owned()));
    }

    pub fn forget_requests(&self) {
        self.seen.iter().for_each(|seen| seen.lock().clear());
    }

    /// The sum of the bills of all moves so far.
    pub fn billed(&self) -> Bill {
        *self.billed.lock()
    }

    pub(super) fn receive(&self, seen: Seen) -> Arc<Seen> {
        let seen = Arc::new(seen);
        self.seen.iter().for_each(|log| log.lock().push(seen.clone()));
        seen
    }

    pub(super) fn render(&self, seen: &Seen, script: Script) -> Raw {
        let answer = match script {
            Script::Raw(raw) => return raw,
            Script::Move(answer) => answer,
        };
        let bill =
            answer.bill.unwrap_or(Bill { output: answer.output_tokens(), ..self.cache.bill(seen) });
        self.billed.lock().add(bill);
        let pace = answer.pace;
        let mut raw = render::answer(seen, answer, bill);
        raw.chunks.iter_mut().skip(1).for_each(|chunk| chunk.0 = pace);
        raw.headers.extend(self.headers.lock().clone());
        raw
    }

    /// What a provider answers without its model.
    pub(super) fn own_answer(&self, seen: &Seen) -> Option<Script> {
        if let Some(fault) = seen.fault() {
            Some(Raw::error(400, fault).into())
        } else if seen.uri.path().ends_with("/count_tokens") {
            Some(Raw::json(200, json!({"input_tokens": seen.prefix.tokens()})).into())
        } else {
            seen.is_ping().then(|| self.to_pings.lock().clone().unwrap_or(Move::default().into()))
        }
    }
}
