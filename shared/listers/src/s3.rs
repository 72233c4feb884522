//! S3, and the stores that speak its protocol, by ListObjectsV2.

use std::sync::Arc;
use std::time::Duration;

use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_s3::operation::list_objects_v2::{ListObjectsV2Error, ListObjectsV2Output};
use aws_sdk_s3::types::{EncodingType, Object};
use aws_sdk_s3::{Client, config};
use aws_types::service_config::ServiceConfigKey;
use futures::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use tokio::sync::OnceCell;
use waitpoint_engine::ports::{Entry, Found, Listing, Selection, Version};
use waitpoint_validation::Stamp;

const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(10);
const PAGE_TIMEOUT: Duration = Duration::from_secs(25);
/// How Hadoop and EMR mark a folder.
const HADOOP_MARKER: &str = "_$folder$";

pub(crate) struct Buckets {
    given: Option<SdkConfig>,
    client: OnceCell<Client>,
}

impl Buckets {
    pub fn new(given: Option<SdkConfig>) -> Self {
        Self { given, client: OnceCell::new() }
    }

    async fn client(&self) -> &Client {
        let connect = || async {
            let sdk = match &self.given {
                Some(sdk) => sdk.clone(),
                None => aws_config::load_defaults(BehaviorVersion::v2026_12_14()).await,
            };
            let timeouts = TimeoutConfig::builder()
                .operation_attempt_timeout(ATTEMPT_TIMEOUT)
                .operation_timeout(PAGE_TIMEOUT);
            // Any region will do to begin with, since S3 names a bucket's own.
            let config = config::Builder::from(&sdk)
                .region(sdk.region().cloned().unwrap_or(Region::from_static("us-east-1")))
                .force_path_style(has_own_endpoint(&sdk))
                .timeout_config(timeouts.build());
            Client::from_conf(config.build())
        };
        self.client.get_or_init(connect).await
    }
}

/// Other people's stores seldom have a DNS name for each bucket.
fn has_own_endpoint(sdk: &SdkConfig) -> bool {
    let key = ServiceConfigKey::builder().service_id("S3").env("AWS_ENDPOINT_URL");
    let key = key.profile("endpoint_url").build().expect("the key has its three parts");
    sdk.endpoint_url().is_some()
        || sdk.service_config().and_then(|all| all.load_config(key)).is_some()
}

struct Pager {
    buckets: Arc<Buckets>,
    bucket: String,
    key_prefix: String,
    selection: Selection,
    /// The bucket's region, if S3 has said that it is not the configured one.
    region: Option<Region>,
    token: Option<String>,
    last: String,
}

pub(crate) fn list(
    buckets: Arc<Buckets>,
    bucket: String,
    key_prefix: String,
    selection: Selection,
) -> Listing {
    let last = String::new();
    let pager = Pager { buckets, bucket, key_prefix, selection, region: None, token: None, last };
    stream::try_unfold(Some(pager), |pager| async {
        let Some(mut pager) = pager else { return Ok(None) };
        let page = pager.next_page().await?;
        Ok(Some((page, pager.token.is_some().then_some(pager))))
    })
    .boxed()
}

impl Pager {
    fn key_of(&self, path: &str) -> String {
        format!("{}{}", self.key_prefix, path.strip_prefix('/').unwrap_or(path))
    }

    async fn next_page(&mut self) -> Result<Vec<Entry>, String> {
        let mut answer = self.ask().await;
        let response = answer.as_ref().err().and_then(|error| error.raw_response());
        let named = response.and_then(|response| response.headers().get("x-amz-bucket-region"));
        if let Some(region) = named.filter(|_| self.region.is_none()) {
            self.region = Some(Region::new(region.to_owned()));
            answer = self.ask().await;
        }
        let answer = answer.map_err(|error| describe(&self.bucket, &error))?;
        let entries = self.entries(&answer);
        if entries.first().is_some_and(|first| first.path < self.last) {
            return Err(format!("the bucket {} lists its keys out of order", self.bucket));
        }
        if let Some(last) = entries.last() {
            self.last.clone_from(&last.path);
        }
        self.token = answer.next_continuation_token.filter(|token| !token.is_empty());
        // A store that knows only the first version of the call answers so.
        if answer.is_truncated == Some(true) && self.token.is_none() {
            return Err(format!("the bucket {} has more keys but gives no way on", self.bucket));
        }
        Ok(entries)
    }

