//! Everything with one business or correlation key, in one list.

use serde::Serialize;
use waitpoint_validation::list::TimelineQuery;
use waitpoint_validation::{Json, Stamp};

use crate::access::Permission;
use crate::approvals::{Approval, Asking};
use crate::events::Event;
use crate::ports::Item;
use crate::runs::{Run, Running};
use crate::storage::{KeyKind, Position, Record, decode};
use crate::tracked::Shown;
use crate::waits::{Wait, Waiting};
use crate::{Caller, Engine, Kind, Page, Result};

pub struct Moment {
    pub at: Stamp,
    pub subject: Subject,
}

pub enum Subject {
    Event(Box<Event>),
    Wait(Box<Shown<Waiting>>),
    Approval(Box<Shown<Asking>>),
    Run(Box<Shown<Running>>),
}

impl Serialize for Moment {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct View {
            kind: &'static str,
            at: String,
            record: Json,
        }
        let (kind, record) = match &self.subject {
            Subject::Event(event) => (Kind::Event, Json::of(&event.view())),
            Subject::Wait(wait) => (Kind::Wait, Json::of(wait)),
            Subject::Approval(approval) => (Kind::Approval, Json::of(approval)),
            Subject::Run(run) => (Kind::Run, Json::of(run)),
        };
        View { kind: kind.noun(), at: self.at.to_string(), record }.serialize(serializer)
    }
}

enum Found {
    Event(Box<Event>),
    Wait(Box<Wait>),
    Approval(Box<Approval>),
    Run(Box<Run>),
}

impl Engine {
    pub async fn timeline(&self, caller: &Caller, query: &TimelineQuery) -> Result<Page<Moment>> {
        caller.require(Permission::Operate)?;
        let mut logs = Vec::new();
        for kind in [KeyKind::Business, KeyKind::Correlation] {
            logs.extend(self.logs_of_key(kind, &query.key).await?);
        }
        let select = |position: &Position, item: &Item| {
            let found = match position.id().and_then(|id| id.kind()) {
                Some(Kind::Event) => Found::Event(decode(item)?),
                Some(Kind::Wait) => Found::Wait(decode(item)?),
                Some(Kind::Approval) => Found::Approval(decode(item)?),
                _ => Found::Run(decode(item)?),
            };
            let visible = match &found {
                Found::Event(event) => {
                    event.position() == *position
                        && caller.may(Permission::UseCode(&event.request.event_code))
                }
                Found::Wait(wait) => {
                    wait.is_listed_at(position) && caller.may(Permission::ReadWait(wait))
                }
                Found::Approval(approval) => caller.may(Permission::ReadApproval(approval)),
                Found::Run(run) => caller.may(Permission::UseTask(&run.body.name)),
            };
            let elsewhere = if let Found::Wait(wait) = &found { wait.bytes_elsewhere() } else { 0 };
            Ok(visible.then_some((elsewhere, (position.stamp(), found))))
        };
        let source = self.with_key(&query.key, logs).await?;
        let page = self.page_of_items(&source, &query.paging, select).await?;
        page.then(|(at, found)| async move {
            let subject = match found {
                Found::Event(event) => Subject::Event(event),
                Found::Wait(wait) => Subject::Wait(self.show(*wait).await?.into()),
                Found::Approval(approval) => Subject::Approval(self.show(*approval).await?.into()),
                Found::Run(run) => Subject::Run(self.show_run(caller, *run).await?.into()),
            };
            Ok(Moment { at, subject })
        })
        .await
    }
}
