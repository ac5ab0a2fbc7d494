//! Names of tenants and apps.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct OrgId(pub Uuid);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ProjectId(pub Uuid);

/// An app's name as it is stored, or `None` if it cannot be one.
pub fn app_name(written: &str) -> Option<String> {
    let name = written.trim().to_lowercase();
    ((1..=64).contains(&name.chars().count()) && name != "*" && !name.contains(char::is_control))
        .then_some(name)
}
