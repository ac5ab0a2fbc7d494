//! Keeps each conversation's marks, for the report.

use std::collections::BTreeMap;

use sqlx::PgConnection;
use sqlx::types::Json;

use super::Record;
use crate::Result;

pub(super) async fn write(connection: &mut PgConnection, records: &[&Record]) -> Result<()> {
    let marked = records.iter().filter_map(|Record { project, request, entry, .. }| {
        let marks =
            Some(entry.as_ref()?.1.marks(&request.source)).filter(|marks| !marks.is_empty())?;
        Some((
            (project.0, request.conversation),
            (request.source.as_str(), Json(marks), request.started_at),
        ))
    });
    let latest: BTreeMap<_, _> = marked.collect();
    if latest.is_empty() {
        return Ok(());
    }
    let ((projects, conversations), (sources, marks, times)): (
        (Vec<_>, Vec<_>),
        (Vec<_>, Vec<_>, Vec<_>),
    ) = latest.into_iter().collect();
    sqlx::query!(
        "INSERT INTO prune_marks AS m SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::jsonb[], $5::timestamptz[])
         ON CONFLICT (project_id, conversation) DO UPDATE SET marks = excluded.marks, called_at = excluded.called_at
         WHERE m.called_at <= excluded.called_at",
        &projects,
        &conversations,
        &sources as _,
        &marks as _,
        &times,
    )
    .execute(connection)
    .await?;
    Ok(())
}
