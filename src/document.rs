//! YAML and JSON as one tree in which every value remembers where it was written.
//!
//! Scenarios and manifests are both read into it, patched in it, and decoded from it, so an error
//! found at any of those steps can name its file and line, or its flag.

mod decode;
mod layout;
mod node;
mod parse;
mod path;
mod rewrite;
mod scalars;
mod source;
pub(crate) mod yaml;

pub(crate) use node::{Node, Value};
pub(crate) use parse::{parse, parse_each, parse_value};
pub(crate) use path::KeyPath;
pub(crate) use rewrite::rewrite;
pub(crate) use scalars::written_as_text;
pub(crate) use source::Source;
