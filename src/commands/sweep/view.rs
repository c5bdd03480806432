//! A sweep for the terminal, for programs and for the report.

mod charts;
mod files;

use crate::base::text::{count, number};
use crate::base::{Result, Warning, text};
use crate::commands::Answer;
use crate::commands::sweep::{Row, Shard, Sweep};
use crate::render::blocks::{Table, Tone, Verdict};
use crate::render::chart::{HeatMap, Scatter};
use crate::render::console::Page;
use crate::render::html::{Report, Section};
use crate::render::output::{Artifact, OutputFolder, WriteList};
use crate::render::{assumptions, figures, footer};
use crate::results::Summary;
use crate::results::figure::{Figure, difference, is_lower};
use crate::results::gate::Check;
use crate::scenario::{Setting, Variant};
use crate::study::comparison::Comparison;
use crate::views::run::summary;

/// A longer front is thinned evenly on the terminal.
const MOST_LINES: usize = 20;

impl Answer for Sweep {
    fn page(&self) -> Page {
        Ranking::of(self).page()
    }

    fn json(&self) -> impl serde::Serialize {
        files::json(self)
    }

    fn warnings(&self) -> Vec<&Warning> {
        self.notes.warnings.iter().collect()
    }

    fn passes(&self) -> bool {
        self.rows.is_empty() || self.rows.iter().any(Row::meets_requirements)
    }
}

impl Sweep {
    /// `compare` sets some candidates against the baseline, for the report.
    pub(super) fn write(
        &self,
        compare: impl FnOnce(Vec<Variant>) -> Result<Comparison>,
        folder: &mut OutputFolder,
        wanted: WriteList,
    ) -> Result<()> {
        if !wanted.is_empty() {
            folder.create("sweep.csv")?.fill(|out| files::write_csv(self, out))?;
        }
        if wanted.has(Artifact::Summary) {
            folder.write_json(Artifact::Summary.file_name(), &self.json())?;
        }
        let ranking = Ranking::of(self);
        ranking.write_charts(folder, wanted)?;
        if wanted.has(Artifact::Html) {
            let named =
                |(name, candidate): (&str, u64)| Variant { name: name.to_owned(), ..self.grid.variant(candidate) };
            ranking.report(&compare(ranking.highlights().into_iter().map(named).collect())?)?.write(folder)?;
        }
        Ok(())
    }
}

/// A sweep with its rows in the order of their cost.
struct Ranking<'a> {
    sweep: &'a Sweep,
    by_cost: Vec<&'a Row>,
}

impl<'a> Ranking<'a> {
    fn of(sweep: &'a Sweep) -> Self {
        Self { sweep, by_cost: sweep.by_cost() }
    }

    fn is_gated(&self) -> bool {
        self.by_cost.iter().any(|row| !row.checks.is_empty())
    }

    fn name(&self, row: &Row) -> String {
        self.sweep.grid.variant(row.candidate).name
    }

