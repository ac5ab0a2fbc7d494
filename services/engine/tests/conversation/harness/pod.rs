//! The engine as a gateway drives it, with a journal in memory, a clock that tests move, and a scripted model.

use std::collections::{BTreeMap, HashMap, HashSet};

use bytes::Bytes;
use proxium_engine::cache::Activity;
use proxium_engine::conversation::{Entry, Key, Lookup, Recall, StateRow};
use proxium_engine::holdout::Unit;
use proxium_engine::ledger::{Counts, Price, Priced, Scope, Series};
use proxium_engine::plan::Trace;
use proxium_engine::prune::MarkLine;
use proxium_engine::savers::{AppSettings, AppState, Facts};
use proxium_engine::warm::{self, Circumstances, Schedule};
use proxium_engine::wire::{Doc, Ending, Format, Metered, Request, ping_body};
use proxium_engine::{Exchange, Outcome, Policy, Profile, Settlement};
use proxium_simulator::{Api, Heard, Raw};

use super::Mock;

pub(crate) const APP: &str = "default";

#[derive(Default)]
pub(crate) struct Pod {
    pub(crate) settings: AppSettings,
    pub(crate) profile: Profile,
    pub(crate) price: Option<Price>,
    pub(crate) now_ms: i64,
    pub(crate) is_journal_away: bool,
    pub(crate) state: AppState,
    pub(crate) sums: BTreeMap<Series, Counts>,
    /// By conversation.
    pub(crate) marks: BTreeMap<u128, Vec<MarkLine>>,
    pub(crate) last_facts: Facts,
    pub(crate) last_trace: Trace,
    /// Entries and state rows, as they are stored.
    journal: HashMap<Key, Vec<u8>>,
    followed_by_skip: HashMap<Key, bool>,
    claims: HashSet<Key>,
    calls: u128,
    pub(crate) circumstances: Circumstances,
    pub(crate) session: Option<Unit>,
    /// By conversation.
    activity: HashMap<u128, Activity>,
    held: HashMap<u128, Held>,
}

struct Held {
    api: Api,
    body: Bytes,
    schedule: Schedule,
    renewed_ms: i64,
}

fn format_of(api: Api) -> Format {
    [Format::Messages, Format::Chat, Format::Responses][api as usize]
}

impl Pod {
    pub(crate) fn call(&mut self, api: Api, body: Bytes, mock: &Mock) -> Heard {
        let doc = Doc::from_bytes(&body).unwrap();
        let request = Request::read(format_of(api), &doc).unwrap();
        let (lookup, mut recall) = self.recall(&request);
        let pinged = recall.may_have_been_pinged(&lookup, self.now_ms);
        recall.activity = pinged
            .and_then(|conversation| self.activity.get(&conversation).copied())
            .unwrap_or_default();
        self.calls += 1;
        let policy = Policy {
            settings: self.settings,
            app: &self.state,
            profile: self.profile,
            model: &request.model,
            target: &request.model,
            circumstances: self.circumstances,
            session: self.session,
            now_ms: self.now_ms,
            seed: self.calls.wrapping_mul(0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835),
            ..Policy::default()
        };
        let mut exchange = Exchange::begin(&request, &lookup, &recall, &policy);
        let skip = exchange.skip(&request);
        if let Some(after) = exchange.selected_after() {
            self.followed_by_skip.entry(after).or_insert(skip.is_some());
        }
        if let Some((reply, settlement)) = skip {
            self.book(&request.model, settlement, 200);
            let mut heard = heard(api, 200, reply.body.as_bytes());
            heard.headers.insert("x-proxium-skipped", "plan".parse().unwrap());
            return heard;
        }
        if let Some(visit) = exchange.visit() {
            self.activity.entry(visit.conversation).or_default().visited_ms = self.now_ms;
            self.held
                .retain(|conversation, _| !visit.moves_on || *conversation != visit.conversation);
        }
        let (sent, raw) = loop {
            let sent = Bytes::from(exchange.upstream_body(&request, &body).concat());
            let raw = mock.answer(api, sent.clone());
            if raw.status == 200 || !exchange.repair(&request, raw.status, &raw.chunks[0].1) {
                break (sent, raw);
            }
        };
        let (out, outcome) = self.relay(&exchange, &raw);
        let status = if let Ending::Failed(status) = outcome.answer.ending { status } else { 200 };
        let settlement = exchange.settle(&outcome);
        let held = settlement.pings.map(|schedule| Held {
            api,
            body: sent,
            schedule,
            renewed_ms: self.now_ms,
        });
        self.held.extend(held.map(|held| (settlement.conversation, held)));
        self.book(&request.model, settlement, status);
        heard(api, raw.status, &out)
    }

