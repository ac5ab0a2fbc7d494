//! The audit log.

use proxium_store::{AuditEntry, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// List every change in the organisation, newest first: who made it, through which face, and the values before and after.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListAudit {
    /// Default: 50.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u16>,
    /// The `next_cursor` of the page before.
    cursor: Option<Uuid>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub(crate) struct AuditLog {
    pub(crate) entries: Vec<AuditEntry>,
    pub(crate) next_cursor: Option<Uuid>,
}

impl Operation for ListAudit {
    const NAME: &'static str = "list_audit";
    const ACCESS: Access = Access::READ.of_organisation(Role::Admin);
    type Output = AuditLog;

    async fn run(self, cx: &mut Context<'_>) -> Result<AuditLog> {
        let limit = self.limit.unwrap_or(50);
        let mut entries = cx.tenant.audit_log(self.cursor, i64::from(limit) + 1).await?;
        let next_cursor = super::cut_page(&mut entries, limit).map(|last| last.id);
        Ok(AuditLog { entries, next_cursor })
    }

    fn summary(log: &AuditLog) -> String {
        format!("Changes on this page: {}.", log.entries.len())
    }
}
