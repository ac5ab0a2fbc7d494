//! Deletes a project's old recorded steps, journal entries and requests. Reports do not change.

use chrono::{TimeDelta, Utc};
use proxium_store::{ProjectId, Result, Store};

pub(crate) async fn run(store: &Store, project: ProjectId, request_days: u16) -> Result<()> {
    let requests_before = Utc::now() - TimeDelta::days(request_days.into());
    while store.expire(project, requests_before).await? {}
    Ok(())
}
