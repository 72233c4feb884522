//! The `duration` and `until` of a WAIT task.

use std::time::Duration;

use chrono::{NaiveDateTime, TimeDelta, TimeZone};
use serde_json::Value;

use crate::limits::TIMEOUT_SECONDS;
use crate::template::as_text;
use crate::{LocalTime, Stamp};

/// Abbreviations that Java reads as one offset, in hours, whatever the date.
const ZONES: [(&str, i64); 12] = [
    ("PST", -8),
    ("PDT", -7),
    ("MST", -7),
    ("MDT", -6),
    ("CST", -6),
    ("CDT", -5),
    ("EST", -5),
    ("EDT", -4),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("JST", 9),
];

/// When a WAIT task with this input completes by itself, if it does.
pub fn end_of_wait(input: &Value, began: Stamp) -> Result<Option<Stamp>, String> {
    let given = |name: &str| {
        Some(&input[name]).filter(|value| !value.is_null() && *value != "").map(as_text)
    };
    // conductor-python's WaitTask writes `wait_until`.
    match (given("duration"), given("until").or_else(|| given("wait_until"))) {
        (None, None) => Ok(None),
        (Some(_), Some(_)) => Err("a WAIT task takes duration or until, not both".to_owned()),
        (Some(text), None) => duration(&text).map(|long| Some(began + long)).ok_or_else(|| {
            format!("duration must be such as \"1d 2h 30m 10s\", and at most ten years: {text:.80}")
        }),
        (None, Some(text)) => moment(text.trim()).map(|at| Some(at.max(began))).ok_or_else(|| {
            format!("until must be such as \"2027-01-02 09:30 GMT+01:00\": {text:.80}")
        }),
    }
}

fn duration(text: &str) -> Option<Duration> {
    let text = text.to_ascii_lowercase();
    let (mut rest, mut seconds) = (text.trim(), 0_u64);
    while !rest.is_empty() {
        let (count, after) = rest.split_at(rest.find(|next: char| !next.is_ascii_digit())?);
        let end = after.find(|next: char| next.is_ascii_digit()).unwrap_or(after.len());
        let unit = match after[..end].trim() {
            "d" | "day" | "days" => 86_400,
            "h" | "hr" | "hrs" | "hour" | "hours" => 3600,
            "m" | "min" | "mins" | "minute" | "minutes" => 60,
            "s" | "sec" | "secs" | "second" | "seconds" => 1,
            _ => return None,
        };
        seconds = seconds.saturating_add(count.parse::<u64>().ok()?.saturating_mul(unit));
        rest = &after[end..];
    }
    (seconds <= TIMEOUT_SECONDS).then(|| Duration::from_secs(seconds))
}

fn moment(text: &str) -> Option<Stamp> {
    let plain = |text: &str| text.parse().ok().map(LocalTime::stamp);
    plain(text).or_else(|| plain(&format!("{text} 00:00"))).or_else(|| {
        let (local, zone) = text.rsplit_once(' ')?;
        let offset = zone.trim_start_matches("GMT").trim_start_matches("UTC");
        plain(&format!("{local}{offset}"))
            .or_else(|| in_zone(plain(local)?.utc().naive_utc(), zone))
    })
}

fn in_zone(local: NaiveDateTime, zone: &str) -> Option<Stamp> {
    if let Some((_, hours)) = ZONES.iter().find(|(name, _)| name.eq_ignore_ascii_case(zone)) {
        return Some((local - TimeDelta::hours(*hours)).and_utc().into());
    }
    let zone = chrono_tz::Tz::from_str_insensitive(zone).ok()?;
    Some(zone.from_local_datetime(&local).earliest()?.to_utc().into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn end(field: &str, text: &str) -> Result<String, String> {
        end_of_wait(&json!({field: text}), Stamp(0)).map(|end| end.unwrap().to_string())
    }

    #[test]
    fn durations_and_moments_are_read_as_conductor_writes_them() {
        for (field, written, expected) in [
            ("duration", "90s", "1970-01-01T00:01:30"),
            ("duration", " 2 Days 3hrs 4 min5s ", "1970-01-03T03:04:05"),
            ("until", "2027-07-02", "2027-07-02T00:00:00"),
            ("until", "2027-07-02 09:30", "2027-07-02T09:30:00"),
            ("until", "2027-07-02 09:30 UTC", "2027-07-02T09:30:00"),
            ("until", "2027-07-02 09:30 GMT+04:00", "2027-07-02T05:30:00"),
            ("until", "2027-07-02 09:30 PST", "2027-07-02T17:30:00"),
            ("wait_until", "2027-07-02 09:30 Europe/Oslo", "2027-07-02T07:30:00"),
        ] {
            assert_eq!(end(field, written).unwrap()[..19], *expected, "{written}");
        }
        for (field, bad) in [
            ("duration", "30"),
            ("duration", "1.5h"),
            ("duration", "99999999999999999999d"),
            ("until", "tomorrow"),
            ("until", "2027-07-02 09:30 Mars"),
        ] {
            assert!(end(field, bad).unwrap_err().starts_with(field), "{bad}");
        }
    }
}
