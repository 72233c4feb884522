//! Which addresses a webhook may reach: public ones, and hosts that the operator has named.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use url::{Host, Url};

/// IANA's special-purpose blocks that are not globally reachable, and multicast. Azure serves
/// each machine its own settings at one address that looks public.
const PRIVATE_V4: [(Ipv4Addr, u32); 15] = [
    (Ipv4Addr::UNSPECIFIED, 8),
    (Ipv4Addr::new(10, 0, 0, 0), 8),
    (Ipv4Addr::new(100, 64, 0, 0), 10),
    (Ipv4Addr::new(127, 0, 0, 0), 8),
    (Ipv4Addr::new(168, 63, 129, 16), 32),
    (Ipv4Addr::new(169, 254, 0, 0), 16),
    (Ipv4Addr::new(172, 16, 0, 0), 12),
    (Ipv4Addr::new(192, 0, 0, 0), 24),
    (Ipv4Addr::new(192, 0, 2, 0), 24),
    (Ipv4Addr::new(192, 88, 99, 0), 24),
    (Ipv4Addr::new(192, 168, 0, 0), 16),
    (Ipv4Addr::new(198, 18, 0, 0), 15),
    (Ipv4Addr::new(198, 51, 100, 0), 24),
    (Ipv4Addr::new(203, 0, 113, 0), 24),
    (Ipv4Addr::new(224, 0, 0, 0), 3),
];

pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => !PRIVATE_V4
            .iter()
            .any(|(block, bits)| (address.to_bits() ^ block.to_bits()) >> (32 - bits) == 0),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    let embedded = |high: u16, low: u16| {
        is_public(Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into())
    };
    match address.segments() {
        // NAT64 and 6to4 lead to the IPv4 address inside them.
        [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => embedded(high, low),
        // Teredo and other protocol assignments, and the documentation blocks.
        [0x2001, 0..=0x1ff | 0xdb8, ..] | [0x3fff, 0..=0xfff, ..] => false,
        [first, ..] => (0x2000..=0x3fff).contains(&first),
    }
}

/// Whether a host, as a URL spells it, is this machine.
pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// A host that webhooks may reach whatever its address, on one port or on any.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedHost {
    host: Host,
    port: Option<u16>,
}

impl FromStr for AllowedHost {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(address) = text.parse() {
            return Ok(Self { host: Host::Ipv6(address), port: None });
        }
        let with_port =
            text.rsplit_once(':').and_then(|(host, port)| Some((host, Some(port.parse().ok()?))));
        let (host, port) = with_port.unwrap_or((text, None));
        let host = Host::parse(host).ok().filter(|_| !host.contains('*'));
        let host = host.ok_or_else(|| {
            format!("{text:?} is not a host such as 10.0.0.5 or hooks.internal:8080")
        })?;
        Ok(Self { host, port })
    }
}

/// How far the guard can judge a URL before its name is resolved.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// The operator named its host.
    Allowed,
    /// It may be tried, but only on public addresses.
    PublicOnly,
    Refused,
}

/// The URL parser has already reduced every spelling of an address (`0x7f.1`, `2130706433`) to one.
pub fn reach(url: &Url, allowed: &[AllowedHost]) -> Reach {
    let Some(host) = url.host().map(|host| host.to_owned()) else { return Reach::Refused };
    let on_port = |port: u16| Some(port) == url.port_or_known_default();
    if allowed.iter().any(|entry| entry.host == host && entry.port.is_none_or(on_port)) {
        return Reach::Allowed;
    }
    let public = match host {
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() != Some("localhost"),
        Host::Ipv4(address) => is_public(address.into()),
        Host::Ipv6(address) => is_public(address.into()),
    };
    if public { Reach::PublicOnly } else { Reach::Refused }
}

pub fn is_refused(url: &str, allowed: &[AllowedHost]) -> bool {
    !Url::parse(url).is_ok_and(|url| reach(&url, allowed) != Reach::Refused)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reach_of(host: &str, allowed: &[&str]) -> Reach {
        let allowed: Vec<_> = allowed.iter().map(|entry| entry.parse().unwrap()).collect();
        reach(&Url::parse(&format!("http://{host}/hook")).unwrap(), &allowed)
    }

    #[test]
    fn every_spelling_of_a_private_address_is_refused() {
        let hosts = "127.0.0.1 127.1 2130706433 0x7f.1 0177.0.0.1 0 １２７.0.0.1 10.1.2.3 172.31.255.255 192.168.0.1 \
            169.254.169.254 168.63.129.16 100.100.100.200 198.19.0.1 224.0.0.1 255.255.255.255 localhost LOCALHOST. a.localhost \
            example.com@127.0.0.1 [::] [::1] [::ffff:127.0.0.1] [::ffff:a9fe:a9fe] [::127.0.0.1] [fd00:ec2::254] \
            [fe80::1] [fec0::1] [ff02::1] [64:ff9b::a00:1] [64:ff9b:1::1] [2002:7f00:1::] [2001::1] [2001:db8::1]";
        for host in hosts.split_whitespace() {
            assert_eq!(reach_of(host, &[]), Reach::Refused, "{host}");
        }
    }

    #[test]
    fn public_addresses_and_names_may_be_tried() {
        for host in
            ["example.com", "172.32.0.1", "100.128.0.1", "[2606:4700::1]", "[64:ff9b::101:101]"]
        {
            assert_eq!(reach_of(host, &[]), Reach::PublicOnly, "{host}");
        }
    }

    #[test]
    fn the_operator_lifts_the_guard_for_exactly_the_hosts_named() {
        let allowed = ["127.0.0.1", "::1", "Hooks.Internal:8080"];
        for host in ["127.0.0.1:9", "[::1]", "hooks.internal:8080"] {
            assert_eq!(reach_of(host, &allowed), Reach::Allowed, "{host}");
        }
        assert_eq!(reach_of("127.0.0.2", &allowed), Reach::Refused);
        assert_eq!(reach_of("hooks.internal", &allowed), Reach::PublicOnly);
    }
}