    /// The cheapest that meets the requirements; without any, the cheapest with no failures.
    fn chosen(&self) -> Option<&'a Row> {
        if self.is_gated() {
            self.by_cost.iter().copied().find(|row| row.meets_requirements())
        } else {
            self.sweep.cheapest_without_failures()
        }
    }

    /// From the cheapest to the safest: each point's first row, and how many more share it.
    fn front(&self) -> Vec<(&'a Row, usize)> {
        let front: Vec<_> = self.by_cost.iter().copied().filter(|row| row.is_pareto).collect();
        let risk = |row: &Row| self.sweep.risk.of(&row.totals);
        front.chunk_by(|a, b| difference(risk(a), risk(b)) == 0.0).map(|equal| (equal[0], equal.len() - 1)).collect()
    }

    /// The cheapest of those with the least risk, where every kind of harm breaks a tie in turn.
    fn safest(&self) -> Option<&'a Row> {
        let figures: Vec<_> = [self.sweep.risk].into_iter().chain(Figure::harms(&self.sweep.plan)).collect();
        let is_safer = |row: &Row, other: &Row| is_lower(&figures, |it| it.of(&row.totals), |it| it.of(&other.totals));
        self.by_cost.iter().copied().reduce(|safest, row| if is_safer(row, safest) { row } else { safest })
    }

    /// The candidates whose timelines the report shows.
    fn highlights(&self) -> Vec<(&'static str, u64)> {
        let ends = [("cheapest", self.by_cost.first().copied()), ("safest", self.safest())];
        let mut highlights: Vec<(_, u64)> = Vec::new();
        for (name, row) in
            [(if self.is_gated() { "chosen" } else { "no failures" }, self.chosen())].into_iter().chain(ends)
        {
            let is_new = |row: &&Row| highlights.iter().all(|(_, known)| *known != row.candidate);
            highlights.extend(row.filter(is_new).map(|row| (name, row.candidate)));
        }
        highlights
    }

    fn subtitle(&self) -> String {
        let part = match self.sweep.grid.shard {
            Shard::WHOLE => String::new(),
            Shard { index, count } => format!(" of shard {index}/{count}"),
        };
        format!(
            "{}, {}{part}",
            summary::subject(&self.sweep.plan),
            count(number(self.by_cost.len() as f64), "candidate")
        )
    }

    fn verdict(&self) -> Verdict {
        let (sweep, front) = (self.sweep, self.front());
        let cost = |row: &Row| sweep.cost.of(&row.totals);
        let in_brief = |summary: &Summary| {
            let paid = sweep.cost.in_a_headline();
            let (amount, unit) =
                (paid.written(paid.of(summary)), if paid == sweep.cost { paid.label } else { "a month" });
            format!("{amount} {unit}, {}", figures::service_in_brief(&summary.figures))
        };
        let told = |row: &Row| {
            let change = sweep.cost.change(sweep.cost.of(&sweep.baseline), cost(row));
            let change = change.map(|change| format!("; {} {change}", sweep.cost.label)).unwrap_or_default();
            format!("{}: {}{change}", self.name(row), in_brief(&row.totals))
        };
        let mut details = vec![format!("The baseline: {}", in_brief(&sweep.baseline))];
        let nearest = self.by_cost.iter().min_by(|a, b| Check::miss(&a.checks).total_cmp(&Check::miss(&b.checks)));
        let (tone, headline) = match (self.chosen(), nearest, self.by_cost.first().zip(self.safest())) {
            (Some(chosen), ..) if self.is_gated() => {
                let passing = self.by_cost.iter().filter(|row| row.meets_requirements()).count();
                details.push(format!("{passing} of {} meet the requirements on this one seed", self.by_cost.len()));
                let unfailing = self.sweep.cheapest_without_failures().filter(|row| row.candidate != chosen.candidate);
                details.extend(unfailing.map(|row| format!("The cheapest with no failures is {}", told(row))));
                (Tone::Good, format!("The cheapest that meets the requirements is {}", told(chosen)))
            }
            (None, Some(nearest), _) if self.is_gated() => {
                details.push(format!("The nearest, {}, {}", self.name(nearest), figures::outcome(&nearest.checks).1));
                (Tone::Bad, "No candidate meets the requirements".to_owned())
            }
            (.., None) => (Tone::Caution, "This shard has no valid candidate".to_owned()),
            (.., Some((cheapest, safest))) if sweep.cost.change(cost(cheapest), cost(safest)).is_none() => {
                (Tone::Plain, format!("No candidate is cheaper or safer than {}", told(safest)))
            }
            (chosen, _, Some((cheapest, safest))) => {
                for (word, row) in [("cheapest", *cheapest), ("safest", safest)] {
                    if chosen.is_none_or(|chosen| chosen.candidate != row.candidate) {
                        details.push(format!("The {word} is {}", told(row)));
                    }
                }
                let trade_offs = format!("Pareto front has {}", count(front.len(), "trade-off"));
                match chosen {
                    Some(row) => (Tone::Good, format!("The cheapest with no failures is {}", told(row))),
                    None if sweep.baseline.figures.requests > 0.0 => {
                        (Tone::Caution, format!("Some load fails with every candidate. The {trade_offs}"))
                    }
                    None => (Tone::Plain, format!("The {trade_offs}")),
                }
            }
        };
        details.extend(sweep.cost.ratio(&sweep.baseline));
        Verdict { tone, headline, details }
    }

    fn front_title(&self) -> String {
        format!("Pareto front: {} against {}", self.sweep.cost.label, self.sweep.risk.label)
    }

    fn columns(&self) -> Vec<Figure> {
        let mut shown = Figure::shown_for(&self.sweep.baseline, self.sweep.cost);
        let left_out = [Figure::FAILED_REQUESTS, Figure::PEAK_WAIT, Figure::CORE_HOURS, Figure::GIB_HOURS];
        shown.retain(|figure| !left_out.contains(figure));
        shown.extend(Some(self.sweep.risk).filter(|risk| !shown.contains(risk)));
        shown
    }

    /// A table that sorts its settings in the order in which they were given, and its figures by their values.
    fn section(&self, title: String, rows: Vec<(&'a Row, usize)>) -> Section {
        let columns = self.columns();
        let keys = |(row, _): &(&Row, usize)| {
            let places = self.sweep.grid.places(row.candidate).into_iter().map(|place| place as f64);
            places.chain(columns.iter().map(|figure| figure.of(&row.totals))).collect()
        };
        Section::sortable(title, self.table(rows.iter().copied()), rows.iter().map(keys).collect())
    }

    /// Each row comes with the number of others that it stands for.
    fn table(&self, rows: impl Iterator<Item = (&'a Row, usize)>) -> Table {
        let shown = self.columns();
        let figures = |summary: &Summary| -> Vec<_> { shown.iter().map(|it| it.written(it.of(summary))).collect() };
        let row = |(row, equals): (&Row, usize)| {
            let settings = self.sweep.grid.variant(row.candidate).settings;
            let mut cells: Vec<_> = settings.iter().map(Setting::value_text).chain(figures(&row.totals)).collect();
            let result = self.is_gated().then(|| if row.meets_requirements() { "met" } else { "missed" }.to_owned());
            let equals = (equals > 0).then(|| format!("and {equals} equal"));
            cells.push(result.into_iter().chain(equals).collect::<Vec<_>>().join(", "));
            (if row.meets_requirements() { Tone::Plain } else { Tone::Caution }, cells)
        };
        let paths = self.sweep.grid.axes.iter().map(|axis| axis.path.as_str());
        let last = if self.is_gated() { "requirements" } else { "" };
        let header = paths.chain(shown.iter().map(|figure| figure.label)).chain([last]);
        Table { header: header.map(str::to_owned).collect(), rows: rows.map(row).collect() }
    }

    fn page(&self) -> Page {
        let mut page = Page::default();
        page.verdict(&self.sweep.plan.name, &self.subtitle(), &self.verdict());
        let front = self.front();
        let shown = front.len().min(MOST_LINES);
        let rows = (0..shown).map(|line| front[line * (front.len() - 1) / (shown - 1).max(1)]);
        let thinned = if shown < front.len() { format!(" ({shown} of {})", front.len()) } else { String::new() };
        page.titled_table(&(self.front_title() + &thinned), &self.table(rows));
        assumptions::show(&mut page, &self.sweep.notes.assumptions, self.by_cost.iter().map(|row| &row.totals));
        footer::written(&mut page, &self.sweep.written);
        page
    }

    /// `highlights` sets the baseline against [`Ranking::highlights`].
    fn report(&self, highlights: &Comparison) -> Result<Report> {
        // The page has the title and the subtitle already.
        let scatter = Scatter { title: String::new(), subtitle: String::new(), ..self.scatter() };
        let mut sections = vec![
            Section::picture("Cost against risk", |width| scatter.draw(width))?,
            self.section(self.front_title(), self.front()),
        ];
        for (_, title, map) in self.heat_maps() {
            let map = HeatMap { title: String::new(), subtitle: String::new(), ..map };
            sections.push(Section::picture(title, |width| map.draw(width))?);
        }
        let named =
            self.highlights().into_iter().map(|(name, it)| format!("{name} ({})", self.sweep.grid.variant(it).name));
        sections.extend(highlights.timeline_sections(&format!("The baseline against {}", text::list(named))));
        let all = self.by_cost.iter().map(|row| (*row, 0)).collect();
        sections.push(self.section("All candidates, the cheapest first".to_owned(), all));
        Ok(Report { subtitle: self.subtitle(), ..highlights.frame(self.verdict(), sections) })
    }
}
