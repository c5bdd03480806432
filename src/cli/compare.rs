//! `hpasim compare`.

use super::Verdict;
use super::contest::{run_all, write_all};
use super::input::{JobsArgs, SimulationArgs};
use crate::base::{Error, Notes, Origin, Result, text};
use crate::cli::progress;
use crate::commands::compare;
use crate::commands::compare::view::Comparison;
use crate::commands::compare::{BASELINE, Contender, Entry};
use crate::render::{console, footer};
use crate::results::gate::Gate;
use crate::scenario::{Scenario, Setting, Variant, Work};
use clap::{Args, value_parser};

const EXAMPLES: &str = "\
Examples:
  hpasim compare scenarios/scale-down-windows.yaml
  hpasim compare sale.yaml --variant patient:downWindow=600 --variant patient:min=4 --seeds 10
  hpasim compare sale.yaml --variant pr:manifests=pr/hpa.yaml --markdown \\
      --require 'failedPercent<=0.1'";

/// Each is held in memory for the chart, where more could not be told apart anyway.
const MOST_VARIANTS: usize = 100;

#[derive(Debug, Args)]
#[command(after_help = EXAMPLES, arg_required_else_help = true)]
pub(super) struct CompareCommand {
    /// A change to try, as after --set, or NAME:manifests=FILE. Repeats of a name add up. The scenario's `variants` come first
    #[arg(long = "variant", value_name = "NAME:PATH=VALUE")]
    variants: Vec<String>,
    /// Repeat over this many seeds and scrape offsets, and say which differences are within the noise
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u16).range(1..=1000))]
    seeds: u16,
    /// Print a pull-request comment in place of the text
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    jobs: JobsArgs,
    #[command(flatten)]
    args: SimulationArgs,
}

impl CompareCommand {
    pub(super) fn execute(self) -> Result<Verdict> {
        let scenario = self.args.load()?;
        let mut contenders = vec![Contender::baseline(&scenario)?];
        let gate = Gate::new(scenario.requirements()?, &contenders[0].plan)?;
        let mut inputs = Vec::new();
        let variants = self.variants(&scenario, &mut contenders[0].plan.notes)?;
        for variant in &variants {
            contenders.push(Contender::of(&scenario, variant)?);
            inputs.extend(variant.manifests.iter().flat_map(|manifests| manifests.files()).cloned());
        }
        let work: Work = contenders.iter().map(|contender| Work::of(&contender.plan)).sum();
        work.times(self.seeds.into())
            .check_all_runs("this comparison")
            .map_err(|error| error.fix("use fewer variants or --seeds, or a shorter `duration`"))?;
        inputs.extend(scenario.paths_read());
        let wanted = self.args.output.wanted();
        let mut folder = self.args.output.open(&contenders[0].plan.name, &inputs);

        let mut entries = run_all(&contenders, &gate, &mut folder, wanted)?;
        if let seeds @ 2.. = usize::from(self.seeds) {
            let bar = progress::of_runs((seeds - 1) * entries.len());
            self.jobs.run(|| compare::over_seeds(&scenario, &variants, &gate, &mut entries, seeds, &|| bar.inc(1)))?;
        }
        let notes = compare::notes(&contenders);
        let comparison = Comparison::new(&entries, &notes);
        let json = console::json(&comparison.json())?;
        if !wanted.is_empty() {
            folder.create("comparison.csv")?.fill(|out| comparison.write_csv(out))?;
        }
        let files = write_all(folder, wanted, &json, &entries, || comparison.report())?;

        if self.args.output.json {
            console::print_raw(&json)?;
        } else if self.markdown {
            console::print_raw(&comparison.markdown())?;
        } else {
            let mut page = comparison.page();
            footer::written(&mut page, &files);
            page.print()?;
        }
        notes.warnings.iter().for_each(console::warn);
        // A change that mends a failing baseline must be able to pass.
        Ok(Verdict::passed_if(entries[1..].iter().all(Entry::meets_requirements)))
    }

    /// The scenario's, then the flags'. A flag adds to any variant of its name.
    fn variants(&self, scenario: &Scenario, notes: &mut Notes) -> Result<Vec<Variant>> {
        let mut variants = scenario.variants(notes)?;
        for written in &self.variants {
            let origin = Origin::flag(format!("--variant {written}"));
            let (name, change) = written
                .split_once(':')
                .filter(|(name, change)| !name.trim().is_empty() && change.contains('='))
                .ok_or_else(|| {
                    origin
                        .error("a variant is a name, `:` and a setting")
                        .fix("write it like patient:downWindow=600 or pr:manifests=pr/hpa.yaml")
                })?;
            let place = variants.iter().position(|variant| variant.name == name.trim()).unwrap_or_else(|| {
                variants.push(Variant { name: name.trim().to_owned(), ..Variant::default() });
                variants.len() - 1
            });
            match Setting::parse_at(change, &origin)? {
                Setting { path, value } if path == "manifests" => {
                    variants[place].manifests.get_or_insert_default().overlay(&scenario.read_manifests(&value, notes)?);
                }
                setting => variants[place].settings.push(setting),
            }
        }
        let refuse = |problem: String, remedy| Err(Error::new(problem).fix(remedy));
        match variants.len() {
            0 => refuse(
                "there is nothing to compare the baseline with".to_owned(),
                "add --variant patient:downWindow=600, or `variants` in the scenario; for changed manifests, \
                 give the old with -f and the new with --variant pr:manifests=FILE",
            ),
            many if many > MOST_VARIANTS => {
                refuse(format!("there are {many} variants; the limit is {MOST_VARIANTS}"), "use `hpasim sweep`")
            }
            _ if variants.iter().any(|variant| variant.name == BASELINE) => refuse(
                format!("a variant is named {}, which is the unchanged scenario", text::quoted(BASELINE)),
                "rename it; --set changes the baseline",
            ),
            _ => Ok(variants),
        }
    }
}
