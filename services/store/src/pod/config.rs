//! Everything that a pod needs to serve a project.

use std::collections::BTreeMap;

use chrono::NaiveDate;
use proxium_engine::ledger::{Books, Price};
use proxium_engine::plan::{Instruction, Settings};
use proxium_engine::prune;
use proxium_engine::units::Money;
use secrecy::SecretString;
use serde::Deserialize;
use sqlx::types::Json;
use uuid::Uuid;

use crate::{ProjectId, ProviderConfig, Result, Store, Target};

#[derive(Debug)]
pub struct ProjectConfig {
    pub id: ProjectId,
    pub instruction: Instruction,
    pub keys: Vec<KeyConfig>,
    /// The most recently set first, each with its name and key.
    pub providers: Vec<(String, ProviderConfig, Option<SecretString>)>,
    pub routes: BTreeMap<String, Vec<Target>>,
    pub prices: BTreeMap<String, Price>,
    pub plan_settings: BTreeMap<String, Settings>,
    pub prune_settings: BTreeMap<String, prune::Settings>,
    pub apps: BTreeMap<String, Books>,
}

#[derive(Debug, Deserialize)]
pub struct KeyConfig {
    pub id: Uuid,
    #[serde(with = "hex")]
    pub hash: [u8; 32],
    pub source: Option<String>,
    pub requests_per_minute: Option<u32>,
    pub monthly_budget: Option<Money>,
    /// The latest month with any spend, and that spend.
    pub spent: Option<(NaiveDate, Money)>,
}

impl Store {
    /// Some projects, or all, each as of one moment.
    pub async fn project_configs(&self, only: Option<&[ProjectId]>) -> Result<Vec<ProjectConfig>> {
        let only: Option<Vec<Uuid>> = only.map(|ids| ids.iter().map(|id| id.0).collect());
        let rows = sqlx::query!(
            r#"SELECT p.id, p.instruction AS "instruction: Json<Instruction>",
                 (SELECT jsonb_agg(jsonb_build_object(
                      'id', k.id, 'hash', encode(k.hash, 'hex'), 'source', k.source,
                      'requests_per_minute', k.requests_per_minute, 'monthly_budget', k.monthly_budget,
                      'spent', (SELECT jsonb_build_array(month, spend) FROM key_spend WHERE key_id = k.id ORDER BY month DESC LIMIT 1)))
                  FROM gateway_keys k WHERE k.project_id = p.id AND k.revoked_at IS NULL) AS "keys: Json<Vec<KeyConfig>>",
                 (SELECT jsonb_agg(jsonb_build_array(name, config, encode(sealed_key, 'hex')) ORDER BY set_at DESC)
                  FROM providers WHERE project_id = p.id) AS "providers: Json<Vec<(String, ProviderConfig, Option<String>)>>",
                 (SELECT jsonb_object_agg(name, targets) FROM routes WHERE project_id = p.id) AS "routes: Json<BTreeMap<String, Vec<Target>>>",
                 (SELECT jsonb_object_agg(model, price) FROM prices WHERE project_id = p.id) AS "prices: Json<BTreeMap<String, Price>>",
                 (SELECT jsonb_object_agg(source, settings) FROM plan_settings WHERE project_id = p.id) AS "rows: Json<BTreeMap<String, Settings>>",
                 (SELECT jsonb_object_agg(source, settings) FROM prune_settings WHERE project_id = p.id) AS "pruning: Json<BTreeMap<String, prune::Settings>>",
                 (SELECT jsonb_object_agg(name, gates) FROM apps WHERE project_id = p.id) AS "apps: Json<BTreeMap<String, Books>>"
               FROM projects p WHERE $1::uuid[] IS NULL OR p.id = ANY($1)"#,
            only.as_deref(),
        )
        .fetch_all(&self.pool)
        .await?;
        let configs = rows.into_iter().map(|row| {
            let id = ProjectId(row.id);
            let providers = row.providers.unwrap_or_default().0.into_iter().map(|(name, config, sealed)| {
                let key = sealed.and_then(|sealed| self.provider_key(id, &name, &sealed));
                (name, config, key)
            });
            ProjectConfig {
                id,
                instruction: row.instruction.0,
                keys: row.keys.unwrap_or_default().0,
                providers: providers.collect(),
                routes: row.routes.unwrap_or_default().0,
                prices: row.prices.unwrap_or_default().0,
                plan_settings: row.rows.unwrap_or_default().0,
                prune_settings: row.pruning.unwrap_or_default().0,
                apps: row.apps.unwrap_or_default().0,
            }
        });
        Ok(configs.collect())
    }

    fn provider_key(&self, project: ProjectId, provider: &str, sealed_hex: &str) -> Option<SecretString> {
        let plain = self.secret.open(project, &hex::decode(sealed_hex).ok()?);
        if plain.is_none() {
            tracing::error!(project = %project.0, ?provider, "a provider's key was encrypted under another PROXIUM_SECRET");
        }
        Some(String::from_utf8(plain?).ok()?.into())
    }
}
