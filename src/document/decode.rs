//! Decodes a tree into any `serde` type, giving each error the place of the value at fault.

use super::{Node, Value};
use crate::base::{Error, Result, text};
use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, DeserializeOwned, DeserializeSeed, Deserializer, Visitor};
use std::fmt::Display;

/// `serde` errors are only text, so a remedy is appended to the message after this mark.
const REMEDY_MARK: &str = "\n  fix: ";

impl Node {
    /// Numbers may be quoted, null counts as absent, and a lone value counts as a list of one.
    pub(crate) fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        T::deserialize(self).map_err(|error| error.at(&self.origin))
    }

    fn mismatch(&self, expected: impl Display) -> Error {
        let found = match &self.value {
            Value::Null => "nothing".to_owned(),
            Value::Scalar { text, .. } => text::quoted(text),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
        };
        Error::new(format!("found {found} where {expected} belongs")).fix(format!("write {expected}"))
    }

    fn number(&self) -> Option<f64> {
        self.text()?.replace('_', "").parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// Also takes `1e3` and `4.0`, which programs write for whole numbers.
    fn whole(&self) -> Option<i128> {
        self.text()?
            .parse()
            .ok()
            .or_else(|| self.number().filter(|number| number.fract() == 0.0).map(|number| number as i128))
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        let message = message.to_string();
        match message.split_once(REMEDY_MARK) {
            Some((message, remedy)) => Error::new(message).fix(remedy),
            None => Error::new(message),
        }
    }

    fn unknown_field(field: &str, expected: &'static [&'static str]) -> Self {
        Error::new(unknown_key(field)).fix(text::suggestion(field, expected.iter().copied()))
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Error::new(format!("{} is not known here", text::quoted(variant)))
            .fix(text::suggestion(variant, expected.iter().copied()))
    }

    fn missing_field(field: &'static str) -> Self {
        Error::new(format!("`{field}` is missing")).fix(format!("add `{field}`"))
    }
}

fn unknown_key(key: &str) -> String {
    format!("unknown key {}", text::quoted(key))
}

