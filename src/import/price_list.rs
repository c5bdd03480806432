//! A CSV file of instance types and their prices, read as the entries of `cluster.instanceTypes`.

use crate::base::{Origin, Result, text};
use crate::document::{Node, Source};
use csv::{ReaderBuilder, StringRecord, Trim};
use std::collections::HashMap;

/// The header is looked for in so many lines.
const MOST_LINES_ABOVE: usize = 20;

#[derive(Clone, Copy, PartialEq)]
enum Cell {
    Text,
    Price,
    /// Cores or a count.
    Number,
    /// With the unit that the title gives, if it gives one.
    Memory(&'static str),
}

/// Each key, what its cells hold, and the titles that mean it, in lower case without spaces or signs. The first wins.
const COLUMNS: [(&str, Cell, &[&str]); 10] = [
    ("name", Cell::Text, &["apiname", "instancetype", "machinetype", "vmsize", "type", "name"]),
    ("cpu", Cell::Number, &["cpu", "allocatablecpu"]),
    ("capacity.cpu", Cell::Number, &["vcpu", "vcpus", "cores"]),
    ("memory", Cell::Memory(""), &["memory", "allocatablememory", "instancememory"]),
    ("memory", Cell::Memory("Gi"), &["memorygib", "memorygb", "memoryingib"]),
    ("memory", Cell::Memory("Mi"), &["memorymib", "memorymb", "memoryinmib"]),
    ("pods", Cell::Number, &["pods", "maxpods"]),
    (r#"devices["nvidia.com/gpu"]"#, Cell::Number, &["gpus", "gpu"]),
    ("price", Cell::Price, &["price", "hourlyprice", "priceperhour", "ondemand", "ondemandprice", "linuxondemandcost"]),
    ("spotPrice", Cell::Price, &["spotprice", "spot", "linuxspotaveragecost", "linuxspotminimumcost"]),
];
const EXAMPLE: &str = "name,cpu,memory,pods,price,spotPrice";
/// A price list has these for a type that is not on offer.
const BLANKS: [&str; 5] = ["", "-", "n/a", "unavailable", "none"];

struct Column {
    place: usize,
    key: &'static str,
    cell: Cell,
}

/// One map for each row that has a price. Each value knows its line.
pub(crate) fn read(source: &Source) -> Result<Vec<Node>> {
    let rows = |separator: u8| {
        let mut reader = ReaderBuilder::new();
        reader.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All).comment(Some(b'#'));
        reader.from_reader(source.text.as_bytes()).into_records().map_while(std::result::Result::ok)
    };
    for separator in [b',', b';', b'\t'] {
        let mut rows = rows(separator);
        let Some((header, columns)) =
            rows.by_ref().take(MOST_LINES_ABOVE).find_map(|row| Some((row.clone(), columns(&row)?)))
        else {
            continue;
        };
        let mut entries = Vec::new();
        for row in rows.filter(|row| *row != header && row.iter().any(|cell| !cell.is_empty())) {
            let origin = source.origin.at_line(row.position().map_or(0, |position| position.line()));
            if row.len() != header.len() {
                let error =
                    origin.error(format!("this row has {} cells, and the header has {}", row.len(), header.len()));
                return Err(error.fix("give each row every column, and write decimals with a point"));
            }
            entries.push(entry(&row, &columns, &origin)?);
        }
        entries.retain(|entry| entry.get("price").or(entry.get("spotPrice")).is_some());
        if entries.is_empty() {
            return Err(source.origin.error("no row has a price").fix("give each type its price for an hour"));
        }
        check_repeats(&entries)?;
        return Ok(entries);
    }
    let error = source.origin.at_line(1).error("it has no header with a column of instance types and one of prices");
    Err(error.fix(format!("begin it with {EXAMPLE}; Nodes from kubectl go under `manifests`, or after -f")))
}

/// A list for all regions has each type many times, at other prices.
fn check_repeats(entries: &[Node]) -> Result<()> {
    let mut firsts = HashMap::new();
    for entry in entries {
        let name = entry.text_at("name").unwrap_or_default();
        let first = *firsts.entry(name).or_insert(entry);
        if first != entry {
            let error = entry.error(format!("{} differs from its row at {}", text::quoted(name), first.origin));
            return Err(error.fix("keep one row for each type: that of your region and operating system"));
        }
    }
    Ok(())
}

/// `None` if the row is not the header.
fn columns(row: &StringRecord) -> Option<Vec<Column>> {
    let plain = |title: &str| {
        let letters: String = title.to_lowercase().chars().filter(char::is_ascii_alphanumeric).collect();
        letters.trim_end_matches("usd").trim_end_matches("eur").to_owned()
    };
    let titles: Vec<_> = row.iter().map(plain).collect();
    let find = |(key, cell, names): (&'static str, Cell, &[&str])| {
        let place = names.iter().find_map(|name| titles.iter().position(|title| title == name))?;
        Some(Column { place, key, cell })
    };
    let mut columns: Vec<_> = COLUMNS.into_iter().filter_map(find).collect();
    let has = |key: &str| columns.iter().any(|column| column.key == key);
    if !has("name") || !has("price") && !has("spotPrice") {
        return None;
    }
    // Beside vCPUs, the memory is that of the whole machine too.
    if has("capacity.cpu") && !has("cpu") {
        columns.iter_mut().filter(|column| column.key == "memory").for_each(|column| column.key = "capacity.memory");
    }
    Some(columns)
}

fn entry(row: &StringRecord, columns: &[Column], origin: &Origin) -> Result<Node> {
    let mut entry = Node::map([], origin);
    for column in columns {
        let written = &row[column.place];
        if !BLANKS.contains(&written.to_lowercase().as_str()) {
            entry.set(&column.key.parse()?, value(written, column.cell, origin)?)?;
        }
    }
    Ok(entry)
}

/// Reads cells such as `$0.096 hourly`, `0,096`, `4 vCPUs`, `3920m` and `16 GiB`.
fn value(written: &str, cell: Cell, origin: &Origin) -> Result<Node> {
    if cell == Cell::Text {
        return Ok(Node::string(written, origin));
    }
    let refuse =
        |problem: &str, remedy: &str| Err(origin.error(format!("{} {problem}", text::quoted(written))).fix(remedy));
    let bare = written.trim_matches(|it: char| "$€£\u{fffd}".contains(it) || it.is_whitespace());
    // A spreadsheet may write a small price with an exponent.
    let is_number = bare.starts_with(|it: char| it.is_ascii_digit()) && bare.parse::<f64>().is_ok_and(f64::is_finite);
    let unit_begins = bare.find(|it: char| !is_number && !it.is_ascii_digit() && !".,".contains(it));
    let (digits, unit) = bare.split_at(unit_begins.unwrap_or(bare.len()));
    let may_be_thousands = digits.split_once(',').is_some_and(|(whole, rest)| whole != "0" && rest.len() == 3);
    if may_be_thousands && cell != Cell::Price {
        return refuse("could have a decimal comma or a separator of thousands", "write it without a comma");
    }
    let Ok(number) = digits.replace(',', ".").parse::<f64>() else {
        return refuse("is not a number of zero or more", "write one, like 0.096, 3920m or 16Gi");
    };
    let unit = match (cell, unit.trim()) {
        (Cell::Price, "" | "hourly" | "USD" | "EUR" | "/h" | "/hr" | "per hour") => "",
        (Cell::Price, _) => return refuse("is not a price for an hour", "give the price for an hour, like 0.096"),
        (Cell::Memory(""), "") if number < 1e6 => {
            return refuse("has no unit", "write it like 16Gi, or call the column `memory GiB`");
        }
        (Cell::Memory(unit), "") => unit,
        (Cell::Memory(_), "GiB" | "GB") => "Gi",
        (Cell::Memory(_), "MiB" | "MB") => "Mi",
        (Cell::Number, unit) if unit.starts_with("vCPU") => "",
        (_, unit) => unit,
    };
    Ok(Node::plain(format!("{number}{unit}"), origin))
}
