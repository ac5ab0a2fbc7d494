//! Limits guesses at a password, without letting a guesser lock its owner out.
//!
//! Each client has a count of its own for an account. A browser that has signed in to the account before is
//! known by a cookie, and only its own count binds it. Any other client is known by its address, and all of
//! those share a larger count too, since addresses are cheap.

use proxium_store::{Account, Store};
use uuid::Uuid;

use crate::error::Result;

pub(super) const THROTTLE_MINUTES: i32 = 15;
const MAX_PER_CLIENT: i32 = 10;
const MAX_FOR_UNKNOWN_CLIENTS: i32 = 100;

/// Who is trying a password.
pub(crate) struct Client {
    /// The connection's peer, and what the nearest proxy says of its own.
    pub(crate) address: String,
    /// For each member that this browser has signed in as: the member's id, and the browser's.
    pub(crate) known_as: Vec<(Uuid, Uuid)>,
}

/// One client's attempts at one password.
pub(super) struct Attempts {
    own: String,
    /// Absent for a known browser.
    shared: Option<String>,
}

impl Attempts {
    /// Attempts count against the password's hash, so a new password starts them again.
    pub(super) fn at_account(account: &Account, client: &Client) -> Self {
        let password = account.password_hash.as_deref().unwrap_or_default();
        match client.known_as.iter().find(|(member, _)| *member == account.member) {
            Some((_, browser)) => {
                Self { own: format!("{password} browser {browser}"), shared: None }
            }
            None => Self::by_address(password, client),
        }
    }

    /// For an address with no account, which must be throttled like one that has.
    pub(super) fn by_address(target: &str, client: &Client) -> Self {
        Self { own: format!("{target} from {}", client.address), shared: Some(target.to_owned()) }
    }

    /// Counts one more, and returns whether it is allowed.
    pub(super) async fn count(&self, store: &Store) -> Result<bool> {
        if store.count_attempt(&self.own, THROTTLE_MINUTES).await? > MAX_PER_CLIENT {
            return Ok(false);
        }
        let Some(shared) = &self.shared else { return Ok(true) };
        Ok(store.count_attempt(shared, THROTTLE_MINUTES).await? <= MAX_FOR_UNKNOWN_CLIENTS)
    }

    /// The last one was no guess.
    pub(super) async fn take_back(&self, store: &Store) -> Result<()> {
        for count in std::iter::once(&self.own).chain(&self.shared) {
            store.forget_attempts(count, 1).await?;
        }
        Ok(())
    }

    /// The last one was right, so this client starts again.
    pub(super) async fn succeeded(&self, store: &Store) -> Result<()> {
        self.take_back(store).await?;
        Ok(store.forget_attempts(&self.own, i32::MAX).await?)
    }
}
