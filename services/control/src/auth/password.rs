//! Passwords, and signing in with one.

use argon2::Argon2;
use argon2::password_hash::phc::PasswordHash;
use argon2::password_hash::{PasswordHasher, PasswordVerifier};
use proxium_store::{Account, Store};
use tokio::sync::Semaphore;

use crate::error::{Error, Result};

const MAX_ATTEMPTS: i32 = 10;
const THROTTLE_MINUTES: i32 = 15;
/// With more organisations than this for one address, signing in to a later one needs its name.
const MAX_ACCOUNTS: i64 = 4;

/// A hash takes 19 MB and a core, so a flood of sign-ins has to queue.
static HASHERS: Semaphore = Semaphore::const_new(2);

async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    let turn = HASHERS.acquire().await.map_err(Error::internal)?;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(Error::internal)
}

pub(crate) async fn hash(password: &str) -> Result<String> {
    if !(10..=256).contains(&password.chars().count()) {
        return Err(Error::invalid("password", "must have 10 to 256 characters"));
    }
    let password = password.to_owned();
    let hashed = off_the_runtime(move || Argon2::default().hash_password(password.as_bytes())).await?;
    hashed.map(|hash| hash.to_string()).map_err(|error| Error::internal(error.to_string()))
}

/// An address as it is stored.
pub(crate) fn email(written: &str) -> Result<String> {
    let email = written.trim().to_lowercase();
    let shaped = email
        .split_once('@')
        .is_some_and(|(name, domain)| !name.is_empty() && !domain.is_empty() && !domain.contains('@'));
    if !shaped || email.len() > 254 || email.contains(|c: char| c.is_whitespace() || c.is_control()) {
        return Err(Error::invalid("email", "must be an address such as name@example.com"));
    }
    Ok(email)
}

pub(crate) async fn sign_in(
    store: &Store,
    address: &str,
    password: &str,
    organisation: Option<&str>,
) -> Result<Account> {
    let address = email(address)?;
    if store.count_sign_in_attempt(&address, THROTTLE_MINUTES).await? > MAX_ATTEMPTS {
        return Err(Error::Throttled(THROTTLE_MINUTES));
    }
    let accounts = store.accounts(&address, organisation, MAX_ACCOUNTS).await?;
    let tried = accounts.len();
    let password = password.to_owned();
    let mut matching = off_the_runtime(move || {
        if accounts.is_empty() {
            // An unknown address takes as long as a wrong password.
            drop(Argon2::default().hash_password(password.as_bytes()));
        }
        let matches = |account: &Account| {
            let hash = account.password_hash.as_deref().and_then(|hash| PasswordHash::new(hash).ok());
            hash.is_some_and(|hash| Argon2::default().verify_password(password.as_bytes(), &hash).is_ok())
        };
        accounts.into_iter().filter(matches).collect::<Vec<_>>()
    })
    .await?;
    if matching.len() > 1 && organisation.is_none() {
        let names: Vec<&str> = matching.iter().map(|account| account.org_name.as_str()).collect();
        return Err(Error::invalid("organisation", format!("is needed: choose one of {}", names.join(", "))));
    }
    // Anyone can make an account with this address in an organisation of their own, and signing in to
    // that one must not buy more guesses at the others.
    if matching.len() == tried && tried > 0 && organisation.is_none() {
        store.forget_sign_in_attempts(&address).await?;
    }
    matching.truncate(1);
    matching
        .pop()
        .ok_or_else(|| Error::invalid("password", "is wrong, or there is no account with that address"))
}
