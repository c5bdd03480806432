//! A place in the document, from which keys are named in errors and assumptions.

use crate::base::{Error, Millis, Notes, Origin, Quantity, Result, text};
use crate::document::{KeyPath, Node};
use crate::scenario::format::{ScenarioFile, ServiceFile};
use crate::scenario::{Draft, Selected};
use std::fmt::Display;
use std::ops::RangeInclusive;

#[derive(Clone)]
pub(in crate::scenario) struct Scope<'a> {
    document: &'a Node,
    /// This is empty, or a path that ends in a dot.
    prefix: String,
}

impl<'a> Scope<'a> {
    pub(in crate::scenario) fn top(document: &'a Node) -> Self {
        Self { document, prefix: String::new() }
    }

    pub(in crate::scenario) fn below(&self, path: impl Display) -> Self {
        let path = path.to_string();
        Self {
            document: self.document,
            prefix: if path.is_empty() { self.prefix.clone() } else { format!("{}{path}.", self.prefix) },
        }
    }

    /// Returns the scope below a key that the user named, which may hold dots or any other character.
    pub(super) fn named(&self, section: &str, name: &str) -> Self {
        self.below(KeyPath::default().key(section).key(name))
    }

    /// Returns a key's whole path, as `--set` takes it. An empty `path` gives that of the scope itself.
    pub(super) fn key(&self, path: &str) -> String {
        format!("{}{path}", self.prefix).trim_end_matches('.').to_owned()
    }

    pub(super) fn node(&self, path: &str) -> Option<&'a Node> {
        self.document.at(&self.key(path))
    }

    pub(in crate::scenario) fn origin(&self, path: &str) -> &'a Origin {
        self.document.origin_of(&self.key(path))
    }

    /// `complaint` continues a sentence that starts with the key.
    pub(in crate::scenario) fn error(&self, path: &str, complaint: impl Display) -> Error {
        self.origin(path).error(format!("{} {complaint}", text::quoted(&self.key(path))))
    }

    /// The value given, or else `default`, which is noted.
    pub(super) fn or_assume<T: Display>(
        &self,
        notes: &mut Notes,
        path: &str,
        given: Option<T>,
        default: T,
        reason: &str,
    ) -> T {
        given.unwrap_or_else(|| {
            notes.assume(self.key(path), &default, reason);
            default
        })
    }

    pub(super) fn within(&self, path: &str, value: f64, range: RangeInclusive<f64>) -> Result<f64> {
        if range.contains(&value) {
            return Ok(value);
        }
        let written = |value: f64| {
            if value == 0.0 || (1e-6..1e15).contains(&value.abs()) { text::number(value) } else { format!("{value:e}") }
        };
        let limits = format!("give a value from {} to {}", written(*range.start()), written(*range.end()));
        Err(self.error(path, format!("is {}, which is out of range", written(value))).fix(limits))
    }

    /// Checks an amount of cores or bytes, which is zero if it is not given.
    pub(super) fn amount(&self, path: &str, given: Option<Quantity>) -> Result<f64> {
        self.within(path, given.map_or(0.0, Quantity::as_f64), 0.0..=1e15)
    }

    pub(super) fn positive(&self, path: &str, length: Millis) -> Result<Millis> {
        if length > Millis::ZERO { Ok(length) } else { Err(self.error(path, "is zero").fix("give it at least 1ms")) }
    }

    pub(super) fn limit_count(&self, path: &str, count: usize, most: usize, what: &str, remedy: &str) -> Result<()> {
        if count <= most {
            return Ok(());
        }
        let [count, most] = [count, most].map(|it| text::number(it as f64));
        Err(self.error(path, format!("has {count} {what}; the limit is {most}")).fix(remedy))
    }

    /// Refuses a run in which something that recurs every `period` would happen over `most` times.
    pub(super) fn limit_steps(
        &self,
        path: &str,
        duration: Millis,
        period: Millis,
        most: i64,
        what: &str,
    ) -> Result<Millis> {
        let steps = duration.0 / self.positive(path, period)?.0;
        if steps <= most {
            return Ok(period);
        }
        let complaint = format!(
            "makes {} {what} (one every {period} for {duration}); the limit is {}",
            text::number(steps as f64),
            text::number(most as f64)
        );
        Err(self.error(path, complaint).fix("shorten `duration`, or lengthen the period"))
    }
}

/// A service's part of the document, if the scenario describes it.
pub(super) fn parts<'a, 'd>(
    draft: &'d Draft,
    file: &'a ScenarioFile,
    selected: &Selected,
) -> Option<(Scope<'d>, &'a ServiceFile)> {
    let section = selected.section.as_ref()?;
    Some((
        Scope::top(&draft.document).below(section),
        file.services.get(if section.is_empty() { "" } else { &selected.name })?,
    ))
}
