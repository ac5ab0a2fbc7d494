//! The keys that pods accept, and their shared limits on requests.

use proxium_backend::{KeyConfig, KeySelection};
use sqlx::{FromRow, Postgres, QueryBuilder};
use uuid::Uuid;

use crate::{ProjectId, Result, Store};

#[derive(FromRow)]
struct Row {
    id: Uuid,
    project_id: Uuid,
    hash: [u8; 32],
    source: Option<String>,
    email: Option<String>,
    team: Option<String>,
    models: Vec<String>,
    requests_per_minute: Option<i32>,
    shares_rate_of: Option<Uuid>,
    expires_at: Option<chrono::DateTime<chrono::Utc>>,
    payers: Vec<String>,
}

impl Store {
    /// A sign-in has the limits of its person's own key, even of a revoked one, so that signing in lifts none of them.
    /// The query is built, so that each selection uses its own index.
    pub(crate) async fn live_keys(&self, selection: KeySelection<'_>) -> Result<Vec<KeyConfig>> {
        let mut query = QueryBuilder::<Postgres>::new(
            "SELECT k.id, k.project_id, k.hash, coalesce(k.source, own.source) AS source, email, team, k.expires_at,
                    coalesce(nullif(k.models, '{}'), own.models, '{}') AS models,
                    coalesce(k.requests_per_minute, own.requests_per_minute) AS requests_per_minute,
                    CASE WHEN k.requests_per_minute IS NULL THEN own.id END AS shares_rate_of,
                    array_remove(ARRAY[k.id::text, own.id::text, m.id::text, team_payer(p.org_id, team),
                                       p.id::text, p.org_id::text], NULL) AS payers
             FROM gateway_keys k JOIN projects p ON p.id = project_id LEFT JOIN members m ON m.id = member_id
                  LEFT JOIN LATERAL (
                      SELECT * FROM gateway_keys
                      WHERE k.kind = 'sign_in' AND kind = 'own' AND member_id = k.member_id AND project_id = k.project_id
                      ORDER BY id DESC LIMIT 1) own ON true
             WHERE k.revoked_at IS NULL AND suspended_at IS NULL",
        );
        match selection {
            KeySelection::All => &mut query,
            KeySelection::Ids(ids) => query.push(" AND k.id = ANY(").push_bind(ids).push(")"),
            KeySelection::Hash(hash) => query.push(" AND k.hash = ").push_bind(&hash[..]),
        };
        let rows: Vec<Row> = query.build_query_as().fetch_all(&self.pool).await?;
        let keys = rows.into_iter().map(|row| KeyConfig {
            id: row.id,
            project: ProjectId(row.project_id),
            hash: row.hash,
            source: row.source,
            person: row.email,
            team: row.team,
            models: row.models,
            requests_per_minute: row.requests_per_minute.map(i32::unsigned_abs),
            shares_rate_of: row.shares_rate_of,
            expires_at: row.expires_at,
            payers: row.payers,
        });
        Ok(keys.collect())
    }

    /// A leaky bucket that holds a minute's requests. A new limit starts with an empty one.
    pub(super) async fn count_request(&self, key: Uuid, per_minute: u32) -> Result<bool> {
        let counting = sqlx::query!(
            "INSERT INTO rate_limits AS r VALUES ($1, $2::integer, now() + interval '1 minute' / $2)
             ON CONFLICT (key_id) DO UPDATE SET per_minute = $2, drained_at =
                 greatest(CASE WHEN r.per_minute = $2 THEN r.drained_at END, now()) + interval '1 minute' / $2
             WHERE r.per_minute <> $2 OR r.drained_at + interval '1 minute' / $2 <= clock_timestamp() + interval '1 minute'",
            key,
            per_minute.cast_signed(),
        );
        Ok(counting.execute(&self.pool).await?.rows_affected() == 1)
    }
}
