//! Reads what was typed into the page. It becomes a number, a choice or a quoted word, and never YAML of its own.

use crate::base::{Origin, Result, text};
use crate::document::Node;
use serde::Serialize;
use serde_json::{Map, Value, json};
use std::fmt::Display;

/// A list of maps, which the page edits as rows. What is typed is a JSON list of lists of texts.
#[derive(Debug, Serialize)]
pub(super) struct Rows {
    /// What one row is.
    noun: &'static str,
    fewest: usize,
    columns: &'static [Column],
}

#[derive(Debug, Serialize)]
struct Column {
    #[serde(skip)]
    key: &'static str,
    label: &'static str,
    #[serde(flatten)]
    cell: Cell,
    /// What a new row has. If that is empty, the key may be left out.
    example: &'static str,
}

#[derive(Debug, Serialize)]
#[serde(tag = "input", content = "choices", rename_all = "camelCase")]
enum Cell {
    Number,
    Text,
    Choice(&'static [&'static str]),
}

pub(super) const POLICIES: Rows = Rows {
    noun: "policy",
    fewest: 1,
    columns: &[
        Column { key: "type", label: "type", cell: Cell::Choice(&["Pods", "Percent"]), example: "Pods" },
        Column { key: "value", label: "value", cell: Cell::Number, example: "4" },
        Column { key: "periodSeconds", label: "seconds", cell: Cell::Number, example: "60" },
    ],
};

pub(super) const WINDOWS: Rows = Rows {
    noun: "window",
    fewest: 0,
    columns: &[
        Column { key: "start", label: "start", cell: Cell::Text, example: "55 8 * * 1-5" },
        Column { key: "end", label: "end", cell: Cell::Text, example: "30 9 * * 1-5" },
        Column { key: "min", label: "pods", cell: Cell::Number, example: "10" },
        Column { key: "timeZone", label: "another zone", cell: Cell::Text, example: "" },
    ],
};

impl Rows {
    /// The list, as after `--set`.
    pub(super) fn read(&self, typed: &str, origin: &Origin) -> Result<String> {
        let rows: Vec<Vec<String>> = serde_json::from_str(typed).map_err(|_| origin.error("this is not a list"))?;
        let mut list = Vec::new();
        for row in rows {
            let mut map = Map::new();
            for (Column { key, cell, example, .. }, typed) in self.columns.iter().zip(row) {
                let value = match cell {
                    Cell::Number => number(&typed, example, origin)?.to_string().parse().unwrap_or_default(),
                    Cell::Choice(choices) => json!(choice(&typed, choices, origin)?),
                    Cell::Text if !typed.trim().is_empty() => json!(typed.trim()),
                    Cell::Text if example.is_empty() => continue,
                    Cell::Text => return Err(origin.error(format!("type its {key}, such as {example}"))),
                };
                map.insert((*key).to_owned(), value);
            }
            list.push(Value::Object(map));
        }
        Ok(Value::Array(list).to_string())
    }

    /// The reverse of [`Rows::read`].
    pub(super) fn typed(&self, list: &Node) -> String {
        let row =
            |item: &Node| Value::from_iter(self.columns.iter().map(|it| item.text_at(it.key).unwrap_or_default()));
        Value::from_iter(list.items().iter().map(row)).to_string()
    }
}

/// People mean ten by `010`, which YAML would read as octal.
pub(super) fn number(typed: &str, example: &str, origin: &Origin) -> Result<f64> {
    let number = typed.trim().parse().ok().filter(|number: &f64| number.is_finite());
    number.ok_or_else(|| origin.error(format!("type a number here, such as {example}")))
}

pub(super) fn choice<'a>(typed: &'a str, choices: &[impl Display], origin: &Origin) -> Result<&'a str> {
    if choices.iter().any(|choice| choice.to_string() == typed) {
        Ok(typed)
    } else {
        Err(origin.error(format!("choose one of {}", text::list(choices))))
    }
}
