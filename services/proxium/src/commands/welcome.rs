//! What a new owner is told.

use std::io::IsTerminal;

use proxium_control::{FirstCredentials, Founded, agent_recipes, link, mcp_recipe};
use serde_json::json;
use url::Url;

use crate::data_dir::DataDir;

pub(super) struct Welcome<'a> {
    pub(super) url: &'a Url,
    pub(super) public_url: &'a Url,
    pub(super) gateway_url: &'a Url,
    pub(super) login_url: &'a str,
    pub(super) database_url: Option<&'a str>,
    pub(super) founded: &'a Founded,
    pub(super) credentials: FirstCredentials<'a>,
}

impl Welcome<'_> {
    /// For output that may go to a log. Only a terminal is shown the sign-in link.
    pub(super) fn print_without_credentials(&self, data: &DataDir) -> anyhow::Result<()> {
        let sign_in = if std::io::stdout().is_terminal() {
            format!("Or use this link, which works once:\n  {}", self.login_url)
        } else {
            let file = data.save_sign_in_link(self.login_url)?;
            format!("Or use the link in {}, which works once.", file.display())
        };
        super::print(format!(
            "\nSign in to the console at {}. {sign_in}\n\n\
             Its Connect page has the line for each agent. The first key and token are in {}.\n",
            link(self.public_url, ""),
            data.credentials_file().display(),
        ));
        Ok(())
    }
    pub(super) fn print(&self, as_json: bool) {
        let Self { login_url, founded: Founded { organisation, project, .. }, .. } = self;
        let FirstCredentials { gateway_key, admin_token } = self.credentials;
        if as_json {
            let mut line = json!({
                "url": link(self.url, ""), "organisation": organisation, "project": project,
                "gateway_key": gateway_key, "admin_token": admin_token, "login_url": login_url,
            });
            self.database_url.into_iter().for_each(|url| line["database_url"] = url.into());
            return super::print(line);
        }
        let agents = agent_recipes(self.gateway_url)
            .map(|recipe| {
                format!("\n  # {}. {}\n  {}\n", recipe.name, recipe.caveat, recipe.command)
            })
            .concat();
        let gateway_key =
            gateway_key.unwrap_or("...    # the first key was revoked; make another under Keys");
        let admin_token =
            admin_token.unwrap_or("...    # the first token has ended; make another under Keys");
        let mcp = mcp_recipe(self.public_url).command;
        super::print(format!(
            "\nSign in to the console with this link, which works once (organisation {}):\n  {login_url}\n\n\
             Start an agent through Proxium. Its own credential passes through:\n  export PROXIUM_KEY={gateway_key}\n{agents}\n\
             Let an agent run Proxium over MCP:\n  export PROXIUM_TOKEN={admin_token}\n  {mcp}\n",
            organisation.0,
        ));
    }
}
