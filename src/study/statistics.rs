//! Arithmetic on recorded samples.

/// At this share of its CPU limit, a pod was throttled for some of the time.
pub(crate) const SATURATED: f64 = 0.95;

/// NaN of nothing.
pub(crate) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let (sum, count) = values.into_iter().fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

/// The value below which `share` of them lie; NaN of nothing.
pub(crate) fn quantile(values: &[f64], share: f64) -> f64 {
    let Some(last) = values.len().checked_sub(1) else { return f64::NAN };
    *values.to_vec().select_nth_unstable_by((last as f64 * share).round() as usize, f64::total_cmp).1
}
