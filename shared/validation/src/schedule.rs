//! Schedules, in EventBridge's `rate(…)` and `cron(…)` syntax.

use std::ops::RangeInclusive;
use std::time::Duration;

use chrono::{DateTime, SubsecRound};
use chrono_tz::Tz;
use croner::Cron;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use serde::Serialize;

use crate::fields::stored_as_sent;
use crate::limits::{KEY_CHARS, TIMEOUT_SECONDS};
use crate::{Field, Fields, Stamp};

#[derive(Debug, Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Schedule {
    expression: String,
    time_zone: &'static str,
    #[serde(skip)]
    zone: Tz,
    #[serde(skip)]
    rhythm: Rhythm,
}

stored_as_sent!(Schedule, |field| Schedule::read(&field));

#[derive(Debug, Clone)]
enum Rhythm {
    Rate(Duration),
    Cron(Box<Cron>),
}

impl PartialEq for Schedule {
    fn eq(&self, other: &Self) -> bool {
        (&self.expression, self.zone) == (&other.expression, other.zone)
    }
}

impl Schedule {
    pub fn read(field: &Field) -> Option<Self> {
        field.object(|fields: &mut Fields| {
            let (written, named) = (fields.get("expression").required(), fields.get("timeZone"));
            let unknown = |_| "must be an IANA time zone such as Europe/Berlin".to_owned();
            let zone = named.text(KEY_CHARS).and_then(|name| {
                named.accept(Tz::from_str_insensitive(name.trim()).map_err(unknown))
            });
            let expression = written.text(KEY_CHARS)?.trim().to_owned();
            let (rhythm, zone) =
                (written.accept(Rhythm::parse(&expression))?, zone.unwrap_or(Tz::UTC));
            Some(Self { expression, time_zone: zone.name(), zone, rhythm })
        })?
    }

    pub fn expression(&self) -> &str {
        &self.expression
    }

    /// A rate fires at once, as in EventBridge; a cron expression at its next time.
    pub fn first(&self, now: Stamp) -> Option<Stamp> {
        match self.rhythm {
            Rhythm::Rate(_) => Some(now),
            Rhythm::Cron(_) => self.after(now),
        }
    }

    /// The firing that follows this one.
    pub fn after(&self, firing: Stamp) -> Option<Stamp> {
        match &self.rhythm {
            Rhythm::Rate(period) => Some(firing + *period),
            Rhythm::Cron(cron) => cron
                .find_next_occurrence(&self.local(firing), false)
                .ok()
                .map(|next| next.to_utc().into()),
        }
    }

    /// The last firing from `due` up to `now`: after downtime, only that one is made up for.
    pub fn latest(&self, due: Stamp, now: Stamp) -> Stamp {
        match &self.rhythm {
            Rhythm::Rate(period) => {
                due + Duration::from_secs(
                    now.since(due).as_secs() / period.as_secs() * period.as_secs(),
                )
            }
            Rhythm::Cron(cron) => cron
                .find_previous_occurrence(&self.local(now), true)
                .map_or(due, |last| due.max(last.to_utc().into())),
        }
    }

    /// The date at that moment in the schedule's time zone, such as `2027-01-02`.
    pub fn date(schedule: Option<&Self>, at: Stamp) -> String {
        at.utc()
            .with_timezone(&schedule.map_or(Tz::UTC, |schedule| schedule.zone))
            .date_naive()
            .to_string()
    }

    fn local(&self, at: Stamp) -> DateTime<Tz> {
        at.utc().trunc_subsecs(0).with_timezone(&self.zone)
    }
}

impl Rhythm {
    fn parse(expression: &str) -> Result<Self, String> {
        let lower = expression.to_ascii_lowercase();
        let call = lower.strip_suffix(')').and_then(|call| call.split_once('('));
        match call
            .map(|(name, inside)| (name.trim(), inside.split_whitespace().collect::<Vec<_>>()))
        {
            Some(("rate", parts)) => rate(&parts).map(Self::Rate).ok_or_else(|| {
                "must be like rate(5 minutes), in minutes, hours or days".to_owned()
            }),
            Some(("cron", parts)) => cron(&parts).map(|cron| Self::Cron(Box::new(cron))),
            _ => Err("must be like rate(5 minutes) or cron(0 6 * * ? *)".to_owned()),
        }
    }
}

fn rate(parts: &[&str]) -> Option<Duration> {
    let [count, unit] = parts else { return None };
    let unit = match unit.strip_suffix('s').unwrap_or(unit) {
        "minute" => 60,
        "hour" => 3600,
        "day" => 86_400,
        _ => return None,
    };
    count
        .parse::<u64>()
        .ok()?
        .checked_mul(unit)
        .filter(|seconds| (1..=TIMEOUT_SECONDS).contains(seconds))
        .map(Duration::from_secs)
}

