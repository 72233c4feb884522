//! The fields of a request, each with the flag that fills it, so that a refusal can name the flag.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use serde::Serialize;
use waitpoint_validation::Json;

use crate::input;

#[derive(Clone, Default)]
pub struct Fields {
    values: BTreeMap<String, Json>,
    flags: BTreeMap<&'static str, &'static str>,
}

impl Fields {
    /// The fields of a JSON object, which `source` names in an error.
    pub fn of_object(object: &Json, source: &str) -> Result<Self> {
        let values = serde_json::from_str(object.text())
            .map_err(|_| anyhow!("{source} must be a JSON object"))?;
        Ok(Self { values, ..Self::default() })
    }

    /// Sets a field, unless `value` is `None`.
    pub fn with(mut self, field: &'static str, flag: &'static str, value: impl Serialize) -> Self {
        let value = Json::of(&value);
        let given = value.text() != "null";
        if given || !self.has(field) {
            self.flags.insert(field, flag);
        }
        if given {
            self.values.insert(field.to_owned(), value);
        }
        self
    }

    /// Sets a field from a flag that takes JSON, `@FILE` or `-`.
    pub fn with_json(
        self,
        field: &'static str,
        flag: &'static str,
        argument: Option<&str>,
    ) -> Result<Self> {
        Ok(self.with(field, flag, argument.map(|text| input::json(flag, text)).transpose()?))
    }

    pub fn with_notify(self, arguments: &[String]) -> Result<Self> {
        Ok(self.with("notify", "--notify", input::json_list("--notify", arguments)?))
    }

    /// Adds the fields of `other`, which win.
    pub fn and(mut self, other: Self) -> Self {
        self.values.extend(other.values);
        self.flags.extend(other.flags);
        self
    }

    pub fn has(&self, field: &str) -> bool {
        self.values.get(field).is_some_and(|value| !matches!(value.text(), "null" | "\"\""))
    }

    pub fn to_json(&self) -> Json {
        Json::of(&self.values)
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, String)> {
        let plain =
            |value: &Json| serde_json::from_str(value.text()).unwrap_or(value.text().into());
        self.values.iter().map(move |(field, value)| (field.as_str(), plain(value)))
    }

    /// Takes over the flags of `inner`, whose fields are sent inside one of these.
    pub fn naming(mut self, inner: Self) -> Self {
        self.flags.extend(inner.flags);
        self
    }

    /// The flag behind a path such as `notify[0].url`. For `sources[1].filter` it is the filter's.
    pub fn flag_of(&self, path: &str) -> Option<&'static str> {
        let mut fields = path.split(['.', '[']).filter(|field| *field != "sources");
        fields.find_map(|field| self.flags.get(field).copied())
    }
}
