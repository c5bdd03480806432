//! The views of results that several commands show.

pub(crate) mod advice;
pub(crate) mod changes;
pub(crate) mod comparison;
pub(crate) mod edits;
pub(crate) mod preparation;
pub(crate) mod run;
