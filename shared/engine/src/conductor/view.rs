//! A workflow and its tasks in Conductor's shapes, for callers and for expressions. Pure.

use std::sync::Arc;

use serde_json::{Value, json};
use waitpoint_validation::Choice;
use waitpoint_validation::Stamp;
use waitpoint_validation::conductor::{Options, TaskStatus, TaskType};
use waitpoint_validation::task::RunStatus;
use waitpoint_validation::template::Renderer;

use super::course::{Course, Task};
use super::replies::Reply;
use super::task_id;
use crate::Result;
use crate::runs::{Plan, Run, StepStatus};

/// A run, with all that is needed to show it.
pub struct Workflow {
    pub(super) run: Run,
    pub(super) plan: Arc<Plan>,
    pub(super) replies: Vec<Option<Reply>>,
}

fn millis(stamp: Option<Stamp>) -> u64 {
    stamp.map_or(0, |stamp| stamp.0 / 1000)
}

pub(super) fn status_word(run: &Run) -> &'static str {
    match run.status {
        RunStatus::Succeeded => "COMPLETED",
        RunStatus::Cancelled => "TERMINATED",
        same => same.word(),
    }
}

impl Task<'_> {
    fn status_word(&self, run: &Run) -> &'static str {
        let terminal = TaskStatus::FailedWithTerminalError;
        match run.body.steps[self.number].status {
            StepStatus::Pending | StepStatus::Waiting => "IN_PROGRESS",
            StepStatus::Succeeded | StepStatus::Skipped => "COMPLETED",
            StepStatus::TimedOut | StepStatus::Cancelled => "CANCELED",
            StepStatus::Failed if self.definition.optional => "COMPLETED_WITH_ERRORS",
            StepStatus::Failed => match (&self.work, &self.reply) {
                (Err(_), _) if self.definition.kind == TaskType::Wait => terminal.word(),
                (Ok(_), Some(reply)) if reply.update.status == terminal => terminal.word(),
                _ => "FAILED",
            },
        }
    }

    /// Expressions and the API give the same fields, but for the names of these two.
    fn fields(&self, run: &Run, input: &str, output: &str) -> Value {
        let step = &run.body.steps[self.number];
        let mut fields = json!({
            "taskId": self.id,
            "taskType": self.definition.kind,
            "taskDefName": self.definition.name,
            "referenceTaskName": self.definition.reference,
            "status": self.status_word(run),
            "reasonForIncompletion": step.error,
            "workflowInstanceId": run.id,
            "workflowType": run.body.name,
            "correlationId": run.body.keys.first(),
            "seq": self.number + 1,
            "scheduledTime": millis(Some(self.began)),
            "startTime": millis(Some(self.began)),
            "endTime": millis(step.ended_at),
            "retryCount": 0,
            "pollCount": 0,
            "iteration": 0,
            "callbackAfterSeconds": 0,
        });
        (fields[input], fields[output]) = (self.input.clone(), self.output.clone());
        fields
    }

    pub(super) fn scope(&self, run: &Run) -> Value {
        self.fields(run, "input", "output")
    }

    fn view(&self, run: &Run) -> Value {
        self.fields(run, "inputData", "outputData")
    }
}

impl Course<'_> {
    /// `outputParameters` filled in, or the last task's output if there are none.
    pub(super) fn output(&self) -> Value {
        let template = &self.workflow.output_parameters;
        if self.run.is_open() {
            return json!({});
        }
        if template.as_object().is_some_and(|fields| fields.is_empty()) {
            return self.current.output.clone();
        }
        let mut scope = self.scope.clone();
        scope[&*self.current.definition.reference] = self.current.scope(self.run);
        scope["workflow"]["status"] = status_word(self.run).into();
        scope["workflow"]["reasonForIncompletion"] = self.run.body.error.clone().into();
        let filled = Renderer::new(&scope)
            .value(template)
            .and_then(|output| waitpoint_validation::conductor::data(&output).map(|_| output));
        filled.unwrap_or_else(|reason| json!({"error": format!("outputParameters {reason}")}))
    }
}

impl Workflow {
    pub(super) fn course(&self) -> Result<Course<'_>> {
        Ok(Course::of(&self.run, self.plan.conductor()?, self.replies.clone()))
    }

    pub fn view(&self, with_tasks: bool) -> Result<Value> {
        let (run, course) = (&self.run, self.course()?);
        let failed = run.body.steps.iter().filter(|step| step.status == StepStatus::Failed);
        let context = run.body.conductor.as_ref();
        let mut view = json!({
            "workflowId": run.id,
            "workflowName": run.body.name,
            "workflowVersion": run.body.version,
            "status": status_word(run),
            "correlationId": run.body.keys.first(),
            "reasonForIncompletion": run.body.error,
            "failedReferenceTaskNames": failed.map(|step| &step.name).collect::<Vec<_>>(),
            "event": context.and_then(|context| context.event.as_ref()),
            "createdBy": run.created_by,
            "createTime": millis(Some(run.created_at)),
            "startTime": millis(Some(run.created_at)),
            "endTime": millis(run.resolved_at),
        });
        view["taskToDomain"] = context.map(|context| context.task_to_domain.to_value()).into();
        view["input"] = course.scope["workflow"]["input"].clone();
        view["output"] = course.output();
        view["variables"] = course.workflow.variables.clone();
        view["tasks"] = course.tasks().filter(|_| with_tasks).map(|task| task.view(run)).collect();
        view["workflowDefinition"] = course.workflow.view();
        Ok(view)
    }

    pub(super) fn status(&self, options: &Options, revealed: bool) -> Result<Value> {
        let run = &self.run;
        let mut view = json!({"workflowId": run.id, "correlationId": run.body.keys.first(), "status": status_word(run)});
        if revealed && options.include_output {
            view["output"] = self.course()?.output();
        }
        if revealed && options.include_variables {
            view["variables"] = self.plan.conductor()?.variables.clone();
        }
        Ok(view)
    }

    /// `None` if the task has not begun.
    pub(super) fn task(&self, id: &str) -> Result<Option<Value>> {
        let (course, number) = (self.course()?, task_id::number_in(&self.run, id));
        Ok(course.tasks().find(|task| Some(task.number) == number).map(|task| task.view(&self.run)))
    }
}
