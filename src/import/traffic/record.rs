//! A JSON record as a flat list of keys and texts, made without building its tree.

use crate::base::{Error, Origin};
use csv::StringRecord;
use serde::de::{DeserializeSeed, Deserializer, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::fmt;

/// The parser's own error, at `place`.
pub(super) fn invalid_json(cause: &serde_json::Error, place: &Origin) -> Error {
    place.error(format!("cannot read its JSON: {cause}")).fix(if cause.is_eof() {
        "it is cut short; export it again"
    } else {
        "give it as the tool wrote it: JSON has no comments or code fences, and a missing value is `null`, not `NaN`"
    })
}

/// Each plain value under its path, such as `data.tags.method`. Lists inside it are left out.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    keys: StringRecord,
    values: StringRecord,
    path: String,
    /// 0 if it is unknown.
    pub(super) line: u64,
}

impl Record {
    /// Replaces what it holds.
    pub(super) fn fill<'de, D: Deserializer<'de>>(&mut self, json: D) -> Result<(), D::Error> {
        self.clear();
        json.deserialize_any(self)
    }

    /// `text` must be one whole JSON object.
    pub(super) fn parse(&mut self, text: &str) -> serde_json::Result<()> {
        let mut json = serde_json::Deserializer::from_str(text);
        self.clear();
        (&mut json).deserialize_map(self).and_then(|()| json.end())
    }

    fn clear(&mut self) {
        self.keys.clear();
        self.values.clear();
        self.path.clear();
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = &str> {
        self.keys.iter().map(str::trim)
    }

    /// Empty beyond the last.
    pub(super) fn value(&self, field: usize) -> &str {
        self.values.get(field).unwrap_or_default()
    }

    pub(super) fn has_keys_of(&self, other: &Self) -> bool {
        self.keys == other.keys
    }

    fn add<E>(&mut self, text: &str) -> Result<(), E> {
        self.keys.push_field(&self.path);
        self.values.push_field(text);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Record {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Record {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a record")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.add("")
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.add(if value { "true" } else { "false" })
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.add(itoa::Buffer::new().format(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.add(itoa::Buffer::new().format(value))
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.add(zmij::Buffer::new().format(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        self.add(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        if !self.path.is_empty() {
            return IgnoredAny.visit_seq(items).map(drop);
        }
        for place in 0usize.. {
            self.path = place.to_string();
            if items.next_element_seed(&mut *self)?.is_none() {
                break;
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        let length = self.path.len();
        while entries.next_key_seed(Key(&mut self.path))?.is_some() {
            entries.next_value_seed(&mut *self)?;
            self.path.truncate(length);
        }
        Ok(())
    }
}

/// Adds a key to a path.
struct Key<'a>(&'a mut String);

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<(), D::Error> {
        json.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<(), E> {
        self.0.extend([if self.0.is_empty() { "" } else { "." }, key]);
        Ok(())
    }
}
