//! Jobs on cron schedules that are kept in Postgres. However many workers there are, each run happens
//! once, and one that was missed is made up. Alerts are sent beside them.

mod alerts;
mod rescore;
mod retention;

use std::str::FromStr;
use std::time::Duration;

use croner::Cron;
use croner::errors::CronError;
use proxium_store::{ProjectId, Store};
use strum::{Display, EnumString, VariantArray};

const POLL: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Job {
    Rescore,
    Retention,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] proxium_store::Error),
    #[error("the schedule in the table `jobs` is no cron expression: {0}")]
    Schedule(#[from] CronError),
    #[error("the job failed for {0} of the projects; the log names them")]
    Projects(usize),
}

#[derive(Debug)]
pub struct Worker {
    pub store: Store,
    pub request_retention_days: u16,
    /// For webhooks.
    pub allow_private_upstreams: bool,
}

impl Worker {
    /// Never returns.
    pub async fn run_on_schedule(self) {
        tokio::spawn(alerts::keep_sending(self.store.clone(), self.allow_private_upstreams));
        loop {
            for job in Job::VARIANTS {
                if let Err(error) = self.run_if_due(*job).await {
                    tracing::error!(%job, %error, "a job failed");
                }
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn run_if_due(&self, job: Job) -> Result<(), Error> {
        if !self.is_due(job).await? {
            return Ok(());
        }
        let lock = self.store.lock_job(&job.to_string()).await?;
        // Another worker may have run it while this one waited.
        if !self.is_due(job).await? {
            return Ok(());
        }
        let failed = self.run(job).await?;
        lock.finish().await?;
        outcome(failed)
    }

    /// Runs a job now, and leaves its schedule as it is.
    pub async fn run_once(&self, job: Job) -> Result<(), Error> {
        let _lock = self.store.lock_job(&job.to_string()).await?;
        outcome(self.run(job).await?)
    }

    async fn is_due(&self, job: Job) -> Result<bool, Error> {
        let schedule = self.store.schedule(&job.to_string()).await?;
        Ok(Cron::from_str(&schedule.cron)?.find_next_occurrence(&schedule.last_run_at, false)?
            <= schedule.now)
    }

    /// Returns for how many projects it failed.
    async fn run(&self, job: Job) -> Result<usize, Error> {
        let mut failed = 0;
        for project in self.store.project_ids().await? {
            if let Err(error) = self.run_for(job, project).await {
                tracing::error!(%job, project = %project.0, %error, "a job failed for one project");
                failed += 1;
            }
        }
        if job == Job::Retention {
            self.store.expire_shared().await?;
        }
        tracing::info!(%job, failed, "a job has run");
        Ok(failed)
    }

    async fn run_for(&self, job: Job, project: ProjectId) -> proxium_store::Result<()> {
        match job {
            Job::Rescore => rescore::run(&self.store, project).await,
            Job::Retention => {
                retention::run(&self.store, project, self.request_retention_days).await
            }
        }
    }
}

fn outcome(failed: usize) -> Result<(), Error> {
    if failed == 0 { Ok(()) } else { Err(Error::Projects(failed)) }
}
