//! The task form, with its versions.

use maud::{Markup, html};
use serde_json::{Value, json};
use waitpoint_engine::definitions::Definition;
use waitpoint_engine::{Error, Kind, Page, Result};
use waitpoint_validation::list::Paging;
use waitpoint_validation::task::{Publication, Task};
use waitpoint_validation::{Choice, Json, Request};

use super::Editable;
use super::fields::{
    BUSINESS_KEY, CORRELATION_KEY, DESCRIPTION, EVENT_CODE, FILTER, IDEMPOTENCY_KEY, LOOKBACK,
    OCCURRED_AT, RUN_NOTIFY, SKIP_EVENTS, SOURCE_NAME, SOURCE_TYPE, SUMMARY, SUPPRESS,
};
use crate::form::{Catalog, Field, Input, field, flattened, more, section};
use crate::links;
use crate::view::list::pager;
use crate::view::parts::{action, badge, code, link, maybe};
use crate::view::time::when;
use crate::visit::{Notice, Outcome, Visit};

const PUBLISH: &str = "PUBLISH";
const WAIT: &str = "WAIT_EVENT";
const APPROVAL: &str = "WAIT_APPROVAL";
const PROBE: &str = "PROBE_FILE";

const ACTIONS: &[(&str, &str)] = &[
    (PUBLISH, "Publish an event"),
    (WAIT, "Wait for an event"),
    (APPROVAL, "Wait for approval"),
    (PROBE, "Probe for files"),
];

const fn number(key: &'static str, label: &'static str, default: &'static str) -> Field {
    field(key, label, Input::Number).default(default)
}

const PROBING: &[Field] = &[
    field("fileResourceId", "File resource", Input::Name(Catalog::FileResources))
        .required()
        .help("The bucket or local folder to look in."),
    field("filePattern", "File pattern", Input::Text)
        .default("*")
        .help("A glob on the name, such as *.csv. With a / in it, on the path."),
    field("pathRegex", "Path regex", Input::Text)
        .help("Must be found in the path. Keys can use its groups, as ${file.match.day}."),
    field("filePath", "Probe directory", Input::Folder("fileResourceId"))
        .default("/")
        .help("Where to start, from the root of the resource."),
    field("recursive", "Recursive", Input::Flag).help("Look in the folders below it too."),
    field("fileCaseSensitive", "Case sensitive", Input::Flag)
        .default("true")
        .help("Untick it for *.csv to take A.CSV too."),
    number("minStableAgeSeconds", "Minimum file age (seconds)", "30")
        .help("A file counts once it has not changed for this long."),
    number("maxMatches", "New event limit", "100").help("The rest are left for the next probe."),
    number("maxDepth", "Maximum scan depth", "16")
        .help("How many folders down a recursive probe goes."),
    number("maxScannedEntries", "Scan entry limit", "100000")
        .help("How many files and folders one probe looks at."),
    number("scanTimeoutSeconds", "Scan timeout (seconds)", "60")
        .help("The next probe goes on from where this one stopped."),
];

const EVENTS_AND_WAITING: &[Field] = &[
    field("allowedOperatorIds", "Approvers", Input::Approvers)
        .required()
        .help("Who may decide. Each account must be enabled, and allowed to approve.")
        .when("action", &[APPROVAL]),
    EVENT_CODE.when("action", &[PUBLISH, WAIT, PROBE]),
    BUSINESS_KEY,
    CORRELATION_KEY,
    SUMMARY.when("action", &[PUBLISH, APPROVAL, PROBE]),
    field("payload", "Event payload (JSON)", Input::JsonOrText)
        .help("Up to 16 KiB, such as {\"rows\": ${input.rows}}. Keep secrets out of it.")
        .when("action", &[PUBLISH, APPROVAL]),
    section("", &[IDEMPOTENCY_KEY, OCCURRED_AT, SUPPRESS]).when("action", &[PUBLISH]),
    field("timeoutSeconds", "Wait timeout (seconds)", Input::Number)
        .help("Empty waits for ever. The task timeout does not apply to a wait.")
        .when("action", &[WAIT, APPROVAL]),
    LOOKBACK.when("action", &[WAIT]),
    more("Source, filter and skip events", &[SOURCE_TYPE, SOURCE_NAME, FILTER, SKIP_EVENTS])
        .when("action", &[WAIT]),
    section(
        "",
        &[
            number("requiredApprovals", "Approvals needed", "1"),
            number("requiredRejections", "Rejections that end it", "1"),
            field("excludeRequester", "The requester may not decide", Input::Flag),
        ],
    )
    .when("action", &[APPROVAL]),
];

pub const CONFIG: &[Field] = &[
    field("action", "Action", Input::Choice(ACTIONS)).required().default(PUBLISH),
    section("File probing", PROBING).when("action", &[PROBE]),
    section("Events and waiting", EVENTS_AND_WAITING).help(
        "Text may hold ${input.…}, ${event.…} and ${schedule.date}; a probe's keys also ${file.name}.",
    ),
];

const SCHEDULE: &[Field] = &[
    field("expression", "Schedule", Input::Text)
        .help("Such as rate(5 minutes) or cron(0 6 * * ? *)."),
    field("timeZone", "Time zone", Input::Text).help("Such as Europe/Berlin. Empty means UTC."),
];

