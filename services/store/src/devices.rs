//! Agents that wait for a person to approve them in a browser.

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::types::Json;

use crate::{Result, Store, digest};

pub enum DeviceState<T> {
    Expired,
    Waiting,
    Refused,
    Approved(T),
}

impl Store {
    pub async fn add_device(
        &self,
        user_code: &str,
        device_code: &str,
        client: &str,
        seconds: u16,
    ) -> Result<()> {
        sqlx::query!(
            "INSERT INTO device_codes VALUES ($1, $2, $3, now() + make_interval(secs => $4))",
            user_code,
            &digest(device_code)[..],
            client,
            f64::from(seconds),
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// The name of the client that waits under this code.
    pub async fn waiting_device(&self, user_code: &str) -> Result<Option<String>> {
        let client = sqlx::query_scalar!(
            "SELECT client FROM device_codes WHERE user_code = $1 AND answer IS NULL AND expires_at > now()",
            user_code,
        );
        Ok(client.fetch_optional(&self.pool).await?)
    }

    /// `None` refuses it. Only the first answer counts.
    pub async fn answer_device(
        &self,
        user_code: &str,
        approval: Option<&(impl Serialize + Sync)>,
    ) -> Result<()> {
        sqlx::query!(
            "UPDATE device_codes SET answer = $2 WHERE user_code = $1 AND answer IS NULL",
            user_code,
            Json(approval) as _
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub async fn device_state<T: DeserializeOwned>(
        &self,
        device_code: &str,
    ) -> Result<DeviceState<T>> {
        let answer = sqlx::query_scalar!(
            "SELECT answer FROM device_codes WHERE hash = $1 AND expires_at > now()",
            &digest(device_code)[..],
        );
        Ok(match answer.fetch_optional(&self.pool).await? {
            None => DeviceState::Expired,
            Some(None) => DeviceState::Waiting,
            Some(Some(answer)) => {
                serde_json::from_value(answer).map_or(DeviceState::Refused, DeviceState::Approved)
            }
        })
    }
}
