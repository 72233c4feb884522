//! A workflow definition: a sequence of EVENT, WAIT and HUMAN tasks.

use serde_json::Value;

use super::{read_data, read_document, read_name, read_template, read_version, stored_whole};
use crate::limits::{BATCH_EVENTS, NAME_CHARS, STEPS, TIMEOUT_SECONDS, URL_CHARS};
use crate::{Choice, Field, Fields, Invalid, Json, Name, Request, choice, template};

/// The expression that gives a task its own id.
pub const TASK_ID: &str = "CPEWF_TASK_ID";

choice! {
    pub enum TaskType {
        Event = "EVENT",
        Wait = "WAIT",
        Human = "HUMAN",
    }
}

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct WorkflowDef {
    pub document: Json,
    pub name: Name,
    pub version: u32,
    pub tasks: Vec<TaskDef>,
    pub input_template: Value,
    pub output_parameters: Value,
    pub variables: Value,
    /// Set only under the policy `TIME_OUT_WF`; the default policy ends nothing.
    pub timeout_seconds: Option<u64>,
}

stored_whole!(WorkflowDef);

#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct TaskDef {
    pub name: Name,
    pub reference: Name,
    pub kind: TaskType,
    pub input_parameters: Value,
    /// As written: it may hold expressions, and is only parsed once they are filled in.
    pub sink: String,
    pub async_complete: bool,
    pub optional: bool,
}

impl Request for WorkflowDef {
    fn read(fields: &mut Fields) -> Self {
        let document = read_document(fields);
        let schema = fields.get("schemaVersion");
        schema.refuse_if(read_version(&schema).is_some_and(|version| version != 2), "must be 2");
        let on_failure = fields.get("failureWorkflow");
        on_failure.refuse_if(on_failure.is_filled(), "is not supported; leave it out");
        let policy = fields.get("timeoutPolicy").text(NAME_CHARS).unwrap_or_default();
        let timeout = fields.get("timeoutSeconds").number(0..=TIMEOUT_SECONDS);
        Self {
            document,
            name: read_name(&fields.get("name").required()).unwrap_or_default(),
            version: read_version(&fields.get("version")).unwrap_or(1),
            tasks: read_tasks(&fields.get("tasks").required()),
            input_template: read_data(&fields.get("inputTemplate")),
            output_parameters: read_template(&fields.get("outputParameters")),
            variables: read_data(&fields.get("variables")),
            timeout_seconds: timeout
                .filter(|seconds| *seconds > 0 && policy.eq_ignore_ascii_case("TIME_OUT_WF")),
        }
    }
}

impl WorkflowDef {
    pub fn parse_list(body: &[u8]) -> Result<Vec<Self>, Invalid> {
        Field::root(Json::parse(body)?.raw(), |list| {
            list.required().list(1..=BATCH_EVENTS, |item| item.object(Self::read))
        })
    }

    /// The definition as it was sent, with Conductor's defaults.
    pub fn view(&self) -> Value {
        let mut view = self.document.to_value();
        (view["version"], view["schemaVersion"]) = (self.version.into(), 2.into());
        view
    }
}

fn read_tasks(field: &Field) -> Vec<TaskDef> {
    let reference = |fields: &mut Fields| {
        fields.ignore_rest();
        read_name(&fields.get("taskReferenceName").required())
    };
    let references = field.list(1..=STEPS, |task| task.object(reference)?).unwrap_or_default();
    let mut roots = vec!["workflow", TASK_ID];
    roots.extend(references.iter().map(|reference| &**reference));
    field
        .list(1..=STEPS, |task| task.object(|fields| TaskDef::read(fields, &roots))?)
        .unwrap_or_default()
}

impl TaskDef {
    /// `roots` are the names with which an expression may begin.
    fn read(fields: &mut Fields, roots: &[&str]) -> Option<Self> {
        fields.ignore_rest();
        let field = fields.get("taskReferenceName");
        let reference = read_name(&field).unwrap_or_default();
        let uses = roots.iter().filter(|root| **root == &*reference).count();
        field.refuse_if(uses > 1, format!("repeats the name {reference}; each task needs its own"));
        let name = read_name(&fields.get("name").required()).unwrap_or_default();
        let kind = read_type(&fields.get("type"))?;

        let parameters = fields.get("inputParameters");
        let input_parameters = read_data(&parameters);
        parameters.accept(template::check_roots(&input_parameters, roots));
        let field = fields.get("sink");
        let sink = field.text(URL_CHARS).unwrap_or_default();
        field.accept(template::check_text(&sink));
        field.refuse_if(
            kind == TaskType::Event && sink.is_empty(),
            "is required of an EVENT task, beside inputParameters and not inside them",
        );
        Some(Self {
            name,
            reference,
            kind,
            input_parameters,
            sink,
            async_complete: fields.get("asyncComplete").flag().unwrap_or(false),
            optional: fields.get("optional").flag().unwrap_or(false),
        })
    }
}

fn read_type(field: &Field) -> Option<TaskType> {
    let word = field.text(NAME_CHARS).unwrap_or_else(|| "SIMPLE".to_owned());
    TaskType::from_word(&word).or_else(|| {
        field.refuse(format!("is {word}, which is not supported; use EVENT, WAIT or HUMAN"))
    })
}
