//! Everything that a gateway needs to serve a project.

use std::collections::BTreeMap;
use std::time::Duration;

use proxium_engine::Profile;
use proxium_engine::ledger::Price;
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppState, ProjectSettings};
use proxium_engine::units::Money;
use proxium_engine::wire::Format;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::ProjectId;

#[derive(Debug)]
pub struct ProjectConfig {
    pub id: ProjectId,
    /// Until the keys' budgets renew.
    pub month_left: Duration,
    pub instruction: Instruction,
    pub keys: Vec<KeyConfig>,
    /// In the order that they are chosen in, each with its name and key.
    pub providers: Vec<(String, ProviderConfig, Option<SecretString>)>,
    pub routes: BTreeMap<String, Vec<Target>>,
    pub prices: BTreeMap<String, Price>,
    pub settings: ProjectSettings,
    pub apps: BTreeMap<String, AppState>,
}

#[derive(Debug, Deserialize)]
pub struct KeyConfig {
    pub id: Uuid,
    #[serde(with = "hex")]
    pub hash: [u8; 32],
    pub source: Option<String>,
    /// The address of the member who owns it.
    pub person: Option<String>,
    pub requests_per_minute: Option<u32>,
    pub monthly_budget: Option<Money>,
    /// In this month, by the database's clock. Calls with no price are in it at a cautious rate.
    pub spent: Money,
}

/// A project with a row that this release cannot read.
#[derive(Debug)]
pub struct UnreadableProject {
    pub id: ProjectId,
    /// Of its live keys.
    pub key_hashes: Vec<[u8; 32]>,
    pub cause: serde_json::Error,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProviderConfig {
    pub base_url: String,
    pub formats: Vec<Format>,
    pub passthrough: bool,
    pub models: Vec<String>,
    pub profile: Profile,
    /// For a server whose prompt cache lasts another time than its profile's.
    pub cache_lifetime_seconds: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Target {
    #[schemars(length(min = 1, max = 64))]
    pub provider: String,
    #[schemars(length(min = 1, max = 128))]
    pub model: String,
}
