//! `waitpoint serve`: the same routes and engine as on AWS, in one process.

mod admin_key;
mod admission;
mod backups;
mod listener;
mod load;
mod service;
mod turnstile;
mod upload;

use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use tokio::net::TcpListener;
use waitpoint_embedded::{DataDirectory, OpenError};
use waitpoint_engine::Settings;
use waitpoint_engine::accounts::hash_key;
use waitpoint_host::settings;
use waitpoint_listers::Listers;
use waitpoint_validation::address::AllowedHost;

use crate::local;
use crate::signals::stop_signal;
pub use backups::socket_path as backup_socket;
use load::Load;
use service::Service;

#[derive(clap::Args)]
pub struct Options {
    /// Where the data is kept [default: waitpoint in your data folder, such as ~/.local/share]
    #[arg(long, env = "WAITPOINT_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// The address and port to listen on
    #[arg(long, env = "WAITPOINT_LISTEN", default_value = local::DEFAULT_LISTEN, value_name = "HOST:PORT")]
    pub listen: String,
    /// The URL under which people reach this server, for approval links [env: WAITPOINT_PUBLIC_URL]
    #[arg(long, value_name = "URL", value_parser = settings::public_url)]
    pub public_url: Option<String>,
    /// Let webhooks reach this host although its address is private; may be repeated [env: WAITPOINT_ALLOW_HOSTS]
    #[arg(long, value_name = "HOST[:PORT]", value_delimiter = ',')]
    pub allow_host: Vec<AllowedHost>,
    /// Let LOCAL file resources lie under this folder; may be repeated
    #[arg(long, env = "WAITPOINT_FILE_ROOTS", value_name = "DIR", value_delimiter = ':')]
    pub file_root: Vec<PathBuf>,
    /// How long events and closed records are kept [default: 30d] [env: WAITPOINT_RETENTION]
    #[arg(long, value_name = "DURATION", value_parser = settings::retention)]
    pub retention: Option<std::time::Duration>,
    #[command(flatten)]
    pub limits: load::Limits,
}

pub async fn run(options: Options) -> Result<()> {
    waitpoint_host::init_logs()?;
    let stop = stop_signal()?;
    let server = Server::open(options).await?;
    server.announce();
    server.run_until(async { _ = stop.await }).await
}

/// A server that holds its directory and its port.
pub struct Server {
    pub url: String,
    pub admin_key: admin_key::AdminKey,
    listener: TcpListener,
    load: Arc<Load>,
    service: Arc<Service>,
    directory: Arc<DataDirectory>,
}

impl Server {
    pub async fn open(options: Options) -> Result<Self> {
        // Each long poll holds a socket, and the usual soft limit is only 1,024.
        let load = Load::new(options.limits, rlimit::increase_nofile_limit(u64::MAX)?);
        let from_env = settings::from_env(Settings::single_process())?;
        let lister = Arc::new(Listers::for_server(&options.file_root)?);
        let directory = Arc::new(DataDirectory::hold(
            &options.data_dir.map_or_else(local::default_data_dir, Ok)?,
        )?);
        let admin_key = admin_key::find_or_make(&directory)?;
        let listener = listener::bind(&options.listen)
            .await
            .with_context(|| format!("cannot listen on {}", options.listen))?;
        admin_key.check_fit_for(listener.local_addr()?.ip())?;
        let url = url_of(listener.local_addr()?);
        let public_url =
            options.public_url.or(Some(from_env.public_url).filter(|url| !url.is_empty()));
        let settings = Settings {
            admin_key_sha256: Some(hash_key(&admin_key.key)),
            public_url: public_url.unwrap_or_else(|| url.clone()),
            allowed_hosts: [from_env.allowed_hosts, options.allow_host].concat(),
            retention: options.retention.unwrap_or(from_env.retention),
            ..from_env
        };
        let service = Service::open(directory.clone(), settings, lister).await?;
        directory
            .write_private(local::URL_FILE, &format!("{url}\n"))
            .map_err(|error| OpenError::Io(directory.path().to_owned(), error))?;
        Ok(Self { url, admin_key, listener, load, service, directory })
    }

    fn announce(&self) {
        let url = &self.url;
        let mut text = format!("Waitpoint is listening on {url}\n");
        text += &format!("The console is at {url}{}\n", waitpoint_console::HOME);
        if let Some(file) = &self.admin_key.file {
            text += &format!("The admin key is in {}\n", file.display());
        }
        // Whoever started the server may have stopped reading, which is no reason to stop serving.
        std::io::stdout().write_all(text.as_bytes()).ok();
    }

    /// Serves until `stop`, then answers the requests that are under way.
    pub async fn run_until(self, stop: impl Future<Output = ()>) -> Result<()> {
        tokio::select! {
            () = listener::serve(self.listener, self.service.clone(), self.load, stop) => {}
            () = self.service.keep_open() => {}
            () = backups::serve(self.directory.path(), &self.service) => {}
        }
        self.service.close().await
    }
}

fn url_of(mut address: SocketAddr) -> String {
    if address.ip().is_unspecified() {
        address.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    format!("http://{address}")
}
