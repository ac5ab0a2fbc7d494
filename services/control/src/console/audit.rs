//! The audit log's page.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;
use proxium_pages::show::Moment;
use proxium_store::AuditEntry;
use serde_json::Value;

use super::frame::Frame;
use super::visit::Visit;
use super::{Shown, render};
use crate::operation::{Effect, OPERATIONS};
use crate::operations::audit::{AuditLog, ListAudit};

#[derive(Template)]
#[template(path = "audit.html")]
struct Page<'a> {
    frame: Frame<'a>,
    log: AuditLog,
}

impl Page<'_> {
    fn operations() -> BTreeSet<&'static str> {
        let changes = OPERATIONS.iter().filter(|operation| operation.access.effect != Effect::Read);
        changes
            .map(|operation| operation.name)
            .chain([
                "create_organisation",
                "set_password",
                "sign_in_with_sso",
                "sign_in_agent",
                "suspend_member",
            ])
            .collect()
    }

    /// Each field that differs, however deep it is, with its value before and after.
    fn differences(entry: &AuditEntry) -> Vec<(String, String, String)> {
        let mut fields: BTreeMap<String, [String; 2]> = BTreeMap::new();
        for (side, value) in [&entry.before, &entry.after].into_iter().enumerate() {
            visit_fields("", value, &mut |path, text| {
                fields.entry(path.to_owned()).or_default()[side] = text
            });
        }
        fields.retain(|path, [before, after]| {
            before != after && !["id", "created_at"].contains(&path.as_str())
        });
        fields.into_iter().map(|(path, [before, after])| (path, before, after)).collect()
    }
}

fn visit_fields(path: &str, value: &Value, visit: &mut impl FnMut(&str, String)) {
    let inner =
        |name: &dyn ToString| format!("{path} {}", name.to_string()).trim_start().to_owned();
    match value {
        Value::Null => {}
        Value::String(text) => visit(path, text.clone()),
        Value::Object(members) => {
            members.iter().for_each(|(name, value)| visit_fields(&inner(name), value, visit))
        }
        Value::Array(items) if items.iter().any(Value::is_object) => {
            items
                .iter()
                .zip(1..)
                .for_each(|(value, number)| visit_fields(&inner(&number), value, visit));
        }
        other => visit(path, other.to_string()),
    }
}

pub(super) async fn page(visit: Visit) -> Shown {
    // The window of the reports would hide older changes. The page has its own fields for dates.
    render(&Page {
        frame: visit.frame().await?,
        log: visit.read_without::<ListAudit>(&["window"], &[]).await?,
    })
}
