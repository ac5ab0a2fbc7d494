//! `proxium up`: every role in one process.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::Context;
use proxium_control::{Control, Founded, found_organisation, sign_in_link};
use proxium_gateway::Gateway;
use proxium_store::cluster::Cluster;
use proxium_store::{Store, random_token};
use url::Url;

use super::welcome::Welcome;
use crate::cli;
use crate::data_dir::{self, DataDir};
use crate::server::{Roles, Server, serve_metrics};

pub(crate) async fn run(flags: cli::Up) -> anyhow::Result<()> {
    let server = Server::bind(&flags.all_roles.server).await?;
    let mut data = DataDir::open(&flags.data_dir.map_or_else(data_dir::default_path, Ok)?)?;
    let cluster = flags.database_url.is_none().then(|| Cluster::start(&data.path)).transpose()?;
    let database_url =
        flags.database_url.or(cluster.as_ref().map(Cluster::url)).unwrap_or_default();
    let deployment =
        Deployment::start(&flags.all_roles, &server, &mut data, &database_url, false).await?;
    let Some(cluster) = cluster else { return deployment.serve(server).await };
    tokio::select! {
        served = deployment.serve(server) => served,
        never = cluster.keep_running() => match never {},
    }
}

pub(super) struct Deployment {
    control: Control,
    gateway: Gateway,
    store: Store,
    pub(super) founded: Founded,
}

impl Deployment {
    /// Starts the roles, and prints how to use them.
    pub(super) async fn start(
        flags: &cli::Demo,
        server: &Server<'_>,
        data: &mut DataDir,
        database_url: &str,
        simulated: bool,
    ) -> anyhow::Result<Self> {
        let secret = cli::secret(|| {
            Some(data.credentials.secret.get_or_insert_with(|| random_token("")).clone())
        })?;
        // The database is bound to the secret from its first use, so the secret is stored first.
        data.save()?;
        let store = Store::open(database_url, secret.context("there is no secret")?).await?;

        let url = server.url()?;
        let allows_private = flags.upstreams.allows_private(server.is_on_loopback());
        let options =
            proxium_control::Options { simulated, ..flags.console.options(&url, allows_private) };
        let known_organisations = data.credentials.organisations.len();
        let (founded, login_url) = own_organisation(&store, data, &options.public_url).await?;
        data.save()?;

        let gateway = flags.pod.start(store.clone(), allows_private).await?;
        if let Some(url) = serve_metrics(&flags.pod, &gateway).await? {
            tracing::info!(url, "metrics are served");
        }
        tokio::spawn(flags.jobs.worker(store.clone(), allows_private).run_on_schedule());
        let public_url = &options.public_url;
        let gateway_url = &options.gateway_url;
        let welcome = Welcome {
            url: &url,
            public_url,
            gateway_url,
            login_url: &login_url,
            database_url: Some(database_url),
            founded: &founded,
            credentials: founded.credentials(&store).await?,
        };
        let is_first_start = data.credentials.organisations.len() > known_organisations;
        if flags.server.json || (is_first_start && !is_run_by_systemd()) {
            welcome.print(flags.server.json);
        } else {
            welcome.print_without_credentials(data)?;
        }
        let control = Control::new(store.clone(), options, Some(Arc::new(gateway.clone())));
        Ok(Self { control, gateway, store, founded })
    }

    pub(super) async fn serve(&self, server: Server<'_>) -> anyhow::Result<()> {
        let roles = Roles { gateway: Some(self.gateway.clone()), store: Some(self.store.clone()) };
        server.serve(self.control.router().merge(self.gateway.router()), roles).await
    }
}

/// systemd sets this variable when it sends a service's output to the journal.
fn is_run_by_systemd() -> bool {
    std::env::var_os("JOURNAL_STREAM").is_some() && !std::io::stdout().is_terminal()
}

/// The organisation that this folder made in this database, or a new one; and a link that signs in to it.
async fn own_organisation(
    store: &Store,
    data: &mut DataDir,
    public_url: &Url,
) -> anyhow::Result<(Founded, String)> {
    for founded in &data.credentials.organisations {
        match sign_in_link(store, founded.organisation, public_url).await {
            Err(proxium_control::Error::NotFound(_)) => {}
            link => return Ok((founded.clone(), link?)),
        }
    }
    let founded = found_organisation(store, "My organisation").await?;
    data.credentials.organisations.push(founded.clone());
    let link = sign_in_link(store, founded.organisation, public_url).await?;
    Ok((founded, link))
}
