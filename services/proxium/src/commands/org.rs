//! `proxium org`: what an operator does for a tenant.

use proxium_control::{found_organisation, sign_in_link};
use proxium_store::OrgId;

use super::welcome::Welcome;
use crate::cli;

fn default_url() -> Result<url::Url, url::ParseError> {
    format!("http://{}", cli::DEFAULT_ADDRESS).parse()
}

pub(crate) async fn create(flags: cli::OrgCreate) -> anyhow::Result<()> {
    let store = flags.database.open().await?;
    let (public_url, gateway_url) = &flags.addresses.or(&default_url()?);
    let founded = &found_organisation(&store, &flags.name).await?;
    let login_url = &sign_in_link(&store, founded.organisation, public_url).await?;
    let credentials = founded.credentials(&store).await?;
    Welcome {
        url: public_url,
        public_url,
        gateway_url,
        login_url,
        database_url: None,
        founded,
        credentials,
    }
    .print(flags.json);
    Ok(())
}

pub(crate) async fn sign_in(flags: cli::OrgSignIn) -> anyhow::Result<()> {
    let (public_url, _) = flags.addresses.or(&default_url()?);
    super::print(sign_in_link(&flags.database.open().await?, OrgId(flags.id), &public_url).await?);
    Ok(())
}
