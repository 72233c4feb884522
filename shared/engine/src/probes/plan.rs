//! What a probe makes of one file.

use std::time::Duration;

use serde_json::json;
use waitpoint_validation::event::NewEvent;
use waitpoint_validation::probe::{Announcement, Location, Scan};
use waitpoint_validation::{Invalid, Json, Stamp};

use super::chunk::Memory;
use super::ledger::Ledger;
use crate::id::digest;
use crate::ports::Version;
use crate::{Engine, Result};

pub(super) struct Plan {
    pub scan: Scan,
    pub location: Location,
    announcement: Announcement,
}

#[derive(Debug)]
pub(super) enum Verdict {
    Folder,
    TooDeep,
    NotMatched,
    NoRegexMatch,
    Seen,
    /// It will be stable at this time, if it is left alone.
    Unstable(Stamp),
    /// Something is wrong with it, for a reason that reads on from its path.
    Skipped(String),
    New(Box<Fresh>),
}

/// An event that the ledger does not know.
#[derive(Debug)]
pub(super) struct Fresh {
    pub event: NewEvent,
    pub version: String,
    pub key: String,
}

impl Engine {
    pub(super) async fn plan_probe(&self, config: &Json, data: &Json) -> Result<Plan> {
        let (config, data) = (config.to_value(), data.to_value());
        let scan = Scan::of(&config, &data)?;
        let announcement = Announcement::of(&config, &data, &scan)?;
        Ok(Plan { location: self.location_of(&scan.resource).await?, scan, announcement })
    }

    /// Judges a file from the listing that `ledger` was made for, which has just moved to its path.
    pub(super) async fn judge_listed(
        &self,
        plan: &mut Plan,
        ledger: &mut Ledger<'_>,
        path: &str,
        file: &Version,
        listed_at: Stamp,
    ) -> Result<Verdict> {
        let (began, memory) = (ledger.began, ledger.visit(path));
        match plan.judge(path, file, memory, listed_at) {
            // The ledger drops a version for a later one, and the earlier one's event may have expired.
            Verdict::New(fresh)
                if memory.is_some_and(|it| it.may_outdate(&fresh.version, began)) =>
            {
                Ok(match self.look_up(plan, path).await? {
                    Some(current) => plan.judge(path, &current, memory, listed_at),
                    None => Verdict::Skipped("was deleted during the scan".to_owned()),
                })
            }
            verdict => Ok(verdict),
        }
    }
}

/// Why a scan does not take the file at `path`, which lies in its folder, whatever its version.
pub(super) fn exclusion(scan: &Scan, path: &str) -> Option<Verdict> {
    let below = &path[scan.folder.len()..];
    if below.bytes().filter(|byte| *byte == b'/').count() > scan.depth() {
        Some(Verdict::TooDeep)
    } else if !scan.pattern.matches(below) {
        Some(Verdict::NotMatched)
    } else if scan.path_regex.as_ref().is_some_and(|regex| !regex.is_match(path)) {
        Some(Verdict::NoRegexMatch)
    } else {
        None
    }
}

impl Plan {
    /// `listed_at` must be no later than the look at the file, or a slow scan would age it.
    fn judge(
        &mut self,
        path: &str,
        file: &Version,
        memory: Option<&Memory>,
        listed_at: Stamp,
    ) -> Verdict {
        exclusion(&self.scan, path).unwrap_or_else(|| {
            self.judge_version(path, file, memory, listed_at).unwrap_or_else(|invalid| {
                Verdict::Skipped(format!("gives no event: its {invalid}"))
            })
        })
    }

    fn judge_version(
        &mut self,
        path: &str,
        file: &Version,
        memory: Option<&Memory>,
        listed_at: Stamp,
    ) -> Result<Verdict, Invalid> {
        let (resource, etag) = (&*self.scan.resource, file.etag.as_deref().unwrap_or_default());
        let [code, business, correlation] = self.announcement.subject(path)?;
        let key = digest(&[resource, path, &numbers(file), etag, code, business, correlation]);
        if memory.is_some_and(|memory| memory.has(&key)) {
            return Ok(Verdict::Seen);
        }
        // With no age asked for, a file server whose clock runs ahead must not delay anything.
        let age = Duration::from_secs(self.scan.min_stable_age_seconds);
        if !age.is_zero() && listed_at < file.changed + age {
            return Ok(Verdict::Unstable(file.changed + age));
        }
        let mut payload = json!({
            "fileResourceId": resource,
            "path": path,
            "name": path.rsplit('/').next(),
            "size": file.size,
            "modifiedAt": file.modified.to_string(),
        });
        if file.etag.is_some() {
            payload["etag"] = etag.into();
        }
        let mut event = self.announcement.event(path)?;
        event.payload = Some(Json::of(&payload));
        event.occurred_at = Some(file.modified.into());
        event.idempotency_key = Some(key.clone());
        Ok(Verdict::New(Box::new(Fresh { event, version: fingerprint(file), key })))
    }
}

fn fingerprint(file: &Version) -> String {
    digest(&[&numbers(file), file.etag.as_deref().unwrap_or_default()])
}

fn numbers(file: &Version) -> String {
    format!("{} {}", file.size, file.modified.0)
}
