//! The variants of a comparison: the scenario's, and those of `--variant`.

use crate::base::{Error, Notes, Origin, Result, text};
use crate::scenario::{Scenario, Setting, Variant};
use crate::study::comparison::BASELINE;

/// Each is held in memory for the chart, where more could not be told apart anyway.
const MOST_VARIANTS: usize = 100;

/// One `NAME:PATH=VALUE`. The path `manifests` names files.
#[derive(Debug)]
pub(crate) struct VariantChange {
    name: String,
    setting: Setting,
}

impl VariantChange {
    pub(crate) fn parse(written: &str) -> Result<Self> {
        let origin = Origin::flag(format!("--variant {written}"));
        let parts = written.split_once(':').filter(|(name, change)| !name.trim().is_empty() && change.contains('='));
        let (name, change) = parts.ok_or_else(|| {
            origin
                .error("a variant is a name, `:` and a setting")
                .fix("write it like patient:downWindow=600 or pr:manifests=pr/hpa.yaml")
        })?;
        Ok(Self { name: name.trim().to_owned(), setting: Setting::parse_at(change, &origin)? })
    }
}

pub(super) fn gather(scenario: &Scenario, changes: &[VariantChange], notes: &mut Notes) -> Result<Vec<Variant>> {
    let mut variants = scenario.variants(notes)?;
    for VariantChange { name, setting } in changes {
        let place = variants.iter().position(|variant| variant.name == *name).unwrap_or_else(|| {
            variants.push(Variant { name: name.clone(), ..Variant::default() });
            variants.len() - 1
        });
        if setting.path == "manifests" {
            variants[place].manifests.get_or_insert_default().overlay(&scenario.read_manifests(&setting.value, notes)?);
        } else {
            variants[place].settings.push(setting.clone());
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
