//! Which addresses a tenant's provider may have. Without this, a tenant could reach the operator's network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use url::{Host, Url};

#[derive(Debug, thiserror::Error)]
#[error(
    "{0} is a loopback, private or link-local address; the operator can allow those with --allow-private-upstreams"
)]
pub struct PrivateAddress(String);

/// A path is put at its end, so it can have no query.
pub fn base_url(written: &str) -> Result<Url, &'static str> {
    let is_plain = |url: &Url| {
        url.username().is_empty() && url.password().or(url.query()).or(url.fragment()).is_none()
    };
    let url = Url::parse(written)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https") && is_plain(url));
    url.ok_or("must be like https://host/v1, with no password or query")
}

/// Checks what can be told without DNS. Names are checked again on every connection.
pub fn check(url: &Url) -> Result<(), PrivateAddress> {
    let public = match url.host() {
        Some(Host::Ipv4(address)) => is_public(address.into()),
        Some(Host::Ipv6(address)) => is_public(address.into()),
        Some(Host::Domain(name)) => {
            name.trim_end_matches('.').rsplit('.').next() != Some("localhost")
        }
        None => false,
    };
    if !public {
        return Err(PrivateAddress(url.host_str().unwrap_or_default().to_owned()));
    }
    Ok(())
}

fn is_public(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    // "This network", carrier-grade NAT, protocol assignments, benchmarking, and multicast and above.
    let special = matches!(
        address.octets(),
        [0, ..] | [100, 64..=127, ..] | [192, 0, 0, _] | [198, 18..=19, ..] | [224..=255, ..]
    );
    !(special || address.is_loopback() || address.is_private() || address.is_link_local())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let v4 = |high: u16, low: u16| Ipv4Addr::from(u32::from(high) << 16 | u32::from(low));
    match address.segments() {
        // Mapped, NAT64 and 6to4 addresses lead to the IPv4 address inside them.
        [0, 0, 0, 0, 0, 0xffff, high, low]
        | [0x64, 0xff9b, 0, 0, 0, 0, high, low]
        | [0x2002, high, low, ..] => is_public_v4(v4(high, low)),
        [0x2001, 0, ..] => false,
        [first, ..] => first & 0xe000 == 0x2000,
    }
}

/// Resolves a name to its allowed addresses only, so that the address checked is the one connected to.
#[derive(Clone, Copy)]
pub(crate) struct Resolver {
    pub(crate) allow_private: bool,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let Self { allow_private } = *self;
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let allowed: Vec<_> =
                found.filter(|socket| allow_private || is_public(socket.ip())).collect();
            if allowed.is_empty() {
                return Err(PrivateAddress(name.as_str().to_owned()).into());
            }
            Ok(Box::new(allowed.into_iter()) as Addrs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowed(host: &str) -> bool {
        check(&format!("http://{host}/v1").parse().unwrap()).is_ok()
    }

    #[test]
    fn private_addresses_are_refused_in_every_spelling() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f000001 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 \
                     255.255.255.255 localhost LOCALHOST. a.localhost [::1] [::] [fd00::1] [fe80::1] [::ffff:10.0.0.1] \
                     [64:ff9b::a00:1] [2002:a00:1::]";
        for host in hosts.split_whitespace() {
            assert!(!allowed(host), "{host}");
        }
    }

    #[test]
    fn public_addresses_and_names_pass() {
        for host in [
            "api.example.com",
            "203.0.113.7",
            "172.32.0.1",
            "[2001:db8::1]",
            "[::ffff:203.0.113.7]",
        ] {
            assert!(allowed(host), "{host}");
        }
    }

    #[tokio::test]
    async fn a_name_that_resolves_to_loopback_is_refused_after_dns() {
        let error = Resolver { allow_private: false }
            .resolve("localhost".parse().unwrap())
            .await
            .err()
            .unwrap();
        assert!(error.is::<PrivateAddress>());
    }
}
