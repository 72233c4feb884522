//! A Conductor task as a run's step.

use std::time::Duration;

use waitpoint_validation::action::{DeliveryStatus, Sink, Target};
use waitpoint_validation::conductor::{MESSAGE_CODE, TaskStatus, WorkflowDef};
use waitpoint_validation::template::has_expression;
use waitpoint_validation::{Json, Stamp};

use super::course::{Course, Task, Work};
use crate::deliveries::{Author, Delivery, Letter, Message};
use crate::runs::{Ending, Links, Progress, Run, StepStatus};
use crate::{Caller, Engine, Error, Kind, Result};

/// A delivery's end wakes its run through the change feed. Should the feed lose that, the run looks
/// for itself this often.
const LOOK_AGAIN: Duration = Duration::from_secs(900);

/// How far an EVENT task's message has got.
enum Sending {
    UnderWay,
    Confirmed(Stamp),
    Failed(Stamp, String),
}

fn failure(at: Stamp, reason: &str) -> Ending {
    Ending::unsuccessful(StepStatus::Failed, at, reason)
}

impl Task<'_> {
    /// How it has ended, or else when to look again.
    fn judge(&self, sending: Option<Sending>, now: Stamp) -> Result<Ending, Option<Stamp>> {
        let success = |at: Stamp| Ok(Ending::new(StepStatus::Succeeded, at));
        let replied = self.reply.as_ref().map(|reply| (&reply.update, reply.at.max(self.began)));
        let completed_at = match (&self.work, replied) {
            (Err(reason), _) => return Ok(failure(self.began, reason)),
            (_, Some((update, at))) => match update.status {
                TaskStatus::InProgress => None,
                TaskStatus::Completed => Some(at),
                _ => {
                    let unexplained = format!("the task {} was failed", self.definition.reference);
                    return Ok(failure(at, update.reason.as_ref().unwrap_or(&unexplained)));
                }
            },
            _ => None,
        };
        match (sending, completed_at, &self.work) {
            (Some(Sending::Failed(at, reason)), ..) => Ok(failure(at, &reason)),
            // Not even a reply completes a task whose message the broker has yet to confirm.
            (Some(Sending::UnderWay), ..) => {
                let looks = now.since(self.began).as_secs() / LOOK_AGAIN.as_secs();
                Err(Some(self.began + LOOK_AGAIN * (looks as u32 + 1)))
            }
            (Some(Sending::Confirmed(sent)), Some(at), _) => success(at.max(sent)),
            (Some(Sending::Confirmed(sent)), ..) if !self.definition.async_complete => {
                success(sent)
            }
            (None, Some(at), _) => success(at),
            (None, None, Ok(Work::Wait(Some(until)))) if now >= *until => success(*until),
            (None, None, Ok(Work::Wait(until))) => Err(*until),
            _ => Err(None),
        }
    }
}

impl Engine {
    pub(crate) async fn conductor_step(
        &self,
        run: &Run,
        workflow: &WorkflowDef,
    ) -> Result<Progress> {
        // Read first, so that a timeout is judged by what had happened before it.
        let now = self.now();
        let task = Course::of(run, workflow, self.replies(run).await?).current;
        let (sending, links) = match &task.work {
            Ok(Work::Send(sink, message)) => {
                (Some(self.send_once(run, &task, sink, message).await?), Links::to(&task.id))
            }
            _ => (None, Links::default()),
        };
        let deadline = run.deadline.unwrap_or(Stamp::NEVER);
        let ending = match task.judge(sending, now) {
            Ok(ending) if ending.anchor.starts <= deadline => {
                Ending { tolerated: task.definition.optional, ..ending }
            }
            Err(due) if now <= deadline => {
                let due = [due, run.deadline].into_iter().flatten().min();
                return Ok(Progress::Pending { links, due });
            }
            _ => {
                let reason = "the workflow took longer than its timeoutSeconds";
                Ending::unsuccessful(StepStatus::TimedOut, deadline, reason)
            }
        };
        Ok(Ending { links, ..ending }.into())
    }

    async fn send_once(
        &self,
        run: &Run,
        task: &Task<'_>,
        sink: &Sink,
        message: &Json,
    ) -> Result<Sending> {
        if let Some(delivery) = self.load::<Delivery>(&task.id).await? {
            return Ok(match delivery.status {
                DeliveryStatus::Pending => Sending::UnderWay,
                DeliveryStatus::Delivered => Sending::Confirmed(delivery.moves_at),
                DeliveryStatus::Dead => {
                    let cause = delivery.last_error.as_deref().unwrap_or_default();
                    Sending::Failed(delivery.moves_at, format!("sending to {sink} failed: {cause}"))
                }
            });
        }
        // The task has waited for its reply for longer than the delivery is kept.
        if run.body.step().links.of(Kind::Delivery).is_some() {
            return Ok(Sending::Confirmed(task.began));
        }
        match self.vet_task_sink(run, task, sink).await {
            Err(refusal) if !refusal.is_transient() => {
                return Ok(Sending::Failed(task.began, refusal.to_string()));
            }
            vetted => vetted?,
        }
        let letter = Letter {
            source: run.id.clone(),
            message: Message::new(MESSAGE_CODE.to_owned(), task.began, message.clone()),
            author: Author::Definition(run.created_by.clone()),
            cause: run.lineage(),
        };
        let target = Target::Sink { sink: sink.clone() };
        let mut delivery = Delivery::new(task.id.clone(), &target, &letter, self.now());
        delivery.step = Some(task.number);
        self.start_deliveries(vec![delivery]).await?;
        Ok(Sending::UnderWay)
    }

    /// A sink that is written out is its ADMIN's choice. One that data fills in is the starter's.
    async fn vet_task_sink(&self, run: &Run, task: &Task<'_>, sink: &Sink) -> Result<()> {
        if !has_expression(&task.definition.sink) {
            return Caller::admin().vet_sink(&self.settings, sink);
        }
        let starter = &run.created_by;
        match self.act_as(starter, "workflow").await {
            Err(Error::Forbidden(_)) => Err(Error::Forbidden(format!(
                "{starter} started the workflow and is no enabled account, so its data may not choose a sink"
            ))),
            caller => caller?.vet_sink(&self.settings, sink),
        }
    }
}
