//! A project's own prices, which win over the catalogue's.

use std::collections::BTreeMap;

use proxium_engine::ledger::Price;
use sqlx::types::Json;

use crate::{Project, Result, Tenant};

impl Tenant {
    /// Each with whether it is set for all projects.
    pub async fn prices(&mut self, project: &Project) -> Result<BTreeMap<String, (Price, bool)>> {
        let rows = sqlx::query!(
            r#"SELECT model, price AS "price: Json<Price>", everywhere FROM prices WHERE project_id = $1"#,
            project.id.0
        );
        let rows = rows.fetch_all(&mut *self.tx).await?.into_iter();
        Ok(rows.map(|row| (row.model, (row.price.0, row.everywhere))).collect())
    }

    /// With `everywhere`, it is set in all of the organisation's projects.
    pub async fn set_price(
        &mut self,
        project: &Project,
        model: &str,
        price: &Price,
        everywhere: bool,
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO prices (project_id, model, price, everywhere)
             SELECT id, $2, $3, $4 FROM projects WHERE id = $1 OR ($4 AND org_id = $5)
             ON CONFLICT (project_id, model) DO UPDATE SET price = excluded.price, everywhere = excluded.everywhere",
            project.id.0,
            model,
            Json(price) as _,
            everywhere,
            self.org.0,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// Gives a new project the prices that were set for all.
    pub async fn inherit_prices(&mut self, project: &Project) -> Result<()> {
        sqlx::query!(
            "INSERT INTO prices (project_id, model, price, everywhere)
             SELECT DISTINCT ON (model) $1::uuid, model, price, true FROM prices JOIN projects p ON p.id = project_id
             WHERE everywhere AND p.org_id = $2",
            project.id.0,
            self.org.0,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    /// With `everywhere`, also the copies that other projects have of a shared price.
    pub async fn delete_price(
        &mut self,
        project: &Project,
        model: &str,
        everywhere: bool,
    ) -> Result<()> {
        sqlx::query!(
            "DELETE FROM prices WHERE model = $2 AND (project_id = $1 OR ($3 AND everywhere))",
            project.id.0,
            model,
            everywhere
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }
}
