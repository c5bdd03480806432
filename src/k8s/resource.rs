//! The resources that pods request and metrics-server measures.

use crate::base::Quantity;
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Resource {
    Cpu,
    Memory,
    /// The API server takes any name, but metrics-server never has a value for it.
    Other(String),
}

impl Resource {
    pub(crate) fn named(name: &str) -> Self {
        match name {
            "cpu" => Self::Cpu,
            "memory" => Self::Memory,
            other => Self::Other(other.to_owned()),
        }
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Cpu => "cpu",
            Self::Memory => "memory",
            Self::Other(name) => name,
        }
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// Requests or limits.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Resources {
    /// Cores, such as 500m.
    pub(crate) cpu: Option<Quantity>,
    /// Bytes, such as 512Mi.
    pub(crate) memory: Option<Quantity>,
}

impl Resources {
    pub(crate) fn get(&self, resource: &Resource) -> Option<Quantity> {
        match resource {
            Resource::Cpu => self.cpu,
            Resource::Memory => self.memory,
            Resource::Other(_) => None,
        }
    }

    /// Fills what is missing from `fallback`.
    pub(crate) fn or(self, fallback: Self) -> Self {
        Self { cpu: self.cpu.or(fallback.cpu), memory: self.memory.or(fallback.memory) }
    }
}