fn cron(parts: &[&str]) -> Result<Cron, String> {
    let [minutes, hours, day, month, weekday, year] = parts else {
        return Err(
            "needs six fields: cron(minutes hours day-of-month month day-of-week year)".to_owned()
        );
    };
    if (*day == "?") == (*weekday == "?") {
        return Err(
            "needs ? as either its day of month or its day of week, as in cron(0 6 * * ? *)"
                .to_owned(),
        );
    }
    // By itself, EventBridge's L is the last day of the week.
    let weekday = if *weekday == "l" { "7" } else { weekday };
    let (minutes, hours) = (unwrap(minutes, 0..=59, ""), unwrap(hours, 0..=23, ""));
    let (day, month) = (
        unwrap(day, 1..=31, ""),
        unwrap(month, 1..=12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    );
    let weekday = unwrap(weekday, 1..=7, "sun mon tue wed thu fri sat");
    let parser = CronParser::builder()
        .seconds(Seconds::Required)
        .year(Year::Required)
        .alternative_weekdays(true)
        .sloppy_ranges(true);
    let pattern = format!("0 {minutes} {hours} {day} {month} {weekday} {year}").replace('?', "*");
    parser
        .fixed_time_rule(FixedTimeRule::NoWildcard)
        .build()
        .parse(&pattern)
        .map_err(|error| format!("is not a valid cron expression ({error})"))
}

/// EventBridge lets a range run past the end, as in `22-2` or `FRI-MON`. The parser needs it as a list.
fn unwrap(field: &str, all: RangeInclusive<usize>, names: &str) -> String {
    let number = |text: &str| {
        text.parse()
            .ok()
            .or_else(|| Some(names.split(' ').position(|name| name == text)? + 1))
            .filter(|number| all.contains(number))
    };
    let listed = |item: &str| {
        let (range, step) = item.split_once('/').unwrap_or((item, "1"));
        let (from, to) = range.split_once('-')?;
        let (from, to, step) =
            (number(from)?, number(to)?, step.parse().ok().filter(|step| *step > 0)?);
        let wrapped = (from..=*all.end()).chain(*all.start()..=to).step_by(step);
        (from > to).then(|| wrapped.map(|number| number.to_string()).collect::<Vec<_>>().join(","))
    };
    field
        .split(',')
        .map(|item| listed(item).unwrap_or_else(|| item.to_owned()))
        .collect::<Vec<_>>()
        .join(",")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Json, LocalTime};

    fn schedule(expression: &str, zone: &str) -> Option<Schedule> {
        let written = Json::of(&serde_json::json!({"expression": expression, "timeZone": zone}));
        Field::root(written.raw(), |field| Schedule::read(&field)).ok()
    }

    fn at(text: &str) -> Stamp {
        text.parse::<LocalTime>().unwrap().stamp()
    }

    #[test]
    fn firings_follow_eventbridges_syntax_and_the_zones_clock() {
        for (expression, zone, from, firings) in [
            (
                "rate(90 minutes)",
                "UTC",
                "2027-01-02 10:07",
                &["2027-01-02 11:37", "2027-01-02 13:07"][..],
            ),
            (
                "cron(0/20 8 ? * MON-FRI *)",
                "UTC",
                "2027-01-01 08:30",
                &["2027-01-01 08:40", "2027-01-04 08:00"],
            ),
            ("cron(0 9 ? * 1 *)", "UTC", "2027-01-01 00:00", &["2027-01-03 09:00"]),
            (
                "cron(0 9 ? * L *)",
                "UTC",
                "2027-01-01 00:00",
                &["2027-01-02 09:00", "2027-01-09 09:00"],
            ),
            ("cron(0 9 ? * 6L *)", "UTC", "2027-01-01 00:00", &["2027-01-29 09:00"]),
            ("cron(0 9 ? * 3#2 *)", "UTC", "2027-01-01 00:00", &["2027-01-12 09:00"]),
            ("cron(0 9 L FEB ? 2028)", "UTC", "2027-01-01 00:00", &["2028-02-29 09:00"]),
            ("cron(0 9 3W * ? *)", "UTC", "2027-01-01 00:00", &["2027-01-04 09:00"]),
            (
                "cron(0 22-1 * * ? *)",
                "UTC",
                "2027-01-01 22:30",
                &["2027-01-01 23:00", "2027-01-02 00:00", "2027-01-02 01:00", "2027-01-02 22:00"],
            ),
            (
                "cron(0 9 ? * FRI-MON *)",
                "UTC",
                "2027-01-02 10:00",
                &["2027-01-03 09:00", "2027-01-04 09:00", "2027-01-08 09:00"],
            ),
            // 02:30 does not exist on 28 March, and happens twice on 31 October.
            (
                "cron(30 2 * * ? *)",
                "europe/berlin",
                "2027-03-27 00:00",
                &["2027-03-27 01:30", "2027-03-28 01:00", "2027-03-29 00:30"],
            ),
            (
                "cron(30 2 * * ? *)",
                "Europe/Berlin",
                "2027-10-30 12:00",
                &["2027-10-31 00:30", "2027-11-01 01:30"],
            ),
            (
                "cron(0 * * * ? *)",
                "Europe/Berlin",
                "2027-10-30 23:30",
                &["2027-10-31 00:00", "2027-10-31 01:00", "2027-10-31 02:00"],
            ),
        ] {
            let (schedule, mut last) = (schedule(expression, zone).expect(expression), at(from));
            for firing in firings {
                last = schedule.after(last).unwrap();
                assert_eq!(last.to_string(), at(firing).to_string(), "{expression}");
                assert_eq!(
                    schedule.latest(last, last + Duration::from_secs(30)),
                    last,
                    "{expression}"
                );
            }
        }
    }

    #[test]
    fn downtime_leaves_one_firing() {
        let (due, now) = (at("2027-01-02 06:00"), at("2027-01-09 07:10"));
        assert_eq!(
            schedule("cron(0 6 * * ? *)", "UTC").unwrap().latest(due, now),
            at("2027-01-09 06:00")
        );
        assert_eq!(
            schedule("rate(1 hour)", "UTC").unwrap().latest(due, now),
            at("2027-01-09 07:00")
        );
    }

    #[test]
    fn other_syntaxes_are_refused() {
        for bad in [
            "0 6 * * *",
            "cron(0 6 * * *)",
            "cron(0 6 * * * *)",
            "cron(61 6 * * ? *)",
            "rate(0 minutes)",
            "rate(5 seconds)",
        ] {
            assert!(schedule(bad, "UTC").is_none(), "{bad}");
        }
        assert!(schedule("rate(1 day)", "Mars/Olympus").is_none());
    }
}
