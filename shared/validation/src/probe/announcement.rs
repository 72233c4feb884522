//! The fields of a file's event. `${input…}` and `${file…}` are filled in together, in one pass, so
//! that neither a file's name nor a run's input is ever read as an expression.

use std::sync::Arc;

use regex::Regex;
use serde_json::{Map, Value, json};

use super::{Scan, read_event, uses_the_file};
use crate::Invalid;
use crate::event::NewEvent;
use crate::limits::SUMMARY_CHARS;
use crate::template::{self, Renderer};

const SUBJECT_KEYS: [&str; 3] = ["eventCode", "businessKey", "correlationKey"];

/// An event's code, business key and correlation key. A key that is left out is empty.
pub type Subject = [String; 3];

pub struct Announcement {
    /// Those parts of the subject that differ from file to file, by their place in it.
    varying: Vec<(usize, String)>,
    subject: Subject,
    summary: Value,
    path_regex: Option<Arc<Regex>>,
    data: Value,
}

impl Announcement {
    /// Fails if no file at all could give an event, as when a key needs input that is missing.
    pub fn of(config: &Value, data: &Value, scan: &Scan) -> Result<Self, Invalid> {
        let mut data = Value::from(data.as_object().cloned().unwrap_or_default());
        data["file"] = sample_file(scan.path_regex.as_deref());
        let templates = SUBJECT_KEYS.iter().map(|key| (*key, config[key].clone())).collect();
        let sample = Renderer::new(&data).request(&templates)?;
        read_event(&sample)?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let varying =
            SUBJECT_KEYS.iter().enumerate().filter(|(_, key)| uses_the_file(&config[key]));
        Ok(Self {
            varying: varying.map(|(place, key)| (place, text(&config[key]))).collect(),
            subject: SUBJECT_KEYS.map(|key| text(&sample[key])),
            summary: json!({"summary": config["summary"]}),
            path_regex: scan.path_regex.clone(),
            data,
        })
    }

    /// The subject of the event for the file at `path`. It runs for every old file too.
    pub fn subject(&mut self, path: &str) -> Result<&Subject, Invalid> {
        if !self.varying.is_empty() {
            self.describe(path);
        }
        for (place, text) in &self.varying {
            self.subject[*place] = Renderer::new(&self.data)
                .text(text, template::key_part)
                .map_err(|message| Invalid::field(SUBJECT_KEYS[*place], message))?;
        }
        Ok(&self.subject)
    }

    /// The event for the file at `path`, still without what the file's version gives.
    pub fn event(&mut self, path: &str) -> Result<NewEvent, Invalid> {
        self.describe(path);
        let mut fields = Renderer::new(&self.data).request(&self.summary)?;
        // A long path in the summary is no reason to hide a file.
        if let Some(summary) = fields["summary"].as_str() {
            fields["summary"] = summary.chars().take(SUMMARY_CHARS).collect::<String>().into();
        }
        for (key, value) in SUBJECT_KEYS.iter().zip(self.subject(path)?) {
            fields[key] = value.as_str().into();
        }
        read_event(&fields)
    }

    fn describe(&mut self, path: &str) {
        let name = path.rsplit('/').next().unwrap_or(path);
        let stem = name.rfind('.').filter(|dot| *dot > 0).map_or(name, |dot| &name[..dot]);
        let Some(file) = self.data.get_mut("file").and_then(Value::as_object_mut) else { return };
        // In place and in `sample_file`'s order, which spares a scan four lookups for each file.
        let mut members = file.values_mut();
        for (text, member) in [path, name, stem].into_iter().zip(&mut members) {
            *member = text.into();
        }
        if let (Some(regex), Some(Value::Object(groups))) = (&self.path_regex, members.next()) {
            let found = regex.captures(path);
            for (group, value) in groups {
                *value = found.as_ref().and_then(|all| all.name(group)).map(|m| m.as_str()).into();
            }
        }
    }
}

fn sample_file(path_regex: Option<&Regex>) -> Value {
    let groups = path_regex.into_iter().flat_map(Regex::capture_names).flatten();
    let groups: Map<_, _> = groups.map(|group| (group.to_owned(), "x".into())).collect();
    json!({"path": "x", "name": "x", "stem": "x", "match": groups})
}

/// Checks that every expression in a field names something that a file has.
pub(super) fn try_out(field: &Value, path_regex: Option<&Regex>) -> Result<(), String> {
    let data = json!({"file": sample_file(path_regex)});
    let known = |path: &str, value: &Value| match value {
        Value::Null => Err(format!(
            "uses ${{{path}}}, but a file has only path, name, stem and match.<a group of pathRegex>"
        )),
        _ => Ok(String::new()),
    };
    Renderer::new(&data).text(field.as_str().unwrap_or_default(), known).map(drop)
}
