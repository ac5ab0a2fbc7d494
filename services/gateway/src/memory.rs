//! The pod's memory limit, and how tenants share it.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::Arc;

use parking_lot::Mutex;
use proxium_backend::{OrgId, ProjectId};

/// How the pod's memory is divided, in bytes. Each part is separate, so that none can starve another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryLimits {
    /// For calls under way: their bodies, indexes and answers.
    pub calls: usize,
    /// For requests that are held for pings.
    pub pings: usize,
    /// For records that wait for the database.
    pub records: usize,
    /// For the cache of conversations.
    pub journal: usize,
}

impl MemoryLimits {
    /// Calls get what the other parts leave, which is a fifth at least.
    pub fn divide(total: usize, pings: Option<usize>, records: Option<usize>) -> Self {
        let granted_pings = pings.map_or(total / 4, |wanted| wanted.min(total / 2));
        let granted_records = records.map_or(total / 16, |wanted| wanted.min(total / 4));
        if pings > Some(granted_pings) || records > Some(granted_records) {
            tracing::warn!(
                ping_memory_mb = granted_pings >> 20,
                event_buffer_mb = granted_records >> 20,
                "a part of the pod's memory was made smaller to fit; raise --memory-mb"
            );
        }
        Self {
            calls: total - granted_pings - granted_records - total / 32,
            journal: total / 32,
            pings: granted_pings,
            records: granted_records,
        }
    }
}

/// Whose share of a [`Pool`] some memory counts against.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tenant {
    pub(crate) organisation: OrgId,
    pub(crate) project: ProjectId,
}

/// A part of the pod's memory. Nobody waits for it: a request is granted or refused at once.
///
/// - A project that holds three times what is free gets no more, so busy projects converge on equal shares.
/// - The last eighth is for projects that hold very little, so their calls pass while others are refused.
/// - No organisation gets the last sixteenth, however many projects it makes.
pub(crate) struct Pool {
    limit: usize,
    held: Mutex<Held>,
}

#[derive(Default)]
struct Held {
    total: usize,
    by_organisation: HashMap<OrgId, usize>,
    by_project: HashMap<ProjectId, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NoRoom {
    /// It may fit once other calls have ended.
    Now,
    /// It would not fit into an idle pod.
    Ever,
}

/// Memory that counts against a [`Pool`] until this is dropped.
pub(crate) struct Reservation {
    pool: Arc<Pool>,
    tenant: Tenant,
    bytes: usize,
}

impl Pool {
    pub(crate) fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, held: Mutex::default() })
    }

    pub(crate) fn held_bytes(&self) -> usize {
        self.held.lock().total
    }

    /// Whether there is room for what only makes a saving possible.
    pub(crate) fn is_half_free(&self) -> bool {
        self.held_bytes() < self.limit / 2
    }

    pub(crate) fn empty_reservation(self: &Arc<Self>, tenant: Tenant) -> Reservation {
        Reservation { pool: self.clone(), tenant, bytes: 0 }
    }

    pub(crate) fn reserve(
        self: &Arc<Self>,
        tenant: Tenant,
        bytes: usize,
    ) -> Result<Reservation, NoRoom> {
        let mut reservation = self.empty_reservation(tenant);
        reservation.resize(bytes)?;
        Ok(reservation)
    }

    /// Whether a reservation of the tenant's may grow from `old` to `new` bytes.
    fn check(&self, held: &Held, tenant: Tenant, old: usize, new: usize) -> Result<(), NoRoom> {
        let open_to_all = self.limit - self.limit / 8;
        if new > open_to_all {
            return Err(NoRoom::Ever);
        }
        let total = held.total - old + new;
        let of_organisation =
            held.by_organisation.get(&tenant.organisation).unwrap_or(&0) - old + new;
        let others_of_project = held.by_project.get(&tenant.project).unwrap_or(&0) - old;
        let is_small = others_of_project + new <= self.limit / 128;
        let is_fair = total <= open_to_all && others_of_project <= 3 * (self.limit - total);
        if total <= self.limit
            && of_organisation <= self.limit - self.limit / 16
            && (is_small || is_fair)
        {
            Ok(())
        } else {
            Err(NoRoom::Now)
        }
    }
}

