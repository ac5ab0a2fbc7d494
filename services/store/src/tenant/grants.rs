//! What people have let agents do by OAuth.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use crate::{Result, Tenant};

/// What stands behind a grant's access tokens.
#[derive(Clone, Debug)]
pub enum Granted {
    Gateway { key_hash: Vec<u8> },
    Mcp { token: Uuid, member: Uuid },
}

impl Tenant {
    /// For a key, or else for an admin token.
    pub async fn create_grant(&mut self, key: Option<Uuid>, token: Option<Uuid>) -> Result<Uuid> {
        let id = Uuid::new_v4();
        sqlx::query!(
            "INSERT INTO grants (id, org_id, key_id, token_id) VALUES ($1, $2, $3, $4)",
            id,
            self.org.0,
            key,
            token
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(id)
    }

    /// Redeems one generation of a grant, and makes it last `until`. One that is redeemed twice ends the grant, since
    /// one of the two holders has stolen it.
    pub async fn redeem_grant(
        &mut self,
        id: Uuid,
        generation: i32,
        until: DateTime<Utc>,
    ) -> Result<Option<Granted>> {
        let row = sqlx::query!(
            r#"SELECT generation, k.hash AS "hash?", t.id AS "token?", m.id AS member
               FROM grants g LEFT JOIN gateway_keys k ON k.id = key_id LEFT JOIN tokens t ON t.id = token_id
                    JOIN members m ON m.id = coalesce(k.member_id, t.member_id) LEFT JOIN projects p ON p.id = k.project_id
               WHERE g.org_id = $1 AND g.id = $2 AND k.revoked_at IS NULL AND m.suspended_at IS NULL
                 AND coalesce(k.expires_at, t.expires_at) > now()
                 AND (key_id IS NULL OR p.allows_sign_in OR m.role IN ('admin', 'owner'))
               FOR UPDATE OF g"#,
            self.org.0,
            id,
        );
        let Some(row) = row.fetch_optional(&mut *self.tx).await? else { return Ok(None) };
        if row.generation != generation {
            self.end_grant(id).await?;
            return Ok(None);
        }
        sqlx::query!(
            "WITH redeemed AS (UPDATE grants SET generation = generation + 1 WHERE id = $1 RETURNING key_id, token_id),
                  keys AS (UPDATE gateway_keys SET expires_at = $2 FROM redeemed WHERE id = key_id)
             UPDATE tokens SET expires_at = $2 FROM redeemed WHERE id = token_id",
            id,
            until,
        )
        .execute(&mut *self.tx)
        .await?;
        let of_token = row.token.map(|token| Granted::Mcp { token, member: row.member });
        Ok(row.hash.map(|key_hash| Granted::Gateway { key_hash }).or(of_token))
    }

    /// Its access tokens end too, and so does all that its admin token has made.
    pub async fn end_grant(&mut self, id: Uuid) -> Result<()> {
        sqlx::query!(
            "WITH ended AS (SELECT key_id, token_id FROM grants WHERE org_id = $1 AND id = $2),
                  keys AS (UPDATE gateway_keys SET revoked_at = coalesce(revoked_at, now()) FROM ended WHERE id = key_id)
             DELETE FROM tokens USING ended WHERE id = token_id",
            self.org.0,
            id,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
