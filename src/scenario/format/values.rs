//! Values that can be written in more than one way.

use crate::base::{Error, Millis, Origin, Quantity, Result, text};
use crate::document::{Node, written_as_text};
use crate::import::traffic::Bound;
use crate::scenario::UNLIMITED;
use schemars::JsonSchema;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserialize, Deserializer, IgnoredAny, MapAccess};
use std::marker::PhantomData;
use std::str::FromStr;

/// A duration, or `never`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DurationOrNever(pub(crate) Millis);

impl FromStr for DurationOrNever {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        if ["never", "none"].contains(&written) {
            Ok(Self(Millis::NEVER))
        } else {
            written.parse().map(Self).map_err(|error| error.fix("write a duration like 10s or 5m, or `never`"))
        }
    }
}

written_as_text!(DurationOrNever, "DurationOrNever", "A duration such as 10s, or never.");

/// A whole number, or `none`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CountOrNone(pub(crate) Option<u32>);

impl FromStr for CountOrNone {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        if written == "none" {
            return Ok(Self(None));
        }
        written.parse().map(|count| Self(Some(count))).map_err(|_| {
            Error::new(format!("{} is not a count", text::quoted(written)))
                .fix("write a whole number from 0, or `none`")
        })
    }
}

written_as_text!(CountOrNone, "CountOrNone", "A whole number, or none.");

/// `20%` or `0.2`, or `none`. A bare 20 could mean either, and is refused.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Share(pub(crate) Option<f64>);

impl FromStr for Share {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        if written == "none" {
            return Ok(Self(None));
        }
        let share = match written.strip_suffix('%') {
            Some(percent) => percent.trim().parse::<f64>().ok().map(|percent| percent / 100.0),
            None => written.parse().ok().filter(|share| *share < 1.0),
        };
        share.filter(|share| (0.0..=1000.0).contains(share)).map(|share| Self(Some(share))).ok_or_else(|| {
            Error::new(format!("{} is not a share", text::quoted(written))).fix("write it like 20%, or `none`")
        })
    }
}

written_as_text!(Share, "Share", "A share such as 20%, or none.");

/// Cores, or `unlimited`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ceiling(pub(crate) f64);

impl FromStr for Ceiling {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        if written == "unlimited" {
            return Ok(Self(UNLIMITED));
        }
        written
            .parse()
            .map(|cores: Quantity| Self(cores.as_f64()))
            .map_err(|error| error.fix("write cores like 1500m or 2, or `unlimited`"))
    }
}

written_as_text!(Ceiling, "CoresOrUnlimited", "Cores such as 1500m, or unlimited.");

/// An instant; in UTC if it names no offset.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Date(pub(crate) jiff::Timestamp);

impl FromStr for Date {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        let parsed = ["", "Z", "T00:00Z"].iter().find_map(|missing| format!("{written}{missing}").parse().ok());
        parsed.map(Self).ok_or_else(|| {
            Error::new(format!("{} is not a date", text::quoted(written))).fix("write it like 2026-11-27T09:00:00Z")
        })
    }
}

written_as_text!(Date, "Date", "Such as 2026-11-27T09:00:00Z.");

/// A time since the start of the run, or a date.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment(pub(crate) Bound);

impl FromStr for Moment {
    type Err = Error;

    fn from_str(written: &str) -> Result<Self> {
        match written.parse() {
            Ok(offset) => Ok(Self(Bound::Offset(offset))),
            Err(_) if written.contains(':') || written.matches(['-', '/']).count() > 1 => written.parse().map(Self),
            Err(error) => Err(error),
        }
    }
}

written_as_text!(Moment, "TimeOrDate", "Since the start, such as 1h30m; or a date, such as 2026-11-27T09:00:00Z.");

/// Any value. Its key is read from the document itself, where each value knows its line.
#[derive(Debug, serde::Deserialize, JsonSchema)]
pub(crate) struct AnyValue(#[schemars(with = "serde_json::Value")] IgnoredAny);

/// A single word or number, or a map. Unlike with serde's `untagged`, errors keep their place.
#[derive(Clone, Copy, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub(crate) enum WordOr<W, M> {
    Word(W),
    Map(M),
}

impl<'de, W: de::DeserializeOwned, M: Deserialize<'de>> Deserialize<'de> for WordOr<W, M> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<W, M>(PhantomData<(W, M)>);

        impl<'de, W: de::DeserializeOwned, M: Deserialize<'de>> de::Visitor<'de> for Either<W, M> {
            type Value = WordOr<W, M>;

            fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str("a single value or a map")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<Self::Value, E> {
                let node = Node::string(word, &Origin::flag(""));
                W::deserialize(&node).map(WordOr::Word).map_err(E::custom)
            }

            fn visit_i64<E: de::Error>(self, number: i64) -> Result<Self::Value, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_f64<E: de::Error>(self, number: f64) -> Result<Self::Value, E> {
                self.visit_str(&number.to_string())
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                M::deserialize(MapAccessDeserializer::new(map)).map(WordOr::Map)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}
