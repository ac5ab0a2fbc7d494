//! The agent reaches the router directly, and the router uses the agent's proxy and certificates.

use proxium_outbound::{Network, Proxies};
use url::Url;

use super::{Agent, Bypass, Setup};

pub(super) const NO_PROXY: [&str; 2] = ["NO_PROXY", "no_proxy"];

pub(super) fn route(setup: &mut Setup) -> Result<(), Bypass> {
    let agent = setup.launch.agent;
    let first_of = |names: &[&str]| setup.variables.first_of(names).unwrap_or_default().to_owned();
    let https = match agent {
        Agent::Claude => first_of(&["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY"]),
        _ => first_of(&["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"]),
    };
    let http = first_of(&["HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy"]);
    let listed: Vec<&str> = NO_PROXY.iter().filter_map(|name| setup.variables.get(name)).collect();
    let except = listed
        .join(",")
        .split([',', ' '])
        .filter(|host| !host.is_empty())
        .collect::<Vec<_>>()
        .join(",");
    let certificate_file = match agent {
        Agent::Codex => first_of(&["CODEX_CA_CERTIFICATE"]),
        _ => first_of(&["NODE_EXTRA_CA_CERTS"]),
    };

    if https.starts_with("socks") && setup.forced_upstream.is_none() {
        return Err(Bypass(
            "it uses a SOCKS proxy, and the router cannot. Set HTTPS_PROXY to an HTTP proxy"
                .to_owned(),
        ));
    }
    // A `*` stands for every host only on its own.
    if !(https.is_empty() && http.is_empty()) && except != "*" {
        let router = Url::parse(&setup.router).ok();
        let host =
            router.as_ref().and_then(Url::host_str).unwrap_or_default().trim_matches(['[', ']']);
        for name in NO_PROXY {
            setup.set_variable(name, format!("{host},{except}").trim_end_matches(',').to_owned());
        }
    }
    // The agent itself reports a file that it cannot read, and goes on without it.
    let extra_certificates = std::fs::read(certificate_file).unwrap_or_default();
    setup.launch.network =
        Network { proxies: Some(Proxies { http, https, except }), extra_certificates };
    Ok(())
}
