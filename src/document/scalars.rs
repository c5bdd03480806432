//! Lets the types that parse from text be decoded from a document and described in its schema.

use crate::base::{CpuTime, Millis, Quantity};

/// Implements `Deserialize` through `FromStr`, and `JsonSchema` as a string or a number.
macro_rules! written_as_text {
    ($type:ty, $name:literal, $description:literal) => {
        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        impl schemars::JsonSchema for $type {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                $name.into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": ["string", "number"], "description": $description})
            }
        }
    };
}
pub(crate) use written_as_text;

written_as_text!(Millis, "Duration", "Such as 250ms, 90s, 1h30m or 7d. A bare number is seconds.");
written_as_text!(CpuTime, "CpuTime", "CPU time in us, ms or s, such as 5ms.");
written_as_text!(Quantity, "Quantity", "A Kubernetes quantity, such as 500m or 512Mi.");
