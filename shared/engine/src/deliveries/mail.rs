//! A message as a mail that a person can read. Pure.

use serde_json::Value;
use waitpoint_validation::template::as_text;
use waitpoint_validation::text::unmasked;

const SUBJECT_CHARS: usize = 120;

/// The fields worth a line, where the data has them.
const LINES: [(&str, &str); 14] = [
    ("Summary", "/summary"),
    ("Name", "/name"),
    ("Status", "/status"),
    ("Error", "/error"),
    ("Requested by", "/requestedBy"),
    ("Waiting for", "/eventCode"),
    ("Business key", "/businessKey"),
    ("Correlation key", "/correlationKey"),
    ("Deadline", "/deadline"),
    ("Event", "/event/eventCode"),
    ("Event's business key", "/event/businessKey"),
    ("Event's summary", "/event/summary"),
    ("Run", "/runId"),
    ("Id", "/id"),
];

/// Users' text stays on its own line, so that it cannot pass for a line of ours, such as the link.
fn one_line(value: &Value) -> String {
    unmasked(&as_text(value)).replace(char::is_control, " ")
}

/// The subject and the text.
pub(super) fn compose(kind: &str, data: &Value) -> (String, String) {
    let field = |pointer: &str| data.pointer(pointer).filter(|value| !value.is_null());
    let mut headline = kind.replace(['.', '_'], " ");
    headline[..1].make_ascii_uppercase();
    let about = ["/summary", "/name", "/businessKey", "/event/businessKey", "/eventCode", "/id"]
        .into_iter()
        .find_map(field);
    let subject =
        about.map_or_else(|| headline.clone(), |about| format!("{headline}: {}", one_line(about)));

    let mut lines = vec![format!("{headline}."), String::new()];
    if let Some(link) = data["link"].as_str() {
        lines.extend(
            ["Review it, and approve or reject it, here. The link is for you alone:", link, ""]
                .map(str::to_owned),
        );
    }
    lines.extend(
        LINES
            .iter()
            .filter_map(|(label, pointer)| Some(format!("{label}: {}", one_line(field(pointer)?)))),
    );
    for decision in data["decisions"].as_array().into_iter().flatten() {
        let comment = decision["comment"]
            .as_str()
            .map_or_else(String::new, |_| format!(" ({})", one_line(&decision["comment"])));
        lines.push(format!(
            "Decision: {} by {}{comment}",
            one_line(&decision["decision"]),
            one_line(&decision["operatorId"])
        ));
    }
    if let Some(payload) = field("/payload").or_else(|| field("/event/payload")) {
        lines.extend([String::new(), "Payload:".to_owned(), unmasked(&format!("{payload:#}"))]);
    }
    (subject.chars().take(SUBJECT_CHARS).collect(), lines.join("\n") + "\n")
}
