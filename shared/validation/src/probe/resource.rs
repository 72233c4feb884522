//! File resources, and folders inside them.

use std::ops::Deref;

use serde::Serialize;

use crate::fields::stored_as_sent;
use crate::limits::FILE_PATH_CHARS;
use crate::{Field, Fields, Request, choice};

choice! {
    pub enum Kind {
        S3 = "S3",
        Local = "LOCAL",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "UPPERCASE")]
pub enum Location {
    S3 {
        bucket: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        prefix: Option<String>,
    },
    Local {
        root: String,
    },
}

impl Location {
    /// What every key of an S3 resource begins with. A prefix is a folder: `in` does not take `in2/a`.
    pub fn key_prefix(&self) -> String {
        let Self::S3 { prefix, .. } = self else { return String::new() };
        match prefix.as_deref().unwrap_or_default().trim_matches('/') {
            "" => String::new(),
            folder => format!("{folder}/"),
        }
    }
}

#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct FileResource {
    #[serde(flatten)]
    pub location: Location,
    pub enabled: bool,
}

stored_as_sent!(FileResource);

impl Request for FileResource {
    fn read(fields: &mut Fields) -> Self {
        let location = match fields.get("kind").required().choice() {
            Some(Kind::S3) => {
                let bucket = fields.get("bucket").required();
                let name = bucket.key().and_then(|name| bucket.accept(check_bucket(name)));
                Location::S3 {
                    bucket: name.unwrap_or_default(),
                    prefix: path(&fields.get("prefix")),
                }
            }
            Some(Kind::Local) => {
                let field = fields.get("root").required();
                let root = path(&field).unwrap_or_default();
                field.refuse_if(!root.starts_with('/'), "must be an absolute path");
                Location::Local { root }
            }
            None => {
                fields.ignore(&["bucket", "prefix", "root"]);
                Location::Local { root: String::new() }
            }
        };
        Self { location, enabled: fields.get("enabled").flag().unwrap_or(true) }
    }
}

fn check_bucket(name: String) -> Result<String, String> {
    let plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    if name.ends_with("--x-s3") || name.ends_with("--xa-s3") {
        Err("names a directory bucket, whose keys cannot be listed in order".to_owned())
    } else if plain && name.len() >= 3 && name.starts_with(char::is_alphanumeric) {
        Ok(name)
    } else {
        Err("must be a bucket's name alone, such as my-uploads; a folder goes in prefix".to_owned())
    }
}

fn path(field: &Field) -> Option<String> {
    let path = field.text(FILE_PATH_CHARS)?;
    if path.split('/').any(|part| part == "..") {
        field.refuse("may not hold `..`")
    } else if path.contains('\0') {
        field.refuse("may not hold a NUL character")
    } else {
        Some(path)
    }
}

/// A folder's path from its resource's root. It begins and ends with `/`, and holds no `..`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Folder(String);

impl Folder {
    /// A blank field is the root.
    pub fn read(field: &Field) -> Self {
        let path = path(field).unwrap_or_default();
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        Self(parts.fold("/".to_owned(), |folder, part| folder + part + "/"))
    }
}

impl Deref for Folder {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
