//! The file resource form.

use maud::Markup;
use waitpoint_engine::definitions::Definition;
use waitpoint_validation::probe::{FileResource, Location};

use super::Editable;
use super::fields::ENABLED;
use crate::form::{Field, Input, field};
use crate::view::parts::{code, enabled};

impl Editable for FileResource {
    const TITLE: &str = "File resources";
    const ABOUT: &str =
        "A file resource is a bucket or a local folder in which tasks may probe for files.";
    const COLUMNS: &[&str] = &["Location", "State"];
    const FIELDS: &[Field] = &[
        field("kind", "Kind", Input::Choice(&[("S3", "S3 bucket"), ("LOCAL", "Local folder")]))
            .required()
            .default("S3"),
        field("bucket", "Bucket", Input::Text).required().only_when("kind", &["S3"]),
        field("prefix", "Prefix", Input::Text)
            .help("A folder in the bucket that probes cannot leave.")
            .only_when("kind", &["S3"]),
        field("root", "Root", Input::LongText)
            .required()
            .help("An absolute path under one of the server's --file-root folders.")
            .only_when("kind", &["LOCAL"]),
        ENABLED,
    ];

    fn cells(resource: &Definition<Self>) -> Vec<Markup> {
        let place = match &resource.spec.location {
            location @ Location::S3 { bucket, .. } => {
                format!("s3://{bucket}/{}", location.key_prefix())
            }
            Location::Local { root } => root.clone(),
        };
        vec![code(&place), enabled(resource.spec.enabled)]
    }
}
