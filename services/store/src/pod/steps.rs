//! Records steps for rescoring. Retention keeps only a project's newest, so a busy project's are sampled.

use std::num::NonZeroU32;
use std::time::Duration;

use governor::{DefaultKeyedRateLimiter, Quota};
use proxium_backend::Record;
use sqlx::PgConnection;
use uuid::Uuid;

use crate::jobs::MAX_STEPS;
use crate::{Result, Secret};

const DAY: Duration = Duration::from_secs(86_400);

/// A pod records as many of a project's steps as are kept, and from then on as many again each day.
pub(super) struct Recorder(DefaultKeyedRateLimiter<Uuid>);

impl Default for Recorder {
    fn default() -> Self {
        let kept = NonZeroU32::new(MAX_STEPS as u32).unwrap_or(NonZeroU32::MIN);
        let quota = Quota::with_period(DAY / kept.get()).unwrap_or(Quota::per_hour(kept));
        Self(DefaultKeyedRateLimiter::keyed(quota.allow_burst(kept)))
    }
}

impl Recorder {
    fn takes_one_of(&self, project: Uuid) -> bool {
        self.0.check_key(&project).is_ok()
    }

    pub(super) async fn write(
        &self,
        connection: &mut PgConnection,
        secret: &Secret,
        records: &[&Record],
    ) -> Result<()> {
        let steps = records.iter().filter_map(|record| {
            let (key, step) = record
                .facts
                .plan
                .recorded
                .as_ref()
                .filter(|_| self.takes_one_of(record.project.0))?;
            let sealed = secret.seal(record.project, &serde_json::to_vec(step).ok()?);
            Some((record.project.0, Uuid::from_u128(key.0), record.request.source.clone(), sealed))
        });
        let (projects, keys, sources, sealed): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) = steps.collect();
        if !keys.is_empty() {
            sqlx::query!(
                "INSERT INTO recorded_steps (project_id, key, source, sealed)
                 SELECT * FROM unnest($1::uuid[], $2::uuid[], $3::text[], $4::bytea[]) AS s (project, key, source, sealed)
                 WHERE plan_mode(project, source) <> 'off' ON CONFLICT DO NOTHING",
                &projects,
                &keys,
                &sources,
                &sealed,
            )
            .execute(connection)
            .await?;
        }
        Ok(())
    }
}

pub(super) async fn note_regrets(connection: &mut PgConnection, records: &[&Record]) -> Result<()> {
    for record in records {
        for verdict in record.facts.plan.verdicts.iter().filter(|verdict| verdict.regret.is_some())
        {
            let key = Uuid::from_u128(verdict.after.0);
            sqlx::query!(
                "UPDATE recorded_steps SET regretted = true WHERE project_id = $1 AND key = $2",
                record.project.0,
                key
            )
            .execute(&mut *connection)
            .await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_project_is_sampled_and_takes_nothing_from_another() {
        let recorder = Recorder::default();
        let taken =
            (0..10 * MAX_STEPS).filter(|_| recorder.takes_one_of(Uuid::nil())).count() as i64;
        assert!((MAX_STEPS..MAX_STEPS + 10).contains(&taken) && recorder.takes_one_of(Uuid::max()));
    }
}
