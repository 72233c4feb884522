//! Lists local folders and S3 buckets for Waitpoint's file probes.

mod local;
mod s3;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use aws_config::SdkConfig;
use waitpoint_engine::ports::{Lister, Listing, Selection};
use waitpoint_validation::probe::Location;

use local::Roots;
use s3::Buckets;

pub struct Listers {
    roots: Arc<Roots>,
    buckets: Arc<Buckets>,
}

impl Listers {
    /// Folders under `file_roots`, and S3 with the SDK's usual settings, read at the first need.
    pub fn for_server(file_roots: &[PathBuf]) -> anyhow::Result<Self> {
        Ok(Self { roots: Arc::new(Roots::new(file_roots)?), buckets: Arc::new(Buckets::new(None)) })
    }

    /// S3 alone.
    pub fn for_aws(sdk: &SdkConfig) -> Self {
        Self { roots: Arc::default(), buckets: Arc::new(Buckets::new(Some(sdk.clone()))) }
    }
}

#[async_trait]
impl Lister for Listers {
    async fn vet(&self, location: &Location) -> Result<(), String> {
        match location {
            Location::Local { root } => local::vet(self.roots.clone(), root.into()).await,
            Location::S3 { .. } => Ok(()),
        }
    }

    fn list(&self, location: &Location, selection: Selection) -> Listing {
        match location {
            Location::Local { root } => local::list(self.roots.clone(), root.into(), selection),
            Location::S3 { bucket, .. } => {
                s3::list(self.buckets.clone(), bucket.clone(), location.key_prefix(), selection)
            }
        }
    }
}
