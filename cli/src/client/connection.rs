//! Which server to call, and with which key.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use url::Url;
use waitpoint_host::settings;
use waitpoint_validation::address;

use crate::{input, local};

#[derive(clap::Args)]
#[group(id = "connection")]
pub struct Options {
    /// The server [default: the local one] [env: WAITPOINT_URL]
    #[arg(long, global = true, value_parser = parse_url)]
    pub url: Option<Url>,
    /// The key; the variable is safer, as others can see a command line [env: WAITPOINT_KEY]
    #[arg(long, global = true, value_parser = input::filled)]
    pub key: Option<String>,
}

pub struct Connection {
    pub url: Url,
    pub key: String,
    /// Where the key came from, to tell whoever has the wrong one.
    pub key_source: String,
}

impl Options {
    pub fn resolve(self) -> Result<Connection> {
        let url = match self.url {
            Some(url) => Some(url),
            None => settings::variable("WAITPOINT_URL", parse_url)?,
        };
        let key = match self.key {
            Some(key) => Some((key, "--key")),
            None => settings::text("WAITPOINT_KEY")?.map(|key| (key, "WAITPOINT_KEY")),
        };
        let url = match url {
            Some(url) => url,
            None => local_url()?.map_or_else(default_url, Ok)?,
        };
        let (key, key_source) = match key {
            Some((key, source)) => (key, source.to_owned()),
            None => local_key(&url)?,
        };
        Ok(Connection { url, key, key_source })
    }
}

pub fn is_loopback(url: &Url) -> bool {
    url.host_str().is_some_and(address::is_loopback)
}

fn parse_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(&settings::public_url(text)?).map_err(|error| error.to_string())?;
    if url.username().is_empty() && url.password().is_none() {
        Ok(url)
    } else {
        Err("leave the user name and password out; the key goes in WAITPOINT_KEY".to_owned())
    }
}

fn default_url() -> Result<Url> {
    Ok(Url::parse(&format!("http://{}", local::DEFAULT_LISTEN))?)
}

fn local_file(name: &str) -> Result<PathBuf> {
    let chosen = std::env::var_os("WAITPOINT_DATA_DIR").filter(|path| !path.is_empty());
    Ok(chosen.map_or_else(local::default_data_dir, |path| Ok(path.into()))?.join(name))
}

fn read(file: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(file) {
        Ok(text) => Ok(Some(text.trim().to_owned())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error).with_context(|| format!("cannot read {}", file.display())),
    }
}

fn local_url() -> Result<Option<Url>> {
    let file = local_file(local::URL_FILE)?;
    let damaged = |_| anyhow!("{} holds no URL; start `waitpoint serve` again", file.display());
    read(&file)?.map(|text| parse_url(&text).map_err(damaged)).transpose()
}

/// The local server's admin key, which no other server is ever shown.
fn local_key(url: &Url) -> Result<(String, String)> {
    let written = local_url()?;
    let is_local = written.as_ref() == Some(url);
    // The variable comes first, as it does for `serve`, which then leaves an older file in place.
    if let Some(key) = settings::text("WAITPOINT_ADMIN_KEY")?
        && (is_local || is_loopback(url))
    {
        return Ok((key, "WAITPOINT_ADMIN_KEY".to_owned()));
    }
    let file = local_file(local::KEY_FILE)?;
    if is_local && let Some(key) = read(&file)? {
        return Ok((key, file.display().to_string()));
    }
    if written.is_none() && *url == default_url()? {
        bail!(
            "found no local server\nStart one with `waitpoint serve`, or name one with WAITPOINT_URL and WAITPOINT_KEY.\nFor a server with its own --data-dir, set WAITPOINT_DATA_DIR."
        );
    }
    bail!("there is no key for {url}\nSet WAITPOINT_KEY, or pass --key.")
}
