//! What the worker reads and writes. It serves every tenant, one project at a time.

use chrono::{DateTime, Utc};
use proxium_engine::conversation::KEPT_DAYS;
use proxium_engine::plan::{Instruction, RecordedStep, Scores};
use sqlx::types::Json;
use sqlx::{Connection, PgConnection};

use crate::tenant::first_id_at;
use crate::{OrgId, Project, ProjectId, Result, Store, Tenant};

pub(crate) const MAX_STEPS: i64 = 2000;
const STEP_DAYS: i32 = 8;
/// Rows deleted in one statement, so that none holds its locks for long.
const BATCH: i64 = 10_000;

/// The sole right to run a job. It lasts as long as its connection, so a worker that dies gives it up.
#[derive(Debug)]
pub struct JobLock {
    connection: PgConnection,
    name: String,
}

#[derive(Debug)]
pub struct Schedule {
    pub cron: String,
    pub last_run_at: DateTime<Utc>,
    /// The database's clock, which all workers share.
    pub now: DateTime<Utc>,
}

impl JobLock {
    pub async fn finish(mut self) -> Result<()> {
        sqlx::query!("UPDATE jobs SET last_run_at = now() WHERE name = $1", self.name)
            .execute(&mut self.connection)
            .await?;
        Ok(self.connection.close().await?)
    }
}

impl Store {
    pub async fn schedule(&self, job: &str) -> Result<Schedule> {
        let schedule = sqlx::query_as!(
            Schedule,
            r#"SELECT schedule AS cron, last_run_at, now() AS "now!" FROM jobs WHERE name = $1"#,
            job
        );
        Ok(schedule.fetch_one(&self.pool).await?)
    }

    /// Waits for any other worker that is running this job.
    pub async fn lock_job(&self, job: &str) -> Result<JobLock> {
        let mut connection = self.pool.acquire().await?.detach();
        sqlx::query!("SELECT pg_advisory_lock(hashtext('proxium'), hashtext($1))", job)
            .execute(&mut connection)
            .await?;
        Ok(JobLock { connection, name: job.to_owned() })
    }

    pub async fn project_ids(&self) -> Result<Vec<ProjectId>> {
        Ok(sqlx::query_scalar!("SELECT id FROM projects ORDER BY id")
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(ProjectId)
            .collect())
    }

    /// The project with its tenant, if it has a holdout, or once had.
    pub async fn with_holdout(&self, project: ProjectId) -> Result<Option<(Tenant, Project)>> {
        let org = sqlx::query_scalar!(
            "SELECT org_id FROM projects
             WHERE id = $1 AND EXISTS (SELECT FROM app_settings WHERE project_id = $1 AND saver = 'holdout')",
            project.0,
        );
        let Some(org) = org.fetch_optional(&self.pool).await? else { return Ok(None) };
        let mut tenant = self.tenant(OrgId(org)).await?;
        let project = tenant.projects().await?.into_iter().find(|own| own.id == project);
        Ok(project.map(|project| (tenant, project)))
    }

    pub async fn instruction(&self, project: ProjectId) -> Result<Instruction> {
        let instruction = sqlx::query_scalar!(
            r#"SELECT instruction AS "instruction: Json<Instruction>" FROM projects WHERE id = $1"#,
            project.0
        );
        Ok(instruction.fetch_one(&self.pool).await?.0)
    }

    /// The newest steps that retention would keep. Those sealed under a retired secret are left out.
    pub async fn recorded_steps(&self, project: ProjectId) -> Result<Vec<RecordedStep>> {
        let rows = sqlx::query!(
            "SELECT sealed, regretted FROM recorded_steps
             WHERE project_id = $1 AND created_at > now() - make_interval(days => $2) ORDER BY created_at DESC LIMIT $3",
            project.0,
            STEP_DAYS,
            MAX_STEPS,
        );
        let steps = rows.fetch_all(&self.pool).await?.into_iter().filter_map(|row| {
            let step = serde_json::from_slice(&self.secret.open(project, &row.sealed)?).ok()?;
            Some(RecordedStep { regretted: row.regretted, ..step })
        });
        // In `up`, this thread is also serving calls.
        Ok(tokio::task::block_in_place(|| steps.collect()))
    }

