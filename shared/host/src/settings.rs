//! The engine's settings, from the environment. A bad value stops the process before it does any work.

use std::fmt::Display;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use waitpoint_engine::Settings;

/// An environment variable. One that is empty counts as unset, as CloudFormation leaves them.
pub fn variable<T, E: Display>(
    name: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<Option<T>> {
    let text = std::env::var_os(name).unwrap_or_default();
    let text = text.to_str().ok_or_else(|| anyhow!("{name} is not UTF-8"))?.trim();
    (!text.is_empty())
        .then(|| parse(text).map_err(|error| anyhow!("{name} is not valid: {error}")))
        .transpose()
}

pub fn text(name: &str) -> Result<Option<String>> {
    variable(name, str::parse)
}

pub fn required(name: &str) -> Result<String> {
    text(name)?.ok_or_else(|| anyhow!("{name} is not set"))
}

/// A variable that holds a list with commas between.
pub fn list<T: std::str::FromStr<Err: Display>>(name: &str) -> Result<Vec<T>> {
    let parse = |text: &str| {
        text.split(',').map(str::trim).filter(|item| !item.is_empty()).map(str::parse).collect()
    };
    Ok(variable::<_, T::Err>(name, parse)?.unwrap_or_default())
}

/// A duration such as `90s`, `10m` or `30d`. A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let advice = "write it like 90s, 10m or 30d";
    // The library would take it for months.
    if text.split(|next: char| !next.is_alphabetic()).any(|unit| unit == "M") {
        return Err(format!("M could be minutes or months; {advice}"));
    }
    let spelled = || humantime::parse_duration(&text.to_lowercase());
    text.parse()
        .map(Duration::from_secs)
        .or_else(|_| spelled())
        .map_err(|error| format!("{error}; {advice}"))
}

pub fn retention(text: &str) -> Result<Duration, String> {
    let is_usable = |retention: &Duration| retention.as_secs() > 0;
    Some(duration(text)?).filter(is_usable).ok_or("it must be at least 1s".to_owned())
}

pub fn public_url(text: &str) -> Result<String, String> {
    match url::Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.query().is_none() => {
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        _ => Err("give a URL such as https://waitpoint.example.com".to_owned()),
    }
}

/// A host's defaults, with whatever the environment changes.
pub fn from_env(defaults: Settings) -> Result<Settings> {
    let flag = |text: &str| text.to_ascii_lowercase().parse::<bool>();
    let settings = Settings {
        retention: variable("WAITPOINT_RETENTION", retention)?.unwrap_or(defaults.retention),
        clock_skew: variable("WAITPOINT_CLOCK_SKEW", duration)?.unwrap_or(defaults.clock_skew),
        settle_on_publish: variable("WAITPOINT_SETTLE_ON_PUBLISH", flag)?
            .unwrap_or(defaults.settle_on_publish),
        shards: variable("WAITPOINT_SHARDS", str::parse)?.unwrap_or(defaults.shards),
        admin_key_sha256: variable("WAITPOINT_ADMIN_KEY_SHA256", |text| {
            hex::FromHex::from_hex(text)
        })?,
        public_url: variable("WAITPOINT_PUBLIC_URL", public_url)?.unwrap_or_default(),
        allowed_hosts: list("WAITPOINT_ALLOW_HOSTS")?,
        reserved_targets: list("WAITPOINT_RESERVED_TARGETS")?,
        ..defaults
    };
    ensure!(
        settings.clock_skew <= Duration::from_secs(1),
        "WAITPOINT_CLOCK_SKEW must be at most 1s; write it like 5ms"
    );
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_is_read_in_either_case_unless_that_is_ambiguous() {
        for (text, seconds) in [("90", 90), ("1H", 3600), ("1d 2Min", 86_520), ("10m", 600)] {
            assert_eq!(duration(text), Ok(Duration::from_secs(seconds)));
        }
        for text in ["10M", "1h 10 M 5s"] {
            assert!(duration(text).unwrap_err().contains("minutes or months"));
        }
    }

    #[test]
    fn a_retention_under_a_second_is_refused() {
        assert_eq!(["500ms", "1s"].map(|text| retention(text).is_ok()), [false, true]);
    }
}
