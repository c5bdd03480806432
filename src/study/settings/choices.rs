//! One setting that a search may change, and the values that it may take.

use super::axis::Axis;
use super::variable::Kind;
use crate::base::Quantity;
use crate::controller::Direction;
use std::ops::Range;

/// The values are in order, so that neighbours act alike.
#[derive(Clone, Debug)]
pub(crate) struct Choices {
    /// `None` for a path that the user gave values for, and of which nothing else is known.
    pub(crate) kind: Option<Kind>,
    /// `None` if it may bear on several workloads.
    pub(crate) workload: Option<String>,
    pub(crate) axis: Axis,
    /// The index of today's value. It is past the end if the user's values leave today's out.
    pub(crate) today: usize,
    /// Today's value, if it is a single one that is known.
    pub(crate) today_text: Option<String>,
    /// The values as numbers. Empty unless they are all numbers, and rise.
    pub(crate) numbers: Vec<f64>,
    /// It is a target in percent of the request.
    pub(crate) is_utilization: bool,
}

impl Choices {
    pub(super) fn new(kind: Option<Kind>, workload: Option<&str>, axis: Axis, today: usize) -> Self {
        let number = |text: &str| Some(text.trim_end_matches('%').parse::<Quantity>().ok()?.as_f64());
        let numbers: Option<Vec<_>> = axis.settings.iter().map(|setting| number(setting.value.text()?)).collect();
        Self {
            kind,
            workload: workload.map(str::to_owned),
            today_text: axis.settings.get(today).and_then(|setting| setting.value.text()).map(str::to_owned),
            numbers: numbers.filter(|numbers| numbers.is_sorted()).unwrap_or_default(),
            axis,
            today,
            is_utilization: false,
        }
    }

    #[cfg(test)]
    pub(crate) fn of_numbers(kind: Kind, values: std::ops::RangeInclusive<usize>, today: usize) -> Self {
        let axis = Axis::parse(&format!("{}={}..{}", kind.name().unwrap(), values.start(), values.end())).unwrap();
        Self::new(Some(kind), None, axis, today - values.start())
    }

    pub(crate) fn is(&self, kind: Kind) -> bool {
        self.kind == Some(kind)
    }

    pub(crate) fn len(&self) -> usize {
        self.axis.settings.len()
    }

    pub(crate) fn value(&self, index: usize) -> String {
        self.axis.settings[index].value_text()
    }

    /// Which way its values get cheaper and riskier, where that is known.
    pub(crate) fn cheaper_direction(&self) -> Option<isize> {
        match self.kind? {
            _ if self.numbers.is_empty() => None,
            Kind::Target => Some(1),
            Kind::Min | Kind::CpuRequest => Some(-1),
            _ => None,
        }
    }

    /// Whether it is a target for a metric that follows the load. Memory hardly does.
    pub(crate) fn is_load_target(&self) -> bool {
        self.is(Kind::Target) && self.numbers.len() > 1 && !self.axis.path.ends_with("memory")
    }

    /// A target far below today's keeps spare pods only while the load is just right. A higher minimum always does.
    pub(crate) fn drop_very_low_targets(&mut self) {
        if self.is_load_target() && self.today < self.len() {
            self.keep(self.index_times(self.today, 0.5)..self.len());
        }
    }

    /// Leaves today's value, and those that give the workload more pods or keep them longer.
    pub(crate) fn keep_safer_values(&mut self) {
        match self.kind {
            Some(Kind::Target | Kind::Window(Direction::Up) | Kind::Policies(Direction::Down)) => {
                self.keep(0..self.today + 1)
            }
            _ => self.keep(self.today..self.len()),
        }
    }

    /// Today's value must be among them.
    fn keep(&mut self, values: Range<usize>) {
        let values = values.start..values.end.min(self.len());
        self.axis.settings = self.axis.settings[values.clone()].to_vec();
        self.numbers = self.numbers.get(values.clone()).unwrap_or_default().to_vec();
        self.today -= values.start;
    }

    /// The index of the first value that is at least `factor` times the one at `index`; past the end if there is none.
    pub(crate) fn index_times(&self, index: usize, factor: f64) -> usize {
        self.numbers.partition_point(|number| *number < self.numbers[index] * factor)
    }
}