    async fn ask(&self) -> Result<ListObjectsV2Output, Box<SdkError<ListObjectsV2Error>>> {
        let Selection { folder, name_prefix, depth, after } = &self.selection;
        let request = (self.buckets.client().await.list_objects_v2())
            .bucket(&self.bucket)
            .prefix(self.key_of(folder) + name_prefix)
            .set_delimiter((*depth == 0).then(|| "/".to_owned()))
            .set_start_after((after > folder && self.token.is_none()).then(|| self.key_of(after)))
            .set_continuation_token(self.token.clone())
            // A key may hold characters that XML cannot, and one such key would spoil its page.
            .encoding_type(EncodingType::Url);
        let answer = match self.region.clone() {
            Some(region) => {
                request
                    .customize()
                    .config_override(config::Builder::new().region(region))
                    .send()
                    .await
            }
            None => request.send().await,
        };
        answer.map_err(Box::new)
    }

    fn entries(&self, answer: &ListObjectsV2Output) -> Vec<Entry> {
        let is_encoded = answer.encoding_type == Some(EncodingType::Url);
        let entry = |key: &str, object: Option<&Object>| {
            let key = if is_encoded { decode(key) } else { key.to_owned() };
            let path = format!("/{}", key.strip_prefix(&self.key_prefix)?);
            let file = object.filter(|_| !path.ends_with('/')).map(version);
            let Selection { folder, after, .. } = &self.selection;
            let is_marker =
                path.ends_with(HADOOP_MARKER) && file.as_ref().is_some_and(|it| it.size == 0);
            let is_wanted =
                path.starts_with(folder) && path > *folder && path > *after && !is_marker;
            is_wanted.then(|| Entry { path, found: file.map_or(Found::Folder, Found::File) })
        };
        let files = answer.contents().iter().map(|object| entry(object.key()?, Some(object)));
        let folders = answer.common_prefixes().iter().map(|folder| entry(folder.prefix()?, None));
        let mut entries: Vec<_> = files.chain(folders).flatten().collect();
        entries.sort_by(|left, right| left.path.cmp(&right.path));
        entries
    }
}

/// As in a form: a space comes as `+`, and a plus as `%2B`.
fn decode(key: &str) -> String {
    percent_decode_str(&key.replace('+', " ")).decode_utf8_lossy().into_owned()
}

/// An object appears whole, so the time that S3 gives it is all there is to know of its changes.
fn version(object: &Object) -> Version {
    let micros = object.last_modified().map_or(0, |time| time.as_nanos() / 1000);
    let modified = Stamp(micros.try_into().unwrap_or(0));
    Version {
        size: object.size().unwrap_or(0).try_into().unwrap_or(0),
        modified,
        changed: modified,
        etag: object.e_tag().map(|etag| etag.trim_matches('"').to_owned()),
    }
}

fn describe(bucket: &str, error: &SdkError<ListObjectsV2Error>) -> String {
    let cause = match (error.code(), error.raw_response()) {
        (Some("AccessDenied"), _) => {
            "AccessDenied; grant s3:ListBucket on it (on AWS, add it to ProbeBucketArns)".to_owned()
        }
        (Some(code), _) => format!("{code}: {:.300}", error.message().unwrap_or_default()),
        (None, Some(response)) => format!("an unreadable answer with status {}", response.status()),
        (None, None) => anyhow::Chain::new(error).last().unwrap_or(error).to_string(),
    };
    format!("listing the bucket {bucket} failed: {cause}")
}
