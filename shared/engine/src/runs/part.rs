//! Steps' outputs. A large one is stored apart, so that a run never grows toward an item's limit.

use serde::{Deserialize, Serialize};
use waitpoint_validation::{Json, Stamp};

use super::{Revealed, Run};
use crate::storage::{Filing, Record, Wake, identified};
use crate::{Engine, Error, Id, Kind, Result};

/// With 50 steps this much each, a run still fits in one item.
const INLINE_BYTES: usize = 1500;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) enum Output {
    Inline(Json),
    Apart(Id),
}

impl Output {
    pub fn is_apart(&self) -> bool {
        matches!(self, Self::Apart(_))
    }
}

#[derive(Serialize, Deserialize)]
struct Part {
    id: Id,
    json: Json,
    /// `None` while its run is open, which may be for years.
    kept_from: Option<Stamp>,
}

impl Record for Part {
    identified!(Kind::Part);

    fn filing(&self) -> Filing {
        Filing { kept_from: self.kept_from, ..Filing::default() }
    }
}

impl Engine {
    /// Makes an output ready to be put in the run. A part is written first, like any pointer.
    pub(crate) async fn keep_output(&self, run: &Run, json: Json) -> Result<Output> {
        if json.text().len() <= INLINE_BYTES {
            return Ok(Output::Inline(json));
        }
        let id = Id::derived(Kind::Part, &[run.position().as_str(), json.text()]);
        let part = Part { id, json, kept_from: None };
        // It may be there already, released after an earlier try.
        self.put_all(vec![self.item(&part, Wake::No)]).await?;
        Ok(Output::Apart(part.id))
    }

    pub(crate) async fn output(&self, output: Option<&Output>) -> Result<Option<Json>> {
        match output {
            None => Ok(None),
            Some(Output::Inline(json)) => Ok(Some(json.clone())),
            Some(Output::Apart(id)) => {
                let part = self
                    .load::<Part>(id)
                    .await?
                    .ok_or_else(|| Error::NotFound("the run's output has expired".to_owned()))?;
                Ok(Some(part.record.json))
            }
        }
    }

    /// Fills in what only an ADMIN may see. A run's output is that of its last step that gave one.
    pub(crate) async fn reveal(&self, run: &mut Run) -> Result<()> {
        let last = run
            .body
            .steps
            .iter()
            .rev()
            .find_map(|step| step.output.as_ref())
            .filter(|_| !run.is_open());
        let output = match run.body.conductor {
            Some(_) if !run.is_open() => Some(self.conductor_output(run).await?),
            _ => self.output(last).await?,
        };
        run.body.revealed = Some(Revealed { output });
        Ok(())
    }

    /// Lets a closed run's parts expire, a little after the run itself.
    pub(super) async fn release_outputs(&self, run: &Run) -> Result<()> {
        for step in &run.body.steps {
            for kept in step.kept() {
                self.release_output(Some(kept)).await?;
            }
        }
        Ok(())
    }

    pub(crate) async fn release_output(&self, output: Option<&Output>) -> Result<()> {
        if let Some(Output::Apart(id)) = output
            && let Some(mut part) = self.load::<Part>(id).await?
        {
            part.kept_from = Some(self.now());
            self.replace(&mut part, Wake::No).await?;
        }
        Ok(())
    }
}