macro_rules! whole_numbers {
    ($($method:ident $visit:ident $type:ty),*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            let expected = || format!("a whole number from {} to {}", <$type>::MIN, <$type>::MAX);
            visitor.$visit(self.whole().and_then(|whole| <$type>::try_from(whole).ok()).ok_or_else(|| self.mismatch(expected()))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &Node {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Null => visitor.visit_unit(),
            Value::List(items) => visitor.visit_seq(Items(items.iter())),
            Value::Map(entries) => visitor.visit_map(Entries::new(entries)),
            Value::Scalar { text, .. } => match (self.as_bool(), self.as_integer(), self.as_number()) {
                (Some(flag), ..) => visitor.visit_bool(flag),
                (_, Some(integer), _) => visitor.visit_i64(integer),
                (.., Some(number)) => visitor.visit_f64(number),
                _ => visitor.visit_str(text),
            },
        }
    }

    whole_numbers!(deserialize_i32 visit_i32 i32, deserialize_i64 visit_i64 i64, deserialize_u32 visit_u32 u32, deserialize_u64 visit_u64 u64);

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_f64(self.number().ok_or_else(|| self.mismatch("a finite number"))?)
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let flag = self.text().and_then(|text| text.to_ascii_lowercase().parse().ok());
        visitor.visit_bool(flag.ok_or_else(|| self.mismatch("true or false"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_str(self.text().ok_or_else(|| self.mismatch("a single value"))?)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::List(_) | Value::Null => visitor.visit_seq(Items(self.items().iter())),
            _ => visitor.visit_seq(Items(std::slice::from_ref(self).iter())),
        }
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, length: usize, visitor: V) -> Result<V::Value> {
        if self.items().len() != length {
            return Err(self.mismatch(format!("a list of {length} values")));
        }
        self.deserialize_seq(visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match &self.value {
            Value::Map(_) | Value::Null => visitor.visit_map(Entries::new(self.entries())),
            _ => Err(self.mismatch("a map of `name: value`")),
        }
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match &self.value {
            Value::Map(_) | Value::Null => {
                visitor.visit_map(Entries { optional: fields, ..Entries::new(self.entries()) })
            }
            _ => {
                let key = fields.first().unwrap_or(&"key");
                Err(self
                    .mismatch(format!("a map with keys from {{{}}}", text::list(fields)))
                    .fix(format!("write it like `{{{key}: ...}}`, or end a --set path with a key, like `.{key}=...`")))
            }
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        match &self.value {
            Value::Scalar { text, .. } => visitor.visit_enum(StrDeserializer::new(text)),
            Value::Map(entries) if entries.len() == 1 => {
                visitor.visit_enum(MapAccessDeserializer::new(Entries::new(entries)))
            }
            _ => Err(self.mismatch(format!("exactly one of {}", text::list(variants)))),
        }
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! { i8 i16 u8 u16 f32 char bytes byte_buf unit unit_struct tuple_struct identifier }
}

struct Items<'a>(std::slice::Iter<'a, Node>);

impl<'de> de::SeqAccess<'de> for Items<'_> {
    type Error = Error;

    fn next_element_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<Option<T::Value>> {
        self.0.next().map(|node| seed.deserialize(node).map_err(|error| error.at(&node.origin))).transpose()
    }
}

struct Entries<'a> {
    rest: std::slice::Iter<'a, (String, Node)>,
    current: Option<&'a (String, Node)>,
    /// Keys that are passed over when their value is null.
    optional: &'static [&'static str],
}

impl<'a> Entries<'a> {
    fn new(entries: &'a [(String, Node)]) -> Self {
        Self { rest: entries.iter(), current: None, optional: &[] }
    }

    /// Finds a key that is unknown in `value` but known here, one level up, and so is probably indented too far.
    fn misplaced(&self, value: &Node, error: &Error) -> Option<&'static str> {
        let is_blamed =
            |(key, node): &&(String, Node)| node.origin.line() == error.line() && error.message() == unknown_key(key);
        let (key, _) = value.entries().iter().find(is_blamed)?;
        self.optional.iter().copied().find(|known| known == key)
    }
}

impl<'de> de::MapAccess<'de> for Entries<'_> {
    type Error = Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>> {
        self.current = self.rest.find(|(key, node)| !(node.is_null() && self.optional.contains(&key.as_str())));
        self.current
            .map(|(key, node)| {
                seed.deserialize(StrDeserializer::<Error>::new(key)).map_err(|error| error.at(&node.origin))
            })
            .transpose()
    }

    fn next_value_seed<T: DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value> {
        let (key, node) = self.current.ok_or_else(|| Error::new("a value has no key"))?;
        seed.deserialize(node).map_err(|error| match error.file() {
            Some(_) => match self.misplaced(node, &error) {
                Some(inner) => error.fix(format!("`{inner}` belongs beside `{key}`, not inside it")),
                None => error,
            },
            None => error.about(text::printable(key)).at(&node.origin),
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::base::{Millis, Origin, Result};
    use crate::document::{Source, parse};
    use serde::Deserialize;

    #[derive(Debug, Default, Deserialize, PartialEq)]
    #[serde(default, deny_unknown_fields)]
    struct Sample {
        duration: Millis,
        children: Vec<Sample>,
    }

    fn decode(text: &str) -> Result<Sample> {
        parse(&Source { text: text.to_owned(), origin: Origin::document("s.yaml") })?.documents[0].decode()
    }

    #[test]
    fn a_typo_gets_its_line_and_the_nearest_key() {
        let error = decode("duration: 1\nchildren:\n  - duration: 2\n  - duraton: 3\n").unwrap_err();
        assert_eq!(error.to_string(), "s.yaml:4: unknown key `duraton`\n  fix: did you mean `duration`?");
    }

    #[test]
    fn a_bad_value_keeps_its_key_and_its_remedy() {
        let error = decode("children:\n  - duration: soon\n").unwrap_err();
        assert_eq!((error.line(), error.message()), (Some(2), "duration: `soon` is not a duration"));
        assert!(error.remedy().unwrap().contains("1h30m"));
    }
}
