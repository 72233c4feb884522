//! Refuses text that is not JSON with exactly one meaning.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

use super::entries::Text;
use crate::Invalid;

/// The parser refuses this key in some places, so it is refused in all: stored JSON must stay readable.
const PARSERS_OWN_KEY: &str = "$serde_json::private::RawValue";

pub(crate) fn check(bytes: &[u8]) -> Result<&RawValue, Invalid> {
    let text = std::str::from_utf8(bytes).map_err(|error| {
        Invalid::field(
            "body",
            format!("is not UTF-8 at byte {}; save it as UTF-8", error.valid_up_to()),
        )
    })?;
    let text = text.trim_start_matches('\u{feff}');
    let mut outermost = None;
    let walked = Walk(&mut outermost).deserialize(&mut serde_json::Deserializer::from_str(text));
    walked.and_then(|()| serde_json::from_str(text)).map_err(|error| {
        let reason = error.to_string();
        let message = if reason.starts_with("recursion limit") {
            "is nested too deeply".to_owned()
        } else if reason.contains("surrogate") || reason.contains("end of hex escape") {
            format!("holds a lone surrogate at line {} column {}", error.line(), error.column())
        } else if error.is_data() {
            reason
        } else {
            return Invalid::field("body", format!("is not valid JSON: {reason}"));
        };
        Invalid::field(outermost.unwrap_or_else(|| "body".to_owned()), message)
    })
}

/// Visits every value. On an error it leaves the outermost field's name behind.
struct Walk<'a>(&'a mut Option<String>);

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($method:ident($($kind:ty)?)),+) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })+
    };
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("JSON")
    }

    accept!(
        visit_unit(),
        visit_bool(bool),
        visit_i64(i64),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(Walk(self.0))?.is_some() {}
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let mut keys = Vec::new();
        while let Some(Text(key)) = map.next_key()? {
            if key == PARSERS_OWN_KEY {
                return Err(de::Error::custom(format!(
                    "holds the key {key}, which the JSON parser reserves"
                )));
            }
            map.next_value_seed(Walk(self.0)).inspect_err(|_| *self.0 = Some(key.to_string()))?;
            keys.push(key);
        }
        keys.sort_unstable();
        let Some([repeated, _]) = keys.windows(2).find(|pair| pair[0] == pair[1]) else {
            return Ok(());
        };
        *self.0 = Some(repeated.to_string());
        Err(de::Error::custom(format!("repeats the field {repeated:?}")))
    }
}
