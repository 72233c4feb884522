//! The service's own stamps, and the times that users write.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;
use std::time::Duration;

use chrono::{DateTime, Datelike, NaiveDateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

/// Microseconds since 1970, UTC. It is stored as that number and displayed as RFC 3339.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct Stamp(pub u64);

impl Stamp {
    /// The last moment of the year 9999: later than any deadline.
    pub const NEVER: Self = Self(253_402_300_799_999_999);
    /// The step between two stamps.
    pub const TICK: Duration = Duration::from_micros(1);

    /// How long after `earlier` this is; zero if it is not after it.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_micros(self.0.saturating_sub(earlier.0))
    }

    pub fn seconds(self) -> u64 {
        self.0 / 1_000_000
    }

    pub fn utc(self) -> DateTime<Utc> {
        DateTime::from_timestamp_micros(self.min(Self::NEVER).0.cast_signed()).unwrap_or_default()
    }
}

impl From<DateTime<Utc>> for Stamp {
    fn from(time: DateTime<Utc>) -> Self {
        Self(time.timestamp_micros().try_into().unwrap_or(0))
    }
}

fn micros(duration: Duration) -> u64 {
    duration.as_micros().try_into().unwrap_or(u64::MAX)
}

impl Add<Duration> for Stamp {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(micros(duration))).min(Self::NEVER)
    }
}

impl Sub<Duration> for Stamp {
    type Output = Self;

    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(micros(duration)))
    }
}

impl fmt::Display for Stamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.utc().to_rfc3339_opts(SecondsFormat::Micros, true))
    }
}

/// A date and time given by a user, held in UTC and shown without a zone.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct LocalTime(NaiveDateTime);

impl LocalTime {
    pub fn stamp(self) -> Stamp {
        self.0.and_utc().into()
    }

    /// Also says whether the text named a zone, which some callers refuse.
    pub fn parse_noting_zone(text: &str) -> Result<(Self, bool), String> {
        let text = text.trim().to_ascii_uppercase().replacen(' ', "T", 1);
        let parsed = ["%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%dT%H:%M"].iter().find_map(|format| {
            let local = NaiveDateTime::parse_from_str(&text, format).map(|time| (time, false));
            let zoned = |_| DateTime::parse_from_str(&text, &format!("{format}%#z"));
            local.or_else(|error| zoned(error).map(|time| (time.naive_utc(), true))).ok()
        });
        // A short year would be read as the first century, which nobody means.
        match parsed
            .filter(|(time, _)| text.find('-') == Some(4) && (0..=9999).contains(&time.year()))
        {
            Some((time, zoned)) => Ok((Self(time), zoned)),
            None => Err("must be a date and time such as 2027-01-02T09:30:00".to_owned()),
        }
    }
}

impl From<Stamp> for LocalTime {
    fn from(stamp: Stamp) -> Self {
        Self(stamp.utc().naive_utc())
    }
}

impl FromStr for LocalTime {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Self::parse_noting_zone(text).map(|(time, _)| time)
    }
}

impl TryFrom<String> for LocalTime {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<LocalTime> for String {
    fn from(time: LocalTime) -> Self {
        time.to_string()
    }
}

impl fmt::Display for LocalTime {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:?}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_as_people_write_them() {
        for (written, shown) in [
            ("2027-01-02T09:30:00", "2027-01-02T09:30:00"),
            ("2027-01-02 09:30", "2027-01-02T09:30:00"),
            ("2027-01-02t09:30:00.000z", "2027-01-02T09:30:00"),
            ("2027-01-02T09:30:00.25", "2027-01-02T09:30:00.250"),
            ("2027-01-02T09:30+09:00", "2027-01-02T00:30:00"),
            ("2027-01-01 23:30:00-0800", "2027-01-02T07:30:00"),
        ] {
            assert_eq!(written.parse::<LocalTime>().unwrap().to_string(), shown);
        }
        for bad in ["2027-01-02", "01/02/2027 09:30", "2027-02-30T00:00", "27-01-02T09:30", "now"] {
            assert!(bad.parse::<LocalTime>().is_err(), "{bad}");
        }
    }

    #[test]
    fn stamps_show_microseconds() {
        assert_eq!(Stamp(1_798_882_200_000_000).to_string(), "2027-01-02T09:30:00.000000Z");
    }
}
