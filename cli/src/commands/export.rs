//! `waitpoint export`.

use anyhow::Result;
use waitpoint_validation::Json;

use super::Session;
use crate::client::{Limit, Request};
use crate::definitions::{Kind, exported, to_yaml};
use crate::exit::Exit;
use crate::output;

const HELP: &str = "\
Examples:
  waitpoint export > definitions.yaml
  waitpoint export workflows
  waitpoint export task scan-inbox --json

Prints YAML, in a pipe too, unless you pass --json. Each secret appears as a <kept:…> marker,
which `waitpoint apply` takes as \"keep what is stored\".";

#[derive(clap::Args)]
#[command(after_help = HELP)]
pub struct Options {
    /// account, file-resource, event-source, task, timeout-handler, workflow or hook [default: all]
    kind: Option<Kind>,
    /// Only these of that kind
    #[arg(value_name = "NAME")]
    names: Vec<String>,
}

impl Options {
    pub async fn run(self, session: &Session) -> Result<Exit> {
        let mut documents = Vec::new();
        for kind in self.kind.map_or(Kind::ALL.to_vec(), |kind| vec![kind]) {
            let mut stored = Vec::new();
            for name in &self.names {
                stored.push(session.client.send(&Request::get(&[kind.collection(), name])).await?);
            }
            if self.names.is_empty() {
                stored = session
                    .client
                    .list(&Request::get(&[kind.collection()]), Limit::NONE)
                    .await?
                    .items;
            }
            // By name, so that two exports can be compared.
            stored.sort_by(|a, b| a.text(kind.name_field()).cmp(b.text(kind.name_field())));
            documents.extend(stored.into_iter().map(|record| exported(kind, record.value)));
        }
        if session.json_was_asked_for {
            output::line(&output::pretty(&Json::of(&documents)))?;
        } else if documents.is_empty() {
            output::note("there are no definitions to export");
        } else {
            output::line(
                documents.iter().map(to_yaml).collect::<Vec<_>>().join("---\n").trim_end(),
            )?;
        }
        Ok(Exit::Success)
    }
}
