//! A project's own prices, which win over the catalogue's.

use std::collections::BTreeMap;

use proxium_engine::ledger::Price;
use sqlx::types::Json;

use crate::{Project, Result, Tenant};

impl Tenant {
    pub async fn prices(&mut self, project: &Project) -> Result<BTreeMap<String, Price>> {
        let rows = sqlx::query!(
            r#"SELECT model, price AS "price: Json<Price>" FROM prices WHERE project_id = $1"#,
            project.id.0
        );
        Ok(rows.fetch_all(&mut *self.tx).await?.into_iter().map(|row| (row.model, row.price.0)).collect())
    }

    pub async fn set_price(&mut self, project: &Project, model: &str, price: &Price) -> Result<()> {
        sqlx::query!(
            "INSERT INTO prices VALUES ($1, $2, $3) ON CONFLICT (project_id, model) DO UPDATE SET price = excluded.price",
            project.id.0,
            model,
            Json(price) as _,
        )
        .execute(&mut *self.tx)
        .await?;
        Ok(())
    }

    pub async fn delete_price(&mut self, project: &Project, model: &str) -> Result<()> {
        sqlx::query!("DELETE FROM prices WHERE project_id = $1 AND model = $2", project.id.0, model)
            .execute(&mut *self.tx)
            .await?;
        Ok(())
    }
}
