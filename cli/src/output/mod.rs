//! Everything that the commands print: JSON for programs, tables and sentences for people.

mod indent;
mod spinner;
mod table;

use std::io::{self, ErrorKind, IsTerminal, Write};
use std::time::SystemTime;

use anyhow::{Context, Result};
use console::{Term, style};
use serde_json::Value;
use waitpoint_validation::Json;

pub use spinner::Spinner;
pub use table::{Cell, Column, age, plain};
pub use waitpoint_validation::text::printable;

use crate::client::{Listing, Record};
use crate::exit::Exit;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Json,
    Human,
}

impl Format {
    pub fn choose(force_json: bool) -> Self {
        if force_json || !io::stdout().is_terminal() { Self::Json } else { Self::Human }
    }

    /// Reports a change: the record for a program, a sentence for a person.
    pub fn done(self, record: &Record, sentence: &str) -> Result<Exit> {
        match self {
            Self::Json => json(&record.json)?,
            Self::Human => line(&format!("{} {}", style("✓").green(), printable(sentence)))?,
        }
        Ok(Exit::Success)
    }

    pub fn list(self, listing: &Listing, columns: &[Column], plural: &str) -> Result<Exit> {
        let items = &listing.items;
        match self {
            Self::Json => {
                json(&Json::of(&items.iter().map(|item| &item.json).collect::<Vec<_>>()))?
            }
            Self::Human if items.is_empty() => line(&format!("No {plural}."))?,
            Self::Human => {
                table(columns, &items.iter().map(|item| &item.value).collect::<Vec<_>>())?
            }
        }
        if listing.cut {
            note(&format!("these are the newest {}; --limit N or --all lists more", items.len()));
        }
        Ok(Exit::Success)
    }
}

pub fn table(columns: &[Column], records: &[&Value]) -> Result<()> {
    line(&table::lines(columns, records, width(), SystemTime::now()).join("\n"))
}

pub fn width() -> usize {
    Term::stdout().size().1.into()
}

/// Writes text that is already safe. Unlike `println!`, it does not panic on a closed pipe.
pub fn line(text: &str) -> Result<()> {
    writeln!(io::stdout(), "{text}").context("cannot write the output")
}

/// Indented on a terminal, and on one line otherwise.
pub fn json(json: &Json) -> Result<()> {
    if io::stdout().is_terminal() { line(&pretty(json)) } else { line(&printable(json.text())) }
}

pub fn pretty(json: &Json) -> String {
    indent::indented(&printable(json.text()))
}

pub fn note(text: &str) {
    to_stderr(style("note:").cyan(), text);
}

pub fn report(error: &anyhow::Error) -> Exit {
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe)
    {
        return Exit::ClosedPipe;
    }
    to_stderr(style("error:").red(), &format!("{error:#}"));
    Exit::Error
}

fn to_stderr(label: console::StyledObject<&str>, text: &str) {
    let text = text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
    aside(&format!("{} {text}", label.for_stderr().bold()));
}

/// Writes text that is already safe to standard error. If that is closed, there is nowhere to complain.
pub fn aside(text: &str) {
    spinner::suspend(|| drop(writeln!(io::stderr(), "{text}")));
}