impl Held {
    fn replace(&mut self, tenant: Tenant, old: usize, new: usize) {
        self.total = self.total - old + new;
        replace_in(&mut self.by_organisation, tenant.organisation, old, new);
        replace_in(&mut self.by_project, tenant.project, old, new);
    }
}

fn replace_in<K: Eq + Hash>(shares: &mut HashMap<K, usize>, key: K, old: usize, new: usize) {
    let share = shares.remove(&key).unwrap_or(0) - old + new;
    if share > 0 {
        shares.insert(key, share);
    }
}

impl Reservation {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Shrinking always works. A refusal ends the work, and gives up what it held at the same moment, so that
    /// of the calls that grow together some still fit.
    pub(crate) fn resize(&mut self, bytes: usize) -> Result<(), NoRoom> {
        let mut held = self.pool.held.lock();
        let has_grown = bytes > self.bytes;
        let granted =
            if has_grown { self.pool.check(&held, self.tenant, self.bytes, bytes) } else { Ok(()) };
        let bytes = if granted.is_ok() { bytes } else { 0 };
        held.replace(self.tenant, self.bytes, bytes);
        self.bytes = bytes;
        granted
    }

    /// Counts memory that cannot be refused, even past the limit. New calls are then refused instead.
    pub(crate) fn force(&mut self, bytes: usize) {
        self.pool.held.lock().replace(self.tenant, self.bytes, bytes);
        self.bytes = bytes;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.force(0);
    }
}

#[cfg(test)]
mod tests {
    use uuid::Uuid;

    use super::*;

    const LIMIT: usize = 128_000;

    fn tenant(organisation: u128, project: u128) -> Tenant {
        Tenant {
            organisation: OrgId(Uuid::from_u128(organisation)),
            project: ProjectId(Uuid::from_u128(project)),
        }
    }

    fn take_all(pool: &Arc<Pool>, tenant: Tenant) -> Vec<Reservation> {
        std::iter::from_fn(|| pool.reserve(tenant, 100).ok()).collect()
    }

    #[test]
    fn one_project_leaves_room_for_anothers_large_call() {
        let pool = Pool::new(LIMIT);
        let first = take_all(&pool, tenant(1, 1));
        assert_eq!(pool.held_bytes(), LIMIT * 3 / 4);
        assert!(pool.reserve(tenant(2, 2), LIMIT / 8).is_ok());
        drop(first);
        assert_eq!(pool.held_bytes(), 0);
    }

    #[test]
    fn ten_tenants_or_one_with_many_projects_leave_room_for_small_calls() {
        let ten: Vec<Tenant> = (1..=10).map(|number| tenant(number, number)).collect();
        let many: Vec<Tenant> = (1..=500).map(|project| tenant(1, project)).collect();
        for greedy in [ten, many] {
            let pool = Pool::new(LIMIT);
            let _taken: Vec<_> = greedy.iter().map(|tenant| take_all(&pool, *tenant)).collect();
            assert!(pool.reserve(tenant(0, 0), LIMIT / 128).is_ok());
            assert_eq!(pool.reserve(tenant(0, 0), LIMIT / 8).err(), Some(NoRoom::Now));
        }
    }

    #[test]
    fn what_can_never_fit_is_told_apart_and_a_refusal_frees_what_was_held() {
        let pool = Pool::new(LIMIT);
        let mut reservation = pool.reserve(tenant(1, 1), 10).unwrap();
        assert_eq!(reservation.resize(LIMIT), Err(NoRoom::Ever));
        assert_eq!(pool.held_bytes(), 0);
    }

    #[test]
    fn the_parts_add_up_to_the_limit_whatever_is_asked_for() {
        let limits = |calls, pings, records| MemoryLimits { calls, pings, records, journal: 32 };
        assert_eq!(MemoryLimits::divide(1024, None, None), limits(672, 256, 64));
        assert_eq!(MemoryLimits::divide(1024, Some(2048), Some(2048)), limits(224, 512, 256));
    }
}
