//! Standard output and error. Colour is dropped for pipes and under `NO_COLOR`.

use crate::base::{Error, Result, text};
use anstyle::{AnsiColor, Style};
use std::fmt::Display;
use std::io::{ErrorKind, Write};

pub(crate) const STRONG: Style = Style::new().bold();
pub(crate) const FAINT: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Text for a terminal. Control characters are replaced, so that users' text cannot control the terminal.
#[derive(Debug, Default)]
pub(crate) struct Page {
    brief: String,
    /// What `--verbose` shows.
    full: String,
}

impl Page {
    pub(crate) fn styled(&mut self, style: Style, content: impl Display) -> &mut Self {
        let content = content.to_string();
        let lines: Vec<_> = content.split('\n').map(text::printable).collect();
        let styled = format!("{style}{}{style:#}", lines.join("\n"));
        self.brief += &styled;
        self.full += &styled;
        self
    }

    /// Adds `brief`, and under `--verbose` `full` in its place.
    pub(crate) fn either(&mut self, brief: Page, full: Page) {
        self.brief += &brief.brief;
        self.full += &full.full;
    }

    pub(crate) fn text(&mut self, content: impl Display) -> &mut Self {
        self.styled(Style::new(), content)
    }

    /// Adds text and ends the line.
    pub(crate) fn line(&mut self, content: impl Display) -> &mut Self {
        self.text(content).text("\n")
    }

    /// A blank line, then a bold one.
    pub(crate) fn heading(&mut self, content: impl Display) -> &mut Self {
        self.line("").styled(STRONG, content).line("")
    }

    /// Left-aligned columns without rules.
    pub(crate) fn table(
        &mut self,
        indent: usize,
        header: impl IntoIterator<Item = impl ToString>,
        rows: impl Iterator<Item = Vec<String>>,
    ) {
        let mut table = comfy_table::Table::new();
        for row in std::iter::once(header.into_iter().map(|name| name.to_string()).collect()).chain(rows) {
            table.add_row(row.iter().map(|cell: &String| text::printable(cell)));
        }
        table.load_style(comfy_table::presets::NOTHING);
        table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 3)));
        for line in table.lines() {
            self.line(format!("{:indent$}{}", "", line.trim_end()));
        }
    }

    pub(crate) fn print(&self, is_verbose: bool) -> Result<()> {
        ignore_closed_pipe(anstream::stdout().write_all(if is_verbose { &self.full } else { &self.brief }.as_bytes()))
    }

    fn print_to_stderr(&self) {
        // If standard error cannot be written, there is nowhere left to report that.
        let _ = anstream::stderr().write_all(self.full.as_bytes());
    }
}

/// Prints text that a program will read, exactly as it is.
pub(crate) fn print_raw(content: &str) -> Result<()> {
    stream(|out| out.write_all(content.as_bytes()))
}

/// Like [`print_raw`], for more than is worth holding in memory.
pub(crate) fn stream(content: impl FnOnce(&mut dyn Write) -> std::io::Result<()>) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    ignore_closed_pipe(content(&mut stdout).and_then(|()| stdout.flush()))
}

pub(crate) fn print_json(value: &impl serde::Serialize) -> Result<()> {
    stream(|out| write_json(out, value))
}

/// One indented JSON document and a final newline.
pub(crate) fn write_json(out: &mut dyn Write, value: &impl serde::Serialize) -> std::io::Result<()> {
    let mut out = std::io::BufWriter::new(out);
    serde_json::to_writer_pretty(&mut out, value)?;
    out.write_all(b"\n")?;
    out.flush()
}

/// A remark for the person at the terminal, kept out of what a pipe gets.
pub(crate) fn note(note: impl Display) {
    Page::default().line(note).print_to_stderr();
}

pub(crate) fn warn(warning: impl Display) {
    Page::default().styled(CAUTION, "warning: ").line(warning).print_to_stderr();
}

pub(crate) fn error(error: impl Display) {
    Page::default().styled(BAD, "error: ").line(error).print_to_stderr();
}

/// A reader that stops early, as `head` does, is no failure.
fn ignore_closed_pipe(outcome: std::io::Result<()>) -> Result<()> {
    match outcome {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}
