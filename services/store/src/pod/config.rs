//! Loads everything that a pod needs to serve a project.

use std::collections::BTreeMap;
use std::time::Duration;

use proxium_backend::{
    Budget, KeyConfig, LoadedProject, ProjectConfig, StoredKey, UnreadableProject,
};
use proxium_engine::ledger::Price;
use proxium_engine::plan::Instruction;
use proxium_engine::savers::{AppState, ProjectSettings};

use serde::Deserialize;
use uuid::Uuid;

use crate::{OrgId, ProjectId, ProviderConfig, Result, RouteTarget, Store};

/// A project's rows, as the query gathers them.
#[derive(Deserialize)]
struct Rows {
    organisation: OrgId,
    instruction: Instruction,
    keys: Option<Vec<KeyConfig>>,
    budgets: Option<Vec<Budget>>,
    providers: Option<Vec<(String, ProviderConfig, Option<String>)>>,
    routes: Option<BTreeMap<String, Vec<RouteTarget>>>,
    prices: Option<BTreeMap<String, Price>>,
    settings: Option<ProjectSettings>,
    apps: Option<BTreeMap<String, AppState>>,
}

impl Store {
    /// Some projects, or all, each as of one moment.
    pub async fn project_configs(&self, only: Option<&[ProjectId]>) -> Result<Vec<LoadedProject>> {
        let only: Option<Vec<Uuid>> = only.map(|ids| ids.iter().map(|id| id.0).collect());
        let projects = sqlx::query!(
            r#"WITH this AS (SELECT date_trunc('month', now() AT TIME ZONE 'UTC') AS month)
               SELECT p.id,
                 extract(epoch FROM this.month + interval '1 month' - (now() AT TIME ZONE 'UTC'))::float8 AS "month_left!",
                 ARRAY(SELECT hash FROM gateway_keys WHERE project_id = p.id AND revoked_at IS NULL) AS "key_hashes!",
                 json_build_object(
                   'organisation', p.org_id,
                   'instruction', p.instruction,
                   'keys', (SELECT json_agg(json_build_object(
                        'id', k.id, 'hash', encode(k.hash, 'hex'), 'source', k.source,
                        'member', k.member_id, 'person', (SELECT email FROM members WHERE id = k.member_id), 'models', k.models,
                           'requests_per_minute', k.requests_per_minute,
                           'monthly_budget', CASE WHEN k.budget_is_hard THEN k.monthly_budget END,
                        'spent', coalesce((SELECT spend + assumed FROM key_spend s WHERE s.key_id = k.id AND s.month = this.month::date), 0)))
                      FROM gateway_keys k WHERE k.project_id = p.id AND k.revoked_at IS NULL),
                   'budgets', (SELECT json_agg(json_build_object(
                           'scope', scope, 'member', member_id, 'monthly', monthly,
                           'spent', CASE WHEN b.month = this.month::date THEN spent ELSE 0 END))
                       FROM budgets b WHERE b.org_id = p.org_id AND is_hard AND coalesce(b.project_id, p.id) = p.id),
                   'providers', (SELECT json_agg(json_build_array(name, config, encode(sealed_key, 'hex')) ORDER BY position, name)
                      FROM providers WHERE project_id = p.id),
                   'routes', (SELECT json_object_agg(name, targets) FROM routes WHERE project_id = p.id),
                   'prices', (SELECT json_object_agg(model, price) FROM prices WHERE project_id = p.id),
                   'settings', (SELECT json_object_agg(saver, by_app) FROM (
                      SELECT saver, json_object_agg(source, settings) AS by_app FROM app_settings
                      WHERE project_id = p.id GROUP BY saver) s),
                   'apps', (SELECT json_object_agg(name, gates) FROM apps WHERE project_id = p.id))::text AS "rows!"
               FROM projects p, this WHERE $1::uuid[] IS NULL OR p.id = ANY($1)"#,
            only.as_deref(),
        )
        .fetch_all(&self.pool)
        .await?;
        let configs = projects.into_iter().map(|project| {
            let id = ProjectId(project.id);
            let month_left = Duration::try_from_secs_f64(project.month_left).unwrap_or_default();
            let rows = serde_json::from_str(&project.rows).map_err(|cause| {
                let key_hashes =
                    project.key_hashes.into_iter().filter_map(|hash| hash.try_into().ok());
                UnreadableProject { id, key_hashes: key_hashes.collect(), cause }
            })?;
            Ok(self.project_config(id, month_left, rows))
        });
        Ok(configs.collect())
    }

    fn project_config(&self, id: ProjectId, month_left: Duration, rows: Rows) -> ProjectConfig {
        let providers =
            rows.providers.unwrap_or_default().into_iter().map(|(name, config, sealed)| {
                let key = sealed
                    .map_or(StoredKey::Absent, |sealed| self.provider_key(id, &name, &sealed));
                (name, config, key)
            });
        ProjectConfig {
            id,
            month_left,
            organisation: rows.organisation,
            instruction: rows.instruction,
            keys: rows.keys.unwrap_or_default(),
            budgets: rows.budgets.unwrap_or_default(),
            providers: providers.collect(),
            routes: rows.routes.unwrap_or_default(),
            prices: rows.prices.unwrap_or_default(),
            settings: rows.settings.unwrap_or_default(),
            apps: rows.apps.unwrap_or_default(),
        }
    }

    fn provider_key(&self, project: ProjectId, provider: &str, sealed_hex: &str) -> StoredKey {
        let opened =
            hex::decode(sealed_hex).ok().and_then(|sealed| self.secret.open(project, &sealed));
        if let Some(key) = opened.and_then(|bytes| String::from_utf8(bytes).ok()) {
            return StoredKey::Present(key.into());
        }
        tracing::error!(project = %project.0, ?provider, "a provider's key was encrypted under another PROXIUM_SECRET");
        StoredKey::Unreadable
    }
}
