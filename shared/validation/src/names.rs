//! Event codes, and the names of accounts and definitions.

use std::fmt;
use std::ops::Deref;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::limits::NAME_CHARS;

macro_rules! restricted_text {
    ($(#[$meta:meta])* $name:ident, $punctuation:literal) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(String);

        impl FromStr for $name {
            type Err = String;

            fn from_str(text: &str) -> Result<Self, String> {
                check(text, $punctuation).map(|()| Self(text.to_owned()))
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str(&self.0)
            }
        }
    };
}

restricted_text!(
    /// What kind of thing happened, such as `order.paid`.
    EventCode,
    "._:-"
);
restricted_text!(
    /// The name of an account or a definition.
    Name,
    "._:@-"
);

impl Name {
    /// A name as Conductor allows it, spaces included. It is hashed wherever it becomes part of an id.
    pub(crate) fn printable(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() || text.contains(char::is_control) {
            return Err("may not be blank, nor hold a control character".to_owned());
        }
        Ok(Self(text.to_owned()))
    }
}

fn check(text: &str, punctuation: &str) -> Result<(), String> {
    let rule = || format!("must be 1 to {NAME_CHARS} of the characters A-Za-z0-9{punctuation}");
    match text.chars().find(|c| !c.is_ascii_alphanumeric() && !punctuation.contains(*c)) {
        Some(bad) => Err(format!("{}, but holds {bad:?}", rule())),
        None if text.is_empty() || text.len() > NAME_CHARS => Err(rule()),
        None => Ok(()),
    }
}
