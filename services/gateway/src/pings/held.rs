//! Which conversations' requests a pod holds for pings, within a bound that its projects share fairly.

use std::collections::{BTreeSet, HashMap};

use proxium_backend::ProjectId;
use proxium_engine::units::Money;
use tokio::sync::oneshot;

/// It ends when the request is to be let go.
pub(super) type Released = oneshot::Receiver<()>;

pub(super) struct Held {
    limit: usize,
    bytes: usize,
    projects: HashMap<ProjectId, Share>,
}

#[derive(Default)]
struct Share {
    bytes: usize,
    by_conversation: HashMap<u128, Slot>,
    /// By value for each byte.
    ranked: BTreeSet<(Money, u128)>,
}

struct Slot {
    claim: Claim,
    _release: oneshot::Sender<()>,
}

#[derive(Clone, Copy)]
pub(super) struct Claim {
    pub(super) project: ProjectId,
    pub(super) conversation: u128,
    /// A hash of the agent's name for its session.
    pub(super) session: Option<[u8; 32]>,
    pub(super) started_ms: i64,
    pub(super) bytes: usize,
    pub(super) value: Money,
}

impl Claim {
    fn rank(&self) -> (Money, u128) {
        (self.value.share(1 << 20, self.bytes as u64), self.conversation)
    }
}

impl Held {
    pub(super) fn new(limit: usize) -> Self {
        Self { limit, bytes: 0, projects: HashMap::new() }
    }

    pub(super) fn bytes(&self) -> usize {
        self.bytes
    }

    /// It takes the place of the conversation's earlier request. `None` if there is a later one, or no room.
    pub(super) fn hold(&mut self, claim: Claim) -> Option<Released> {
        self.release(claim.project, claim.conversation, claim.started_ms);
        if claim.bytes > self.limit || self.has(&claim) {
            return None;
        }
        let (release, released) = oneshot::channel();
        let share = self.projects.entry(claim.project).or_default();
        share.by_conversation.insert(claim.conversation, Slot { claim, _release: release });
        share.ranked.insert(claim.rank());
        share.bytes += claim.bytes;
        self.bytes += claim.bytes;
        while self.bytes > self.limit {
            let (project, largest) = self.projects.iter().max_by_key(|(_, share)| share.bytes)?;
            let (_, least_valuable) = largest.ranked.first()?;
            self.release(*project, *least_valuable, i64::MAX);
        }
        self.has(&claim).then_some(released)
    }

    pub(super) fn release_session(&mut self, session: [u8; 32]) {
        let claims = self
            .projects
            .values()
            .flat_map(|share| share.by_conversation.values())
            .map(|slot| slot.claim);
        let ended: Vec<Claim> = claims.filter(|claim| claim.session == Some(session)).collect();
        for claim in ended {
            self.release(claim.project, claim.conversation, i64::MAX);
        }
    }

    fn has(&self, claim: &Claim) -> bool {
        self.projects
            .get(&claim.project)
            .is_some_and(|share| share.by_conversation.contains_key(&claim.conversation))
    }

    /// Lets the conversation's request go, unless it began after `until_ms`. Returns when it began.
    pub(super) fn release(
        &mut self,
        project: ProjectId,
        conversation: u128,
        until_ms: i64,
    ) -> Option<i64> {
        let share = self.projects.get_mut(&project)?;
        let claim = Some(share.by_conversation.get(&conversation)?.claim)
            .filter(|claim| claim.started_ms <= until_ms)?;
        share.by_conversation.remove(&conversation);
        share.ranked.remove(&claim.rank());
        share.bytes -= claim.bytes;
        self.bytes -= claim.bytes;
        if share.by_conversation.is_empty() {
            self.projects.remove(&project);
        }
        Some(claim.started_ms)
    }
}

#[cfg(test)]
mod tests {
    use tokio::sync::oneshot::error::TryRecvError;
    use uuid::Uuid;

    use super::*;

    fn claim(project: u128, conversation: u128, value: i64) -> Claim {
        Claim {
            project: ProjectId(Uuid::from_u128(project)),
            conversation,
            session: None,
            started_ms: 5,
            bytes: 100,
            value: Money(value),
        }
    }

    fn is_held(released: &mut Option<Released>) -> bool {
        released.as_mut().is_some_and(|released| released.try_recv() == Err(TryRecvError::Empty))
    }

    #[test]
    fn the_project_that_holds_the_most_gives_up_its_least_valuable() {
        let mut held = Held::new(400);
        let mut all = [
            claim(1, 1, 1),
            claim(2, 2, 90),
            claim(2, 3, 50),
            claim(2, 4, 70),
            claim(2, 5, 80),
            claim(2, 6, 60),
        ]
        .map(|claim| held.hold(claim));
        assert_eq!(all.each_mut().map(is_held), [true, true, false, true, true, false]);
        assert_eq!(held.bytes(), 400);
    }

    #[test]
    fn only_a_conversations_latest_request_is_held() {
        let mut held = Held::new(400);
        let mut all = [5, 7, 6].map(|started_ms| held.hold(Claim { started_ms, ..claim(1, 1, 1) }));
        assert_eq!((all.each_mut().map(is_held), held.bytes()), ([false, true, false], 100));
    }
}
