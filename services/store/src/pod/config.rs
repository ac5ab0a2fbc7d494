//! Loads everything that a pod needs to serve a project.

use std::collections::BTreeMap;

use proxium_backend::{LoadedProject, ProjectConfig, StoredKey, UnreadableProject};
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
    providers: Option<Vec<ProviderRow>>,
    routes: Option<BTreeMap<String, Vec<RouteTarget>>>,
    prices: Option<BTreeMap<String, Price>>,
    settings: Option<ProjectSettings>,
    apps: Option<BTreeMap<String, AppState>>,
}

/// The query gives its fields as an array, in this order.
#[derive(Deserialize)]
struct ProviderRow {
    name: String,
    config: ProviderConfig,
    /// In hex.
    sealed_key: Option<String>,
    /// The project or organisation that the key is encrypted for.
    owner: Uuid,
}

impl Store {
    /// Some projects, or all, each as of one moment.
    pub async fn project_configs(&self, only: Option<&[ProjectId]>) -> Result<Vec<LoadedProject>> {
        let only: Option<Vec<Uuid>> = only.map(|ids| ids.iter().map(|id| id.0).collect());
        let projects = sqlx::query!(
            r#"SELECT p.id, json_build_object(
                   'organisation', p.org_id,
                   'instruction', p.instruction,
                   'providers', (SELECT json_agg(json_build_array(name, config, encode(sealed_key, 'hex'), owner) ORDER BY ordinality)
                                 FROM providers_of(p.id, p.org_id) WITH ORDINALITY),
                   'routes', (SELECT json_object_agg(name, targets) FROM routes WHERE project_id = p.id),
                   'prices', (SELECT json_object_agg(model, price) FROM prices WHERE project_id = p.id),
                   'settings', (SELECT json_object_agg(saver, by_app) FROM (
                      SELECT saver, json_object_agg(source, settings) AS by_app FROM app_settings
                      WHERE project_id = p.id GROUP BY saver) s),
                   'apps', (SELECT json_object_agg(name, gates) FROM apps WHERE project_id = p.id))::text AS "rows!"
               FROM projects p WHERE $1::uuid[] IS NULL OR p.id = ANY($1)"#,
            only.as_deref(),
        )
        .fetch_all(&self.pool)
        .await?;
        let configs = projects.into_iter().map(|project| {
            let id = ProjectId(project.id);
            let rows = serde_json::from_str(&project.rows)
                .map_err(|cause| UnreadableProject { id, cause })?;
            Ok(self.project_config(id, rows))
        });
        Ok(configs.collect())
    }

    fn project_config(&self, id: ProjectId, rows: Rows) -> ProjectConfig {
        let providers = rows.providers.unwrap_or_default().into_iter().map(|row| {
            let open = |sealed: String| self.provider_key(row.owner, &row.name, &sealed);
            let key = row.sealed_key.map_or(StoredKey::Absent, open);
            (row.name, row.config, key)
        });
        ProjectConfig {
            id,
            organisation: rows.organisation,
            instruction: rows.instruction,
            providers: providers.collect(),
            routes: rows.routes.unwrap_or_default(),
            prices: rows.prices.unwrap_or_default(),
            settings: rows.settings.unwrap_or_default(),
            apps: rows.apps.unwrap_or_default(),
        }
    }

    fn provider_key(&self, owner: Uuid, provider: &str, sealed_hex: &str) -> StoredKey {
        let opened =
            hex::decode(sealed_hex).ok().and_then(|sealed| self.secret.open(owner, &sealed));
        if let Some(key) = opened.and_then(|bytes| String::from_utf8(bytes).ok()) {
            return StoredKey::Present(key.into());
        }
        tracing::error!(%owner, ?provider, "a provider's key was encrypted under another PROXIUM_SECRET");
        StoredKey::Unreadable
    }
}
