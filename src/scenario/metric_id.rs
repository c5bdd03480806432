//! Names a service's metrics, and keeps a value for each.

use std::ops::{Index, IndexMut};

/// An index into [`Scalers::fed_metrics`](super::Scalers::fed_metrics), which also finds the metric's feed and trigger.
///
/// The HPA's metrics come first in that list, and KEDA has one trigger for each entry. So an index into the HPA's spec
/// or into the ScaledObject's triggers is the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MetricId(usize);

impl MetricId {
    /// The metric at this place in the HPA's spec.
    pub(crate) fn of_hpa(place: usize) -> Self {
        Self(place)
    }

    /// The metric of the trigger at this place in the ScaledObject.
    pub(crate) fn of_trigger(place: usize) -> Self {
        Self(place)
    }

    pub(crate) fn trigger(self) -> usize {
        self.0
    }
}

/// A value for each metric.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ByMetric<T>(Vec<T>);

impl<T> ByMetric<T> {
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn get(&self, metric: MetricId) -> Option<&T> {
        self.0.get(metric.0)
    }

    pub(crate) fn iter(&self) -> std::slice::Iter<'_, T> {
        self.0.iter()
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = (MetricId, &T)> {
        self.0.iter().enumerate().map(|(place, value)| (MetricId(place), value))
    }

    pub(crate) fn entries_mut(&mut self) -> impl Iterator<Item = (MetricId, &mut T)> {
        self.0.iter_mut().enumerate().map(|(place, value)| (MetricId(place), value))
    }

    pub(crate) fn map<U>(&self, each: impl FnMut(&T) -> U) -> ByMetric<U> {
        self.0.iter().map(each).collect()
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Gives the next metric its value.
    pub(crate) fn push(&mut self, value: T) {
        self.0.push(value);
    }
}

impl<T> Default for ByMetric<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> FromIterator<T> for ByMetric<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Self(values.into_iter().collect())
    }
}

impl<'a, T> IntoIterator for &'a ByMetric<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<T> Index<MetricId> for ByMetric<T> {
    type Output = T;

    fn index(&self, metric: MetricId) -> &T {
        &self.0[metric.0]
    }
}

impl<T> IndexMut<MetricId> for ByMetric<T> {
    fn index_mut(&mut self, metric: MetricId) -> &mut T {
        &mut self.0[metric.0]
    }
}
