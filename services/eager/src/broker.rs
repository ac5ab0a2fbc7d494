//! Keeps the one guarantee: whatever the scout guesses, the program gets what a serial run would give it.
//!
//! Side effects cut a run into epochs. Within one, no call changes what another sees, so its calls may run in any
//! order, and one that started early is as good as one that started on time. A call is only ever matched within its
//! epoch, an epoch's calls start only after the side effect before it has ended, and a side effect starts only after
//! every call before it has been answered.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use serde_json::Value;

use crate::sandbox::MAX_CALLS;
use crate::{Answer, Flags};

/// Counts from 0, in the order of [`Command::Start`] being decided on.
pub type CallId = usize;

#[derive(Debug)]
pub enum Command {
    Start(CallId, Arc<Request>),
    Cancel(CallId),
}

/// Two calls with equal requests may stand in for each other.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Request {
    pub tool: String,
    /// A JSON object, exactly as the program gave it.
    pub arguments: String,
    /// The number of side effects before it.
    pub epoch: usize,
}

impl Request {
    /// The same for arguments that differ only in the order of their keys.
    fn key(&self) -> Key {
        let mut arguments =
            serde_json::from_str(&self.arguments).unwrap_or_else(|_| Value::from(&*self.arguments));
        arguments.sort_all_objects();
        (self.epoch, self.tool.clone(), arguments.to_string())
    }
}

type Key = (usize, String, String);

pub(crate) struct Call {
    pub(crate) request: Arc<Request>,
    pub(crate) flags: Flags,
    /// Where in the program's text the scout found it.
    pub(crate) guessed_at: Option<usize>,
    pub(crate) is_claimed: bool,
    pub(crate) state: State,
}

#[derive(PartialEq)]
pub(crate) enum State {
    Waiting,
    Running,
    Answered(Answer),
    Cancelled,
}

#[derive(Default)]
pub(crate) struct Broker {
    pub(crate) calls: Vec<Call>,
    pub(crate) commands: Vec<Command>,
    /// One call at a time, as a plain runner would make them.
    is_serial: bool,
    alike: HashMap<Key, Vec<CallId>>,
    /// The program's calls that it has no answer to yet, in the order it issued them.
    queue: VecDeque<CallId>,
    /// The number of side effects that the program has issued.
    epoch: usize,
    /// The early calls of this epoch.
    early: Vec<CallId>,
    /// Early calls that the program has not claimed, in all epochs.
    unclaimed: usize,
}

/// How often one pass of the scout has met each request.
#[derive(Default)]
pub(crate) struct Occurrences(HashMap<Key, usize>);

impl Broker {
    pub(crate) fn new(is_serial: bool) -> Self {
        Self { is_serial, ..Self::default() }
    }

    /// The program itself makes a call.
    pub(crate) fn issue(&mut self, tool: String, arguments: String, flags: Flags) -> CallId {
        let request = Request { tool, arguments, epoch: self.epoch };
        let key = request.key();
        let mut alike = self.alike.get(&key).into_iter().flatten().copied();
        let found = alike.find(|id| match &self.calls[*id] {
            Call { is_claimed: false, .. } => true,
            Call { state: State::Answered(Err(_)), .. } => false,
            _ => flags.may_share() && !self.is_serial,
        });
        self.unclaimed -= usize::from(found.is_some_and(|id| !self.calls[id].is_claimed));
        let id = found.unwrap_or_else(|| self.add(key, request, flags, None));
        self.calls[id].is_claimed = true;
        self.queue.push_back(id);
        if !flags.side_effect_free {
            self.epoch += 1;
            self.drop_unclaimed();
        }
        id
    }

    /// The scout meets a call. Returns the one that stands for it, which is started here if `at` allows that.
    pub(crate) fn guess(
        &mut self,
        request: Request,
        flags: Flags,
        at: Option<usize>,
        met: &mut Occurrences,
    ) -> Option<&Call> {
        let key = request.key();
        let alike = self.alike.get(&key).map_or(&[][..], Vec::as_slice);
        let occurrence = met.0.entry(key.clone()).or_default();
        let found = alike.get(*occurrence).copied();
        let has_failed =
            found.is_some_and(|id| matches!(self.calls[id].state, State::Answered(Err(_))));
        *occurrence += usize::from(!flags.may_share() || has_failed);

        let is_quiet = || self.queue.iter().all(|id| self.calls[*id].flags.side_effect_free);
        let may_start =
            || at.is_some() && flags.may_start_early() && request.epoch == self.epoch && is_quiet();
        let id = match found {
            Some(id) => id,
            None if may_start() && self.unclaimed < MAX_CALLS => {
                let id = self.add(key, request, flags, at);
                self.early.push(id);
                self.unclaimed += 1;
                self.start(id);
                id
            }
            None => return None,
        };
        self.calls.get(id)
    }

    pub(crate) fn answer(&mut self, id: CallId, answer: Answer) {
        if let Some(call) = self.calls.get_mut(id).filter(|call| call.state == State::Running) {
            call.state = State::Answered(answer);
        }
    }

    /// The answer that the program is to get next, if it has come.
    pub(crate) fn next_answer(&mut self) -> Option<Answer> {
        let State::Answered(answer) = &self.calls[*self.queue.front()?].state else { return None };
        self.queue.pop_front();
        Some(answer.clone())
    }

    /// Starts each of the program's calls that has no barrier before it.
    pub(crate) fn dispatch(&mut self) {
        for place in 0..self.queue.len() {
            let id = self.queue[place];
            let is_barrier = self.is_serial || !self.calls[id].flags.side_effect_free;
            if self.calls[id].state == State::Waiting && (place == 0 || !is_barrier) {
                self.start(id);
            }
            if is_barrier {
                break;
            }
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.queue.is_empty()
    }

    pub(crate) fn cancel_all(&mut self) {
        (0..self.calls.len()).for_each(|id| self.cancel(id));
    }

    fn drop_unclaimed(&mut self) {
        for id in std::mem::take(&mut self.early) {
            if !self.calls[id].is_claimed {
                self.cancel(id);
            }
        }
    }

    fn add(
        &mut self,
        key: Key,
        request: Request,
        flags: Flags,
        guessed_at: Option<usize>,
    ) -> CallId {
        self.alike.entry(key).or_default().push(self.calls.len());
        self.calls.push(Call {
            request: Arc::new(request),
            flags,
            guessed_at,
            is_claimed: false,
            state: State::Waiting,
        });
        self.calls.len() - 1
    }

    fn start(&mut self, id: CallId) {
        self.calls[id].state = State::Running;
        self.commands.push(Command::Start(id, self.calls[id].request.clone()));
    }

    fn cancel(&mut self, id: CallId) {
        if self.calls[id].state == State::Running {
            self.calls[id].state = State::Cancelled;
            self.commands.push(Command::Cancel(id));
        }
    }
}
