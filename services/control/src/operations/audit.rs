//! The audit log.

use proxium_store::{AuditEntry, AuditFilter, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::selection::When;
use crate::error::Result;
use crate::operation::{Access, Context, Operation};

/// List every change in the organisation, newest first: who made it, through which face, and the values before and after.
/// With no window and no dates, it goes back to the start.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct ListAudit {
    #[serde(flatten)]
    when: When,
    /// Only changes whose actor has this text in it.
    #[schemars(length(min = 1, max = 254))]
    actor: Option<String>,
    /// Only this operation, such as `set_provider`.
    #[schemars(length(min = 1, max = 64))]
    operation: Option<String>,
    /// Only changes to something that has this text in its name.
    #[schemars(length(min = 1, max = 254))]
    subject: Option<String>,
    /// Only changes with this text in their actor, operation or subject.
    #[schemars(length(min = 1, max = 254))]
    search: Option<String>,
    /// Only changes in this project, under any name that it has had.
    #[schemars(length(min = 1, max = 64))]
    only_project: Option<String>,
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
        let filter = AuditFilter {
            period: self.when.given_period(cx.now)?,
            operation: self.operation.as_deref(),
            project: self.only_project.as_deref(),
            actor: self.actor.as_deref(),
            subject: self.subject.as_deref(),
            search: self.search.as_deref(),
        };
        let mut entries = cx.tenant.audit_log(&filter, self.cursor, i64::from(limit) + 1).await?;
        let next_cursor = super::cut_page(&mut entries, limit).map(|last| last.id);
        Ok(AuditLog { entries, next_cursor })
    }

    fn summary(log: &AuditLog) -> String {
        format!("Changes on this page: {}.", log.entries.len())
    }
}
