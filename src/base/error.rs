//! Errors that name the file, the line and the remedy.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

/// The result of anything in this crate that can refuse its input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Where a value was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A flag, or a command that sets a value as a flag would.
    Flag(Arc<str>),
    /// A file or other text, as a whole or at one line.
    Document(Arc<str>, Option<u64>),
}

impl Origin {
    pub(crate) fn flag(name: impl AsRef<str>) -> Self {
        Self::Flag(name.as_ref().into())
    }

    pub(crate) fn document(name: impl AsRef<str>) -> Self {
        Self::Document(name.as_ref().into(), None)
    }

    pub(crate) fn file(path: &Path) -> Self {
        Self::document(path.display().to_string())
    }

    pub(crate) fn at_line(&self, line: u64) -> Self {
        Self::Document(self.name().clone(), Some(line))
    }

    pub(crate) fn is_flag(&self) -> bool {
        matches!(self, Self::Flag(_))
    }

    pub(crate) fn name(&self) -> &Arc<str> {
        let (Self::Flag(name) | Self::Document(name, _)) = self;
        name
    }

    pub(crate) fn line(&self) -> Option<u64> {
        match self {
            Self::Flag(_) => None,
            Self::Document(_, line) => *line,
        }
    }

    pub(crate) fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line() {
            Some(line) => write!(f, "{}:{line}", self.name()),
            None => f.write_str(self.name()),
        }
    }
}

/// Input that cannot be used, or a read or write that failed.
///
/// It displays as `file:line: what is wrong`, with the remedy on a second line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    origin: Option<Origin>,
    message: String,
    remedy: Option<String>,
}

impl Error {
    #[cold]
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { origin: None, message: message.into(), remedy: None }))
    }

    /// A failed file operation; `action` reads like "read" or "write".
    pub(crate) fn io(action: &str, path: &Path, cause: &std::io::Error) -> Self {
        let error = Origin::file(path).error(format!("cannot {action} it: {cause}"));
        match cause.kind() {
            std::io::ErrorKind::NotFound => {
                error.fix("check the path; in a scenario it is relative to the scenario file")
            }
            _ => error,
        }
    }

    /// Sets the error's place, unless it has one already, since the innermost place is the most exact.
    pub(crate) fn at(mut self, origin: &Origin) -> Self {
        self.0.origin.get_or_insert_with(|| origin.clone());
        self
    }

    /// Says what to do about it.
    pub(crate) fn fix(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }

    /// Puts the name of the setting or step in front of the message.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.message = format!("{subject}: {}", self.0.message);
        self
    }

    pub(crate) fn origin(&self) -> Option<&Origin> {
        self.0.origin.as_ref()
    }

    /// The file, or the flag, that holds the fault.
    pub fn file(&self) -> Option<&str> {
        self.0.origin.as_ref().map(|origin| &**origin.name())
    }

    /// The line of [`Error::file`], counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.0.origin.as_ref()?.line()
    }

    /// What is wrong.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to do about it.
    pub fn remedy(&self) -> Option<&str> {
        self.0.remedy.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(origin) = &self.0.origin {
            write!(f, "{origin}: ")?;
        }
        f.write_str(&self.0.message)?;
        match &self.0.remedy {
            Some(remedy) => write!(f, "\n  fix: {remedy}"),
            None => Ok(()),
        }
    }
}

impl std::error::Error for Error {}
