//! Passwords, and signing in with one.

use std::time::{Duration, Instant};

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use parking_lot::Mutex;
use proxium_store::{Account, Store};
use tokio::sync::Semaphore;

use super::attempts::{Attempts, Client, THROTTLE_MINUTES};
use crate::error::{Error, Result};

/// With more organisations than this for one address, signing in to a later one needs its name.
const MAX_ACCOUNTS: i64 = 4;

/// A hash takes 19 MB and a core, so a flood of sign-ins has to queue.
static HASHERS: Semaphore = Semaphore::const_new(2);

static LAST_HASH_TOOK: Mutex<Duration> = Mutex::new(Duration::from_millis(25));

async fn off_the_runtime<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let turn = HASHERS.acquire().await.map_err(Error::internal)?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(Error::internal)
}

pub(crate) async fn hash(password: &str) -> Result<String> {
    if !(10..=256).contains(&password.chars().count()) {
        return Err(Error::invalid("password", "must have 10 to 256 characters"));
    }
    let password = password.to_owned();
    let hashed =
        off_the_runtime(move || Argon2::default().hash_password(password.as_bytes())).await?;
    hashed.map(|hash| hash.to_string()).map_err(|error| Error::internal(error.to_string()))
}

/// An address as it is stored.
pub(crate) fn email(written: &str) -> Result<String> {
    let email = written.trim().to_lowercase();
    let shaped = email.split_once('@').is_some_and(|(name, domain)| {
        !name.is_empty() && !domain.is_empty() && !domain.contains('@')
    });
    if !shaped || email.len() > 254 || email.contains(|c: char| c.is_whitespace() || c.is_control())
    {
        return Err(Error::invalid("email", "must be an address such as name@example.com"));
    }
    Ok(email)
}

/// Every account of this address that the password opens.
///
/// Anyone can make an account with this address in an organisation of their own, and signing in to that one
/// buys no more guesses at the others.
pub(crate) async fn sign_in(
    store: &Store,
    address: &str,
    password: &str,
    organisation: Option<&str>,
    client: &Client,
) -> Result<Vec<Account>> {
    let address = email(address)?;
    let accounts = store.accounts(&address, organisation, MAX_ACCOUNTS).await?;
    let mut is_locked =
        accounts.is_empty() && !Attempts::by_address(&address, client).count(store).await?;
    let mut open = Vec::new();
    for account in accounts {
        if Attempts::at_account(&account, client).count(store).await? {
            open.push(account);
        } else {
            is_locked = true;
        }
    }
    if is_locked && open.is_empty() {
        return Err(Error::Throttled(THROTTLE_MINUTES));
    }
    let (matching, others) = verify(open, password.to_owned()).await?;
    let Some(first) = matching.first() else {
        return Err(match is_locked {
            true => Error::Throttled(THROTTLE_MINUTES),
            false => {
                Error::invalid("password", "is wrong, or there is no account with that address")
            }
        });
    };
    for account in &matching {
        Attempts::at_account(account, client).succeeded(store).await?;
    }
    // The same password again is no new guess at the others.
    for other in &others {
        if store
            .count_attempt(&[stored_hash(first), stored_hash(other)].concat(), THROTTLE_MINUTES)
            .await?
            > 1
        {
            Attempts::at_account(other, client).take_back(store).await?;
        }
    }
    Ok(matching)
}

fn stored_hash(account: &Account) -> &str {
    account.password_hash.as_deref().unwrap_or_default()
}

/// Those that the password opens, and the others.
async fn verify(accounts: Vec<Account>, password: String) -> Result<(Vec<Account>, Vec<Account>)> {
    // An unknown address takes as long as a wrong password, and makes nobody else wait.
    if accounts.is_empty() {
        let usual = *LAST_HASH_TOOK.lock();
        tokio::time::sleep(usual).await;
        return Ok(Default::default());
    }
    off_the_runtime(move || {
        accounts.into_iter().partition(|account| {
            let hash = PasswordHash::new(stored_hash(account));
            let began = Instant::now();
            let opens = hash.is_ok_and(|hash| {
                Argon2::default().verify_password(password.as_bytes(), &hash).is_ok()
            });
            *LAST_HASH_TOOK.lock() = began.elapsed();
            opens
        })
    })
    .await
}
