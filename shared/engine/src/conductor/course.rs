//! The course that a workflow has taken: each task that has begun, with its input and output. Pure.
//!
//! Only the workflow's input and the replies are stored. The rest follows from them, so a run's
//! item stays small however much its tasks pass along.

use serde_json::{Map, Value, json};
use waitpoint_validation::action::{Provider, Sink};
use waitpoint_validation::conductor::{self, TASK_ID, TaskDef, TaskType, WorkflowDef, end_of_wait};
use waitpoint_validation::template::{Renderer, has_expression};
use waitpoint_validation::{Json, Stamp};

use super::replies::Reply;
use super::task_id;
use crate::Id;
use crate::runs::Run;

const EVENT_PRODUCED: &str = "event_produced";

pub(super) struct Course<'a> {
    pub run: &'a Run,
    pub workflow: &'a WorkflowDef,
    /// The tasks before the current one.
    pub earlier: Vec<Task<'a>>,
    pub current: Task<'a>,
    /// What the current task's expressions could read.
    pub scope: Value,
}

pub(super) struct Task<'a> {
    pub definition: &'a TaskDef,
    pub number: usize,
    pub id: Id,
    pub began: Stamp,
    pub input: Value,
    pub output: Value,
    /// What it has to do, or why it cannot.
    pub work: Result<Work, String>,
    pub reply: Option<Reply>,
}

pub(super) enum Work {
    Send(Sink, Json),
    /// For a reply, or else until this time.
    Wait(Option<Stamp>),
}

impl<'a> Course<'a> {
    /// `replies` has an entry for each task that has begun.
    pub fn of(run: &'a Run, workflow: &'a WorkflowDef, replies: Vec<Option<Reply>>) -> Self {
        let (mut scope, mut earlier) = (opening_scope(run, workflow), Vec::new());
        let mut replies = replies.into_iter();
        loop {
            let mut task =
                Task::begin(run, &workflow.tasks[earlier.len()], earlier.len(), &mut scope);
            task.take(replies.next().flatten());
            if task.number == run.body.current {
                return Self { run, workflow, earlier, current: task, scope };
            }
            scope[&*task.definition.reference] = task.scope(run);
            earlier.push(task);
        }
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task<'a>> {
        self.earlier.iter().chain([&self.current])
    }
}

/// What expressions can read before any task has run.
pub(super) fn opening_scope(run: &Run, workflow: &WorkflowDef) -> Value {
    let mut root = json!({
        "workflowId": run.id,
        "workflowType": run.body.name,
        "version": run.body.version,
        "correlationId": run.body.keys.first(),
        "status": "RUNNING",
        "schemaVersion": 2,
        "output": {},
    });
    root["input"] = run.body.request.input.as_ref().map_or(Value::Null, Json::to_value);
    root["variables"] = workflow.variables.clone();
    Value::from_iter([("workflow", root)])
}

/// An EVENT task's sink, filled in.
pub(super) fn written_sink(task: &TaskDef, scope: &Value) -> Value {
    Renderer::new(scope).value(&task.sink.as_str().into()).unwrap_or_default()
}

/// The event's full name, and the sink that it stands for.
pub(super) fn expand(
    written: &Value,
    workflow: &str,
    task: &TaskDef,
) -> Result<(String, Sink), String> {
    let text = written.as_str().ok_or_else(|| format!("the sink {} gave no text", task.sink))?;
    let refused = |rule: String| format!("the sink {text:.80} {rule}");
    let mut name = match text.trim() {
        "conductor" => format!("conductor:{workflow}:{}", task.reference),
        other => other.to_owned(),
    };
    let mut sink: Sink = name.parse().map_err(refused)?;
    if sink.provider == Provider::Conductor
        && !sink.destination.starts_with(&format!("{workflow}:"))
    {
        name = format!("conductor:{workflow}:{}", sink.destination);
        sink = name.parse().map_err(refused)?;
    }
    if has_expression(&name)
        || name != name.trim()
        || name.len() > waitpoint_validation::limits::URL_CHARS
    {
        return Err(refused(
            "is too long, ends in a space or still holds an expression".to_owned(),
        ));
    }
    Ok((name, sink))
}

impl<'a> Task<'a> {
    fn begin(run: &Run, definition: &'a TaskDef, number: usize, scope: &mut Value) -> Self {
        let before = number.checked_sub(1).and_then(|before| run.body.steps[before].ended_at);
        let began = before.unwrap_or(run.created_at);
        // The id depends on the sink, which therefore cannot read it.
        scope[TASK_ID] = Value::Null;
        let written = (definition.kind == TaskType::Event).then(|| written_sink(definition, scope));
        let sink = written.as_ref().map(|written| expand(written, &run.body.name, definition));
        let id = task_id::of(run, number, sink.iter().flatten().next().map(|(_, sink)| sink));
        scope[TASK_ID] = id.to_string().into();

        let (input, output, work) = (json!({}), json!({}), Ok(Work::Wait(None)));
        let mut task = Self { definition, number, id, began, input, output, work, reply: None };
        let filled = Renderer::new(scope).value(&definition.input_parameters);
        task.work = match filled.and_then(|input| conductor::data(&input).map(|_| input)) {
            Err(reason) => Err(format!("inputParameters {reason}")),
            Ok(input) => {
                task.input = input;
                match written.zip(sink) {
                    Some((written, sink)) => task.compose(run, written, sink),
                    None if definition.kind == TaskType::Human => Ok(Work::Wait(None)),
                    None => end_of_wait(&task.input, began).map(Work::Wait),
                }
            }
        };
        task
    }

    /// Fills in an EVENT task's input and output, and gives its message.
    fn compose(
        &mut self,
        run: &Run,
        written: Value,
        sink: Result<(String, Sink), String>,
    ) -> Result<Work, String> {
        // What is not text has already failed the task, and may be of any size.
        self.input["sink"] = if written.is_string() { written } else { Value::Null };
        self.input["asyncComplete"] = self.definition.async_complete.into();
        let mut fields: Map<_, _> = self.input.as_object().cloned().unwrap_or_default();
        fields.shift_remove(EVENT_PRODUCED);
        self.output = fields.into();
        self.output["workflowInstanceId"] = run.id.to_string().into();
        self.output["workflowType"] = run.body.name.to_string().into();
        self.output["workflowVersion"] = run.body.version.into();
        self.output["correlationId"] = run.body.keys.first().cloned().into();
        self.output["taskToDomain"] =
            run.body.conductor.as_ref().map(|context| context.task_to_domain.to_value()).into();
        let (name, sink) = sink?;
        let message = Json::of(&self.output);
        self.output[EVENT_PRODUCED] = name.into();
        Ok(Work::Send(sink, message))
    }

    fn take(&mut self, reply: Option<Reply>) {
        if let Some(reply) = &reply {
            self.output = reply.applied_to(self.output.take());
        }
        self.reply = reply;
    }
}
