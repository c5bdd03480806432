//! One setting that `tune` may change.

use crate::base::Quantity;
use crate::commands::sweep::Axis;

/// These two families have usual values, and are searched only when they are named.
pub(super) const MAX: &str = "max";
pub(super) const REQUESTS: &str = "requests";

/// A setting and its values, neighbours being alike.
#[derive(Clone, Debug)]
pub(super) struct Knob {
    /// Its name after `--vary`. Knobs of several services or metrics share it.
    pub(super) family: String,
    /// `None` if it may bear on several.
    pub(super) workload: Option<String>,
    pub(super) axis: Axis,
    /// The place of the baseline's value; past the end if the user's values leave it out.
    pub(super) home: usize,
    /// The baseline's value, if it is a single one that is known.
    pub(super) today: Option<String>,
    /// The values as numbers, if they are all numbers and rise.
    pub(super) sizes: Vec<f64>,
}

impl Knob {
    pub(super) fn new(family: &str, workload: Option<&str>, axis: Axis, home: usize) -> Self {
        let size = |text: &str| Some(text.trim_end_matches('%').parse::<Quantity>().ok()?.as_f64());
        let sizes: Option<Vec<_>> = axis.settings.iter().map(|setting| size(setting.value.text()?)).collect();
        Self {
            family: family.to_owned(),
            workload: workload.map(str::to_owned),
            today: axis.settings.get(home).and_then(|setting| setting.value.text()).map(str::to_owned),
            sizes: sizes.filter(|sizes| sizes.is_sorted()).unwrap_or_default(),
            axis,
            home,
        }
    }

    #[cfg(test)]
    pub(super) fn of_numbers(family: &str, values: std::ops::RangeInclusive<usize>, today: usize) -> Self {
        let axis = Axis::parse(&format!("{family}={}..{}", values.start(), values.end())).unwrap();
        Self::new(family, None, axis, today - values.start())
    }

    pub(super) fn len(&self) -> usize {
        self.axis.settings.len()
    }

    pub(super) fn value(&self, place: usize) -> String {
        self.axis.settings[place].value_text()
    }

    /// Whether it has moved to the first or the last of its values, and more could lie beyond.
    pub(super) fn is_at_limit(&self, place: usize) -> bool {
        let is_floor = self.axis.settings.get(place).is_some_and(|it| matches!(it.value.text(), Some("0" | "1")));
        !is_floor && place != self.home && self.len() > 2 && [0, self.len() - 1].contains(&place)
    }

    /// Which way its values get cheaper and riskier, where that is known and worth telling.
    pub(super) fn cheaper_direction(&self) -> Option<isize> {
        match self.family.as_str() {
            _ if self.sizes.is_empty() => None,
            "target" => Some(1),
            "min" | REQUESTS => Some(-1),
            _ => None,
        }
    }

    /// Whether it is a target that cost follows, as it does not follow memory's.
    pub(super) fn can_lead(&self) -> bool {
        self.family == "target" && self.sizes.len() > 1 && !self.axis.path.ends_with("memory")
    }

    /// A target far below today's keeps pods for a surge only if the load before it is just so. A minimum always does.
    pub(super) fn drop_very_low_targets(&mut self) {
        if self.can_lead() && self.home < self.len() {
            let first = self.place_times(self.home, 0.5);
            self.axis.settings.drain(..first);
            self.sizes.drain(..first);
            self.home -= first;
        }
    }

    /// The first place whose value is at least `factor` times that at `place`; past the end if there is none.
    pub(super) fn place_times(&self, place: usize, factor: f64) -> usize {
        self.sizes.partition_point(|size| *size < self.sizes[place] * factor)
    }
}
