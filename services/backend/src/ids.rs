//! Names of tenants, apps and keys, and those that agents reach a gateway by.

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use uuid::Uuid;

pub const KEY_PREFIX: &str = "pxk_";
/// Carries the gateway key beside an agent's own credential.
pub const KEY_HEADER: &str = "x-proxium-key";
/// Names the address that the agent had before it was pointed at Proxium. Its credential is for that host.
pub const REPLACED_URL_HEADER: &str = "x-proxium-replaced-url";
/// A second base path for the same routes. With a ChatGPT login, opencode sends any address that has
/// `/v1/responses` in it straight to chatgpt.com, with its headers and so with the gateway key.
pub const OPENAI_BASE_PATH: &str = "/v1/openai";

/// Past this many, a project's new apps share the name [`OVERFLOW_APP`], unless they have settings of their own.
pub const MAX_APPS: usize = 1024;
pub const OVERFLOW_APP: &str = "other";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OrgId(pub Uuid);

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct ProjectId(pub Uuid);

/// An app's name as it is stored, or `None` if it cannot be one.
pub fn app_name(written: &str) -> Option<String> {
    let name = written.trim().to_lowercase();
    ((1..=64).contains(&name.chars().count()) && name != "*" && !name.contains(char::is_control))
        .then_some(name)
}

/// Keys and links are long and random, so a fast hash is enough to store them by.
pub fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

impl From<OrgId> for Uuid {
    fn from(id: OrgId) -> Self {
        id.0
    }
}

impl From<ProjectId> for Uuid {
    fn from(id: ProjectId) -> Self {
        id.0
    }
}
