//! What a pod's CPU goes to.

/// CPU seconds a request, and cores without load.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Costs {
    pub(super) per_request: f64,
    pub(super) idle: f64,
}

impl Costs {
    /// A pod's cores at this rate.
    pub(super) fn at(self, rate: f64) -> f64 {
        self.idle + self.per_request * rate
    }
}