impl Editable for Task {
    const TITLE: &str = "Tasks";
    const ABOUT: &str = "A task publishes an event, waits for one, asks for approval or probes for files. Each save is a new version, and runs use the published one.";
    const COLUMNS: &[&str] = &["Action", "Schedule", "Version"];
    const BUTTONS: &[(&str, &str)] = &[("save", "Save draft"), ("publish", "Save and publish")];
    const FIELDS: &[Field] = &[
        DESCRIPTION,
        field("config", "", Input::Object(CONFIG)).required(),
        more(
            "Schedule, retries and notifications",
            &[
                field("schedule", "", Input::Object(SCHEDULE)),
                field("taskTimeoutSeconds", "Task timeout (seconds)", Input::Number),
                number("retries", "Retries", "0"),
                number("retryDelaySeconds", "Retry delay (seconds)", "10"),
                RUN_NOTIFY,
            ],
        ),
    ];

    fn cells(task: &Definition<Self>) -> Vec<Markup> {
        let action = ACTIONS.iter().find(|(word, _)| *word == task.spec.config.action.word());
        let (latest, published) = (task.state.latest, task.state.published);
        vec![
            maybe(action.map(|(_, label)| *label)),
            maybe(task.spec.schedule.as_ref().map(|schedule| code(schedule.expression()))),
            html! {
                @if let Some(published) = published { (published) " " (badge("PUBLISHED")) " " }
                @if published != Some(latest) { (latest) " " (badge("DRAFT")) }
            },
        ]
    }

    async fn opened(visit: &Visit<'_>, task: &Definition<Self>) -> Result<Value> {
        let Some(wanted) = visit.parameter("version") else { return Ok(task.document()) };
        let versions = versions(visit, task).await?.items;
        let found = versions.iter().find(|version| version.state.latest.to_string() == wanted);
        let missing = || {
            Error::NotFound(
                "that version is not on this page; open it from the task's list".to_owned(),
            )
        };
        found.map(Definition::document).ok_or_else(missing)
    }

    async fn aside(visit: &Visit<'_>, task: &Definition<Self>) -> Result<Markup> {
        let versions = versions(visit, task).await?;
        let name = &*task.name;
        Ok(html! {
            section.card {
                h2 { "Run" }
                @if let Some(published) = task.state.published {
                    p { "Runs use version " (published) "." }
                    div.buttons {
                        a.button.primary href=(links::with(&links::new(Kind::Run), [("task", name)])) {
                            "Run task"
                        }
                        (link(&links::with("/console/runs", [("name", name)]), "Its runs"))
                    }
                } @else { p.muted { "Publish a version to run it." } }
            }
            section.card { h2 { "Versions" } (version_list(visit, task, &versions)) }
            (unshown(task))
        })
    }

    async fn saved(visit: &Visit<'_>, task: &Definition<Self>, command: &str) -> Result<Notice> {
        if command != "publish" {
            return Ok(Notice::Drafted);
        }
        let version = Publication(Some(task.state.latest));
        visit.engine.publish_task(&visit.caller, &task.name, version).await?;
        Ok(Notice::Released)
    }
}

async fn versions(visit: &Visit<'_>, task: &Definition<Task>) -> Result<Page<Definition<Task>>> {
    let paging =
        Paging::from_json(&Json::of(&json!({"limit": 8, "cursor": visit.parameter("cursor")})))?;
    visit.engine.task_versions(&visit.caller, &task.name, &paging).await
}

fn version_list(
    visit: &Visit,
    task: &Definition<Task>,
    versions: &Page<Definition<Task>>,
) -> Markup {
    let opened = visit.parameter("version").unwrap_or_else(|| task.state.latest.to_string());
    let (here, publish) = (
        visit.address_without(&["version"]),
        format!("{}/publish", links::one(Kind::Task, &task.name)),
    );
    html! {
        ul.entries {
            @for version in &versions.items {
                @let number = version.state.latest.to_string();
                li {
                    div {
                        @if number == opened { b title="The one in the form" { "Version " (number) } }
                        @else {
                            (link(&links::with(&here, [("version", &*number)]), html! { "Version " (number) }))
                        }
                        small { (when(version.updated_at)) }
                    }
                    @if task.state.published == Some(version.state.latest) { (badge("PUBLISHED")) } @else {
                        (action(visit, &publish, "Publish", html! { input type="hidden" name="version" value=(number); }))
                    }
                }
            }
        }
        @if visit.parameter("version").is_none() { (pager(visit, versions)) }
    }
}

fn unshown(task: &Definition<Task>) -> Markup {
    let (document, shown) = (task.document(), flattened(CONFIG));
    let keys: Vec<_> = document["config"]
        .as_object()
        .into_iter()
        .flat_map(|config| config.keys())
        .filter(|key| shown.iter().all(|field| field.key != *key))
        .collect();
    html! {
        @if !keys.is_empty() {
            p.help {
                "The form does not show " @for key in keys { (code(key)) ", " } "which saving keeps unchanged."
            }
        }
    }
}

pub async fn publish(visit: &Visit<'_>) -> Outcome {
    let version =
        Publication::from_json(&Json::of(&json!({"version": visit.posted.get("version")})))?;
    visit.engine.publish_task(&visit.caller, visit.name(), version).await?;
    Notice::Released.show_at(visit.back())
}
