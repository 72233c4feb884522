//! Values from the command line: durations, keys, and JSON given inline, in a file or on standard input.

use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, anyhow, ensure};
use waitpoint_validation::Json;
use waitpoint_validation::limits::LARGE_BODY_BYTES;

pub const JSON: &str = "JSON|@FILE|-";

pub fn seconds(text: &str) -> Result<u64, String> {
    let duration = waitpoint_host::settings::duration(text)?;
    match duration.subsec_nanos() {
        0 => Ok(duration.as_secs()),
        _ => Err("give whole seconds, like 90s, 10m or 30d".to_owned()),
    }
}

/// For flags that narrow something down, which an unset shell variable must not widen.
pub fn filled(text: &str) -> Result<String, &'static str> {
    match text {
        "" => Err("it is empty; is a variable unset? Give a value, or leave it out"),
        _ => Ok(text.to_owned()),
    }
}

/// Reads the argument of `flag`: JSON itself, `@FILE`, or `-` for standard input.
pub fn json(flag: &str, argument: &str) -> Result<Json> {
    let (bytes, place, advice) = match argument.strip_prefix('@') {
        Some(path) => (File::open(path).map_err(Into::into).and_then(bounded), path, ""),
        None if argument == "-" => (bounded(std::io::stdin()), "standard input", ""),
        None => (
            Ok(argument.into()),
            "the value",
            "\nPut JSON in single quotes, like '{\"rows\":3}', or name a file with @FILE.",
        ),
    };
    let bytes = bytes.with_context(|| format!("{flag}: cannot read {place}"))?;
    ensure!(
        !bytes.trim_ascii().is_empty(),
        "{flag}: {place} is empty; give JSON, or leave the flag out"
    );
    Json::parse(&bytes)
        .map_err(|invalid| anyhow!("{flag}: {place} {}{advice}", invalid.errors()[0].message))
}

fn bounded(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(LARGE_BODY_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= LARGE_BODY_BYTES,
        "it is far too large; store the data elsewhere and send where it is"
    );
    Ok(bytes)
}

/// Reads a repeatable flag, each of whose arguments is one item or a list of them.
pub fn json_list(flag: &str, arguments: &[String]) -> Result<Option<Vec<Json>>> {
    let mut items = Vec::new();
    for argument in arguments {
        let value = json(flag, argument)?;
        items.extend(serde_json::from_str(value.text()).unwrap_or_else(|_| vec![value]));
    }
    Ok((!arguments.is_empty()).then_some(items))
}
