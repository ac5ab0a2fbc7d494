//! Everything that a gateway needs to serve a project.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use chrono::{DateTime, Utc};
use globset::{GlobBuilder, GlobSet};
use proxium_engine::Profile;
use proxium_engine::ledger::Price;
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppState, ProjectSettings};
use proxium_engine::wire::Format;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{OrgId, Payer, ProjectId};

#[derive(Clone, Debug, Default)]
pub struct ProjectConfig {
    pub id: ProjectId,
    pub organisation: OrgId,
    pub instruction: Instruction,
    /// In the order that they are chosen in, each with its name and key.
    pub providers: Vec<(String, ProviderConfig, StoredKey)>,
    pub routes: BTreeMap<String, Vec<RouteTarget>>,
    pub prices: BTreeMap<String, Price>,
    pub settings: ProjectSettings,
    pub apps: BTreeMap<String, AppState>,
}

/// The credential that a tenant has stored for a provider.
#[derive(Clone, Debug)]
pub enum StoredKey {
    Absent,
    Present(SecretString),
    /// It was encrypted under a secret that this process does not have.
    Unreadable,
}

/// A key that is not revoked, and whose owner is not suspended.
#[derive(Clone, Debug, Default)]
pub struct KeyConfig {
    pub id: Uuid,
    pub project: ProjectId,
    pub hash: [u8; 32],
    pub source: Option<String>,
    /// The address of the member who owns it, and their team.
    pub person: Option<String>,
    pub team: Option<String>,
    /// Globs. With none, it may ask for any model.
    pub models: Vec<String>,
    pub requests_per_minute: Option<u32>,
    /// Another key, whose requests count together with its own.
    pub shares_rate_of: Option<Uuid>,
    pub expires_at: Option<DateTime<Utc>>,
    /// All that its calls count for, the key itself first.
    pub payers: Vec<Payer>,
}

#[derive(Clone, Copy, Debug)]
pub enum KeySelection<'a> {
    All,
    Ids(&'a [Uuid]),
    Hash(&'a [u8; 32]),
}

/// A project with a row that this release cannot read.
#[derive(Debug)]
pub struct UnreadableProject {
    pub id: ProjectId,
    pub cause: serde_json::Error,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ProviderConfig {
    pub base_url: String,
    pub formats: Vec<Format>,
    pub passthrough: bool,
    pub models: Vec<String>,
    pub profile: Profile,
    /// For a server whose prompt cache lasts another time than its profile's.
    pub cache_lifetime_seconds: Option<u32>,
    /// From the name that agents ask for, in lower case, to the name at the provider.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub model_map: BTreeMap<String, String>,
    /// Bedrock's region, or Vertex's location.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// The name of the AWS service that calls are signed for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub aws_service: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub google_project: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RouteTarget {
    #[schemars(length(min = 1, max = 64))]
    pub provider: String,
    #[schemars(length(min = 1, max = 128))]
    pub model: String,
    /// New conversations are spread over the targets that have a weight, in proportion to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(range(max = 1000))]
    pub weight: Option<NonZeroU16>,
}

pub fn compile_globs(patterns: &[String]) -> Result<GlobSet, globset::Error> {
    let globs =
        patterns.iter().map(|pattern| GlobBuilder::new(pattern).case_insensitive(true).build());
    GlobSet::new(globs.collect::<Result<Vec<_>, _>>()?)
}