    /// Keeps the scores, and puts their winner in force.
    pub async fn save_scores(&self, project: ProjectId, scores: &Scores) -> Result<()> {
        sqlx::query!(
            "WITH kept AS (INSERT INTO rescorings (project_id, scores) VALUES ($1, $2))
             UPDATE projects SET instruction = $2 -> 'promoted'
             WHERE id = $1 AND $2 -> 'promoted' <> 'null' AND instruction = $2 -> 'instruction'",
            project.0,
            Json(scores) as _,
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    /// Deletes a batch of each kind of row that is past its time. Returns whether there may be more.
    pub async fn expire(&self, project: ProjectId, requests_before: DateTime<Utc>) -> Result<bool> {
        // An entry's last use is noted once a day, hence the extra day. No window reads minutes older than that either.
        let most = sqlx::query_scalar!(
            r#"WITH steps AS (DELETE FROM recorded_steps WHERE ctid = ANY(ARRAY(
                   (SELECT ctid FROM recorded_steps WHERE project_id = $1 ORDER BY created_at DESC OFFSET $3 LIMIT $2)
                   UNION (SELECT ctid FROM recorded_steps WHERE project_id = $1 AND created_at < now() - make_interval(days => $4) LIMIT $2)
               )) RETURNING 1),
               entries AS (DELETE FROM journal WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM journal WHERE project_id = $1 AND used_at < now() - make_interval(days => $5 + 1) LIMIT $2)) RETURNING 1),
               claimed AS (DELETE FROM claims WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM claims WHERE project_id = $1 AND created_at < now() - make_interval(days => $5 + 1) LIMIT $2)) RETURNING 1),
               calls AS (DELETE FROM requests WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM requests WHERE project_id = $1 AND id < $6 ORDER BY id LIMIT $2)) RETURNING 1),
               marks AS (DELETE FROM prune_marks WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM prune_marks WHERE project_id = $1 AND called_at < now() - interval '31 days' LIMIT $2)) RETURNING 1),
               activity AS (DELETE FROM conversation_activity WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM conversation_activity
                   WHERE project_id = $1 AND to_timestamp(greatest(visited_ms, pinged_ms) / 1000) < now() - interval '2 days' LIMIT $2)) RETURNING 1),
               minutes AS (DELETE FROM rollups WHERE ctid = ANY(ARRAY(
                   SELECT ctid FROM rollups WHERE project_id = $1 AND grain_seconds = 60 AND bucket < now() - interval '31 days' LIMIT $2)) RETURNING 1),
               spent AS (DELETE FROM spend WHERE project_id = $1 AND grain_seconds = 60 AND bucket < now() - interval '31 days'),
               summed AS (DELETE FROM spend_sums WHERE project_id = $1 AND grain_seconds = 60 AND bucket < now() - interval '31 days'),
               arms AS (DELETE FROM arm_sums WHERE project_id = $1 AND grain_seconds = 60 AND bucket < now() - interval '31 days')
               SELECT greatest((SELECT count(*) FROM steps), (SELECT count(*) FROM entries), (SELECT count(*) FROM claimed),
                               (SELECT count(*) FROM calls), (SELECT count(*) FROM marks), (SELECT count(*) FROM minutes),
                               (SELECT count(*) FROM activity)) AS "most!""#,
            project.0,
            BATCH,
            MAX_STEPS,
            STEP_DAYS,
            KEPT_DAYS,
            first_id_at(requests_before),
        );
        Ok(most.fetch_one(&self.pool).await? >= BATCH)
    }

    /// What belongs to no project: old credentials and alerts, and the last rows of deleted projects.
    pub async fn expire_shared(&self) -> Result<()> {
        for project in
            sqlx::query_scalar!("SELECT id FROM deleted_projects").fetch_all(&self.pool).await?
        {
            let purge = || sqlx::query_scalar!(r#"SELECT purge_project($1) AS "more!""#, project);
            while purge().fetch_one(&self.pool).await? {}
            sqlx::query!(
                "DELETE FROM deleted_projects WHERE id = $1 AND at < now() - interval '1 day'",
                project
            )
            .execute(&self.pool)
            .await?;
        }
        sqlx::query!(
            "WITH alerts AS (DELETE FROM alerts WHERE created_at < now() - interval '90 days'),
             devices AS (DELETE FROM device_codes WHERE expires_at < now()),
                  days AS (DELETE FROM daily_spend WHERE day < current_date - 62),
                  rates AS (DELETE FROM rate_limits WHERE drained_at < now() - interval '1 day'),
                  tokens AS (DELETE FROM tokens WHERE expires_at < now()), links AS (DELETE FROM links WHERE expires_at < now())
             DELETE FROM sign_in_attempts WHERE since < now() - interval '1 day'"
        )
        .execute(&self.pool)
        .await?;
        Ok(())
    }
}
