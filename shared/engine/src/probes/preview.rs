//! Dry runs: the same walk and the same verdicts as a probe, with nothing published or remembered.

use std::time::Duration;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use waitpoint_validation::Json;
use waitpoint_validation::probe::DryRun;
use waitpoint_validation::schedule::Schedule;
use waitpoint_validation::task::{Task, TaskAction};

use super::ledger::Ledger;
use super::plan::Verdict;
use super::slice::{Counts, Limit};
use super::walk::{Place, Walk, shown};
use crate::{Caller, Engine, Error, Result};

/// Each page lists a local folder anew, so pages are as large as Lambda's 6 MB safely allows.
const BYTES_PER_PAGE: usize = 2 * 1024 * 1024;
const TIME_PER_PAGE: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Preview {
    items: Vec<Json>,
    next_cursor: Option<String>,
    /// These three are what a probe would report, had the folder no more than the pages so far.
    scanned_entries: u64,
    created_events: u64,
    stopped_by: Option<Limit>,
    max_scanned_entries: u64,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Previewed<'a> {
    path: &'a str,
    outcome: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    event: Option<Json>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cursor {
    place: Place,
    counts: Counts,
    stopped_by: Option<Limit>,
}

impl Cursor {
    fn parse(text: &str) -> Result<Self> {
        let bytes = BASE64_URL_SAFE_NO_PAD.decode(text).unwrap_or_default();
        serde_json::from_slice(&bytes)
            .map_err(|_| Error::invalid("cursor", "must be the nextCursor of an earlier answer"))
    }
}

/// A folder that is entered needs no line of its own.
fn describe<'a>(path: &'a str, verdict: &Verdict, limit: Option<Limit>) -> Option<Previewed<'a>> {
    let (outcome, reason) = match (verdict, limit) {
        (Verdict::Folder, _) => return None,
        (Verdict::New(fresh), None) => {
            let event = Some(Json::of(&fresh.event));
            return Some(Previewed { path, outcome: "EVENT", reason: None, event });
        }
        (Verdict::New(_), Some(limit)) => ("LATER", format!("is left to a later probe by {limit}")),
        (Verdict::Seen, _) => ("SEEN", "has given its event already".to_owned()),
        (Verdict::Unstable(at), _) => {
            ("UNSTABLE", format!("is younger than minStableAgeSeconds until {at}"))
        }
        (Verdict::NotMatched, _) => ("NOT_MATCHED", "does not match filePattern".to_owned()),
        (Verdict::NoRegexMatch, _) => ("NOT_MATCHED", "does not match pathRegex".to_owned()),
        (Verdict::TooDeep, _) => {
            ("TOO_DEEP", "is deeper than recursive and maxDepth allow".to_owned())
        }
        (Verdict::Skipped(reason), _) => ("SKIPPED", reason.clone()),
    };
    Some(Previewed { path, outcome, reason: Some(reason), event: None })
}

impl Engine {
    /// The `config` that a dry run tries, and what its expressions read.
    async fn probe_of_task(
        &self,
        caller: &Caller,
        name: &str,
        request: &DryRun,
    ) -> Result<(Json, Json)> {
        let definition = self.definition::<Task>(caller, name).await?;
        let latest = definition.state.latest;
        if request.version.is_some_and(|version| version > latest) {
            return Err(Error::invalid("version", format!("is past the task's latest, {latest}")));
        }
        let task = self.task_as_of(&definition, request.version.unwrap_or(latest)).await?.spec;
        if task.config.action != TaskAction::ProbeFile {
            return Err(Error::Conflict(format!("the task {name} is not a PROBE_FILE task")));
        }
        let input = request.input.as_ref().map_or(Value::Null, Json::to_value);
        let schedule = json!({"date": Schedule::date(task.schedule.as_ref(), self.now())});
        let data = Value::from_iter([("input", input), ("schedule", schedule)]);
        Ok((Json::of(task.config.template()), Json::of(&data)))
    }

    /// One page of what the task's next probe would make of each file.
    pub async fn dry_run(&self, caller: &Caller, task: &str, request: &DryRun) -> Result<Preview> {
        let (config, data) = self.probe_of_task(caller, task, request).await?;
        let plan = self.plan_probe(&config, &data).await?;
        let (scan, began) = (plan.scan.clone(), self.now());
        let Cursor { place, mut counts, mut stopped_by } = match &request.cursor {
            Some(text) => Cursor::parse(text)?,
            None => Cursor { place: self.next_place(task, &scan).await?, ..Cursor::default() },
        };
        let ledger = Ledger::new(self, &scan.resource).read_only();
        let mut walk = Walk::new(self, plan, ledger, place);
        let (mut items, mut bytes, mut next_cursor) = (Vec::new(), 0, None);
        while let Some((path, verdict)) = walk.next().await? {
            stopped_by = stopped_by.or_else(|| counts.limit_at(&scan, &verdict));
            let item = describe(shown(&path), &verdict, stopped_by).map(|item| Json::of(&item));
            if !walk.pass(path) {
                continue;
            }
            bytes += item.as_ref().map_or(0, |item| item.text().len());
            items.extend(item);
            if stopped_by.is_none() {
                counts.scanned += 1;
                counts.created += u64::from(matches!(verdict, Verdict::New(_)));
            }
            if bytes > BYTES_PER_PAGE
                || walk.ends_a_page() && self.now().since(began) > TIME_PER_PAGE
            {
                let cursor = Json::of(&Cursor { place: walk.place, counts, stopped_by });
                next_cursor = Some(BASE64_URL_SAFE_NO_PAD.encode(cursor.text()));
                break;
            }
        }
        let Counts { scanned: scanned_entries, created: created_events } = counts;
        let max_scanned_entries = scan.max_scanned_entries;
        Ok(Preview {
            items,
            next_cursor,
            scanned_entries,
            created_events,
            stopped_by,
            max_scanned_entries,
        })
    }
}