    pub(crate) fn send_due_pings(&mut self, mock: &Mock) {
        for (conversation, held) in &mut self.held {
            let due_ms = held.renewed_ms + held.schedule.lifetime_ms * warm::PING_AT_PERCENT / 100;
            if held.schedule.pings == 0 || self.now_ms < due_ms {
                continue;
            }
            let raw = mock.answer(
                held.api,
                ping_body(format_of(held.api), &held.body, 0).unwrap().concat().into(),
            );
            let (reply, mut metered) =
                (Doc::from_bytes(&raw.chunks[0].1).unwrap(), Metered::default());
            let read = if held.api == Api::Messages {
                Metered::read_messages
            } else {
                Metered::read_openai
            };
            read(&mut metered, reply.root().get("usage"));
            assert!(warm::ping_worked(metered.usage), "{raw:?}");
            let cost = self.price.map(|price| price.cost(metered.usage));
            let sums = self
                .sums
                .entry(Series { app: APP.to_owned(), scope: Scope::App, name: String::new() })
                .or_default();
            let mut counts = Counts::of_call(metered.usage, cost, false);
            warm::count_ping(&mut counts, cost.unwrap_or_default(), true);
            sums.merge(&counts);
            held.schedule.pings -= 1;
            held.renewed_ms = self.now_ms;
            self.activity.entry(*conversation).or_default().pinged_ms = self.now_ms;
        }
    }

    fn recall(&self, request: &Request<'_>) -> (Lookup, Recall) {
        let mut lookup = Lookup::new(request, APP);
        let mut recall =
            Recall { followed_by_skip: self.followed_by_skip.clone(), ..Recall::default() };
        if self.is_journal_away {
            recall.unreadable = !lookup.recent.is_empty();
            return (lookup, recall);
        }
        self.read(&lookup, &mut recall);
        if lookup.deepen(request, &recall) {
            self.read(&lookup, &mut recall);
        }
        if lookup.widen(request, &recall) {
            self.read(&lookup, &mut recall);
        }
        if let Some((place, entry)) = recall.newest(&lookup) {
            let keys = std::iter::successors(entry.missing_state(), |key| {
                StateRow::base_in(&self.journal[key])
            });
            let chain: Vec<Vec<u8>> = keys.map(|key| self.journal[&key].clone()).collect();
            recall.entries.insert(lookup.recent[place], entry.with_state(&chain).into());
        }
        (lookup, recall)
    }

    fn read(&self, lookup: &Lookup, recall: &mut Recall) {
        for key in lookup.recent.iter().chain(&lookup.restored) {
            let stored =
                self.journal.get(key).map(|bytes| serde_json::from_slice::<Entry>(bytes).unwrap());
            recall.entries.extend(stored.map(|entry| (*key, entry.into())));
        }
    }

    /// What the agent gets, and what the call comes to.
    fn relay(&self, exchange: &Exchange, raw: &Raw) -> (Vec<u8>, Outcome) {
        let mut relay = exchange.relay();
        let mut out = Vec::new();
        if raw.status != 200 {
            out.extend(&raw.chunks[0].1);
        } else if raw.headers[0].1.contains("json") {
            out = relay.whole(&raw.chunks[0].1).unwrap().concat();
        } else {
            raw.chunks.iter().for_each(|(_, chunk)| relay.push(chunk, &mut out));
            relay.close(&mut out);
            relay.release(&mut out);
        }
        let mut answer = relay.take_answer();
        if raw.status != 200 {
            answer.ending = Ending::Failed(raw.status);
        }
        let priced = self.price.map(|price| Priced { price, cost: price.cost(answer.usage()) });
        (out, Outcome { answer, priced, ..Outcome::default() })
    }

    fn book(&mut self, asked_for: &str, settlement: Settlement, status: u16) {
        if let Some((key, entry)) = &settlement.entry {
            let (bytes, state) = entry.encode_apart();
            self.journal
                .extend(state.map(|row| (row.key, row.bytes)).into_iter().chain([(*key, bytes)]));
            self.marks.insert(settlement.conversation, entry.marks(APP));
        }
        let mut facts = settlement.facts;
        facts.counts.add_request(status);
        for ((scope, name), counts) in
            self.state.post(asked_for, &facts, |key| self.claims.insert(key))
        {
            self.sums
                .entry(Series { app: APP.to_owned(), scope, name })
                .or_default()
                .merge(&counts);
        }
        self.last_facts = facts;
        self.last_trace = settlement.trace;
    }
}

fn heard(api: Api, status: u16, body: &[u8]) -> Heard {
    let mut heard = Heard::parse(api, body);
    heard.status = status;
    heard
}
