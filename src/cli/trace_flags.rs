//! The keys of a `trace` as flags, for every command that reads a traffic file.

use crate::base::Origin;
use crate::document::Node;
use clap::Args;

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Reading the traffic file")]
pub(super) struct TraceFlags {
    /// The column or series to read; with `*` in it, all that match are summed
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The column that holds the times
    #[arg(long, value_name = "NAME")]
    time_column: Option<String>,
    /// How times are written, such as '%d.%m.%Y %Hh%M'; the usual forms need none
    #[arg(long, value_name = "FORMAT")]
    time_format: Option<String>,
    /// Multiply every value
    #[arg(long, value_name = "FACTOR", allow_negative_numbers = true)]
    scale: Option<String>,
    /// Begin here: an offset from the file's first time (2d), or a date
    #[arg(long, value_name = "WHEN")]
    pub(super) from: Option<String>,
    /// End here: an offset from the file's first time (3d), or a date
    #[arg(long, value_name = "WHEN")]
    to: Option<String>,
    /// What a value is: an amount per duration (1s, 1m), per `sample`, or a `counter`; `row` counts rows
    #[arg(long, value_name = "WHAT")]
    per: Option<String>,
    /// The time between samples [default: their median spacing]
    #[arg(long, value_name = "DURATION")]
    step: Option<String>,
    /// What fills a gap: hold or zero [default: rates hold, counts are zero]
    #[arg(long, value_name = "FILL")]
    gaps: Option<String>,
    /// The zone of the traffic's times that name none, such as Europe/Berlin or +05:30 [default: UTC]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true)]
    timezone: Option<String>,
    /// The order in dates such as 03/04/2025: dmy or mdy
    #[arg(long, value_name = "ORDER")]
    date_order: Option<String>,
    /// The decimal mark in numbers such as 1,234: point or comma
    #[arg(long, value_name = "MARK")]
    decimal: Option<String>,
}

impl TraceFlags {
    /// The flags that were given, under their keys in a scenario.
    pub(super) fn to_node(&self) -> Node {
        let flags = [
            ("column", "--column", &self.column),
            ("timeColumn", "--time-column", &self.time_column),
            ("timeFormat", "--time-format", &self.time_format),
            ("scale", "--scale", &self.scale),
            ("from", "--from", &self.from),
            ("to", "--to", &self.to),
            ("per", "--per", &self.per),
            ("step", "--step", &self.step),
            ("gaps", "--gaps", &self.gaps),
            ("timezone", "--timezone", &self.timezone),
            ("dateOrder", "--date-order", &self.date_order),
            ("decimal", "--decimal", &self.decimal),
        ];
        let given = flags.into_iter().filter_map(|(key, flag, value)| {
            let (value, origin) = (value.as_ref()?, Origin::flag(flag));
            Some((key, if key == "scale" { Node::plain(value, &origin) } else { Node::string(value, &origin) }))
        });
        Node::map(given, &Origin::flag("the command line"))
    }
}
