//! What may make a result mislead.

use super::Origin;
use std::fmt;

/// A warning gets its own variant if some command treats it specially, so that no code has to match on its text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Warning {
    /// What a pod can serve was guessed; `key` would set it.
    GuessedCapacity { key: String },
    /// Much of a trace has no data. `gaps` describes the gaps, and `filling` says how they were filled.
    Gaps { file: Origin, percent: u32, gaps: String, filling: &'static str },
    /// The scenario's own `doubt`, which comes before any answer.
    Doubt(String),
    /// Shown as it is, by every command.
    Plain(String),
}

impl Warning {
    pub(crate) fn is_doubt(&self) -> bool {
        matches!(self, Self::Doubt(_))
    }
}

impl<T: Into<String>> From<T> for Warning {
    fn from(words: T) -> Self {
        Self::Plain(words.into())
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::GuessedCapacity { key } => write!(
                f,
                "what a pod can serve is a guess, and so are overload and failures: set `{key}`, or fit it with \
                 `hpasim calibrate`"
            ),
            Self::Gaps { file, percent, gaps, filling } => write!(
                f,
                "{file}: {percent}% of the time has no data ({gaps}), and {filling}; choose with `--gaps hold` or \
                 `--gaps zero`"
            ),
            Self::Doubt(words) | Self::Plain(words) => f.write_str(words),
        }
    }
}

impl serde::Serialize for Warning {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
