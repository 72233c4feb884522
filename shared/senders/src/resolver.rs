//! The address guard. It sits in the resolver, so what it checks is what is connected to,
//! and a name cannot change its address between the check and the connection.

use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use waitpoint_validation::address::is_public;

/// Where the names of webhook hosts are looked up.
#[derive(Clone, Default)]
pub enum Dns {
    #[default]
    System,
    /// These names and no others.
    Table(Arc<HashMap<String, Vec<IpAddr>>>),
}

impl Dns {
    async fn addresses(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        match self {
            Self::System => {
                Ok(tokio::net::lookup_host((name, 0)).await?.map(|found| found.ip()).collect())
            }
            Self::Table(table) => {
                table.get(name).cloned().ok_or_else(|| io::Error::other("the name is not known"))
            }
        }
    }
}

#[derive(Clone)]
pub(crate) struct Resolver {
    pub dns: Dns,
    pub public_only: bool,
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let Self { dns, public_only } = self.clone();
        Box::pin(async move {
            let mut addresses = dns.addresses(name.as_str()).await?;
            addresses.retain(|address| !public_only || is_public(*address));
            if addresses.is_empty() {
                return Err(NOT_PUBLIC.into());
            }
            Ok(Box::new(addresses.into_iter().map(|address| SocketAddr::new(address, 0))) as Addrs)
        })
    }
}

pub(crate) const NOT_PUBLIC: &str = "the host has no public address; \
    an operator can allow it with --allow-host (WAITPOINT_ALLOW_HOSTS)";

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_with_both_kinds_of_address_keeps_only_the_public_ones() {
        let addresses = ["127.0.0.1", "172.32.0.1", "::1", "::ffff:10.0.0.1"];
        let addresses = addresses.map(|address| address.parse().unwrap()).to_vec();
        let dns = Dns::Table(Arc::new([("mixed.test".to_owned(), addresses)].into()));
        let found = Resolver { dns, public_only: true }.resolve("mixed.test".parse().unwrap());
        let found: Vec<_> = found.await.unwrap().map(|found| found.ip().to_string()).collect();
        assert_eq!(found, ["172.32.0.1"]);
    }
}
