//! Jobs on cron schedules that are kept in Postgres. However many workers there are, each run happens
//! once, and one that was missed is made up. Alerts are sent beside them.

mod alerts;
mod harm;
mod leavers;
mod rescore;
mod retention;

use std::str::FromStr;
use std::time::Duration;

use croner::Cron;
use croner::errors::CronError;
use futures_util::future::join_all;
use proxium_store::{ProjectId, Store};
use strum::{Display, EnumString, VariantArray};

const POLL: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Job {
    Rescore,
    Retention,
    Harm,
    Leavers,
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
    /// For webhooks and issuers.
    pub allow_private_upstreams: bool,
}

impl Worker {
    /// Never returns.
    pub async fn run_on_schedule(self) {
        tokio::spawn(alerts::keep_sending(self.store.clone(), self.allow_private_upstreams));
        // Each job has a loop of its own, so that a long one delays no other.
        join_all(Job::VARIANTS.iter().map(|job| self.keep_running(*job))).await;
    }

    async fn keep_running(&self, job: Job) {
        loop {
            if let Err(error) = self.run_if_due(job).await {
                tracing::error!(%job, %error, "a job failed");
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

    /// Returns for how many tenants it failed.
    async fn run(&self, job: Job) -> Result<usize, Error> {
        let (store, days) = (&self.store, self.request_retention_days);
        let failed = match job {
            Job::Leavers => leavers::run(store, self.allow_private_upstreams).await?,
            Job::Harm => self.for_each_project(job, |project| harm::run(store, project)).await?,
            Job::Rescore => {
                self.for_each_project(job, |project| rescore::run(store, project)).await?
            }
            Job::Retention => {
                let failed = self
                    .for_each_project(job, |project| retention::run(store, project, days))
                    .await?;
                store.expire_shared().await?;
                failed
            }
        };
        tracing::info!(%job, failed, "a job has run");
        Ok(failed)
    }

    async fn for_each_project<Run: Future<Output = proxium_store::Result<()>>>(
        &self,
        job: Job,
        run: impl Fn(ProjectId) -> Run,
    ) -> Result<usize, Error> {
        let mut failed = 0;
        for project in self.store.project_ids().await? {
            if let Err(error) = run(project).await {
                tracing::error!(%job, project = %project.0, %error, "a job failed for one project");
                failed += 1;
            }
        }
        Ok(failed)
    }
}

fn outcome(failed: usize) -> Result<(), Error> {
    if failed == 0 { Ok(()) } else { Err(Error::Projects(failed)) }
}
