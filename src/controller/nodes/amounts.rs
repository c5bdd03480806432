//! An amount of each resource that a node has and a pod takes.

use std::ops::{Add, AddAssign, Index, IndexMut, Mul, Sub, SubAssign};

/// In millicores.
pub(crate) const CPU: usize = 0;
/// In bytes.
pub(crate) const MEMORY: usize = 1;
pub(crate) const PODS: usize = 2;
/// This and the later places hold extended resources, such as GPUs.
pub(crate) const FIRST_DEVICE: usize = 3;
pub(crate) const RESOURCES: usize = 8;

/// Sums stop at the largest number, so that no input can overflow them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Amounts(pub(crate) [i64; RESOURCES]);

impl Amounts {
    /// The amount of a resource that never runs out.
    pub(crate) const UNLIMITED: i64 = 1 << 60;

    /// The first resource of which there is more here than in `room`.
    #[inline]
    pub(crate) fn first_beyond(&self, room: &Self) -> Option<usize> {
        (0..RESOURCES).find(|resource| self[*resource] > room[*resource])
    }

    #[inline]
    pub(crate) fn fits(&self, room: &Self) -> bool {
        self.first_beyond(room).is_none()
    }

    /// Its share of `whole` in one resource. It is zero where `whole` has none, or no end of it.
    pub(crate) fn share_of(&self, whole: &Self, resource: usize) -> f64 {
        if (1..Self::UNLIMITED).contains(&whole[resource]) {
            self[resource] as f64 / whole[resource] as f64
        } else {
            0.0
        }
    }

    /// Combines the two, resource by resource.
    #[inline]
    pub(crate) fn zip(self, other: Self, combine: impl Fn(i64, i64) -> i64) -> Self {
        Self(std::array::from_fn(|resource| combine(self[resource], other[resource])))
    }
}

impl Index<usize> for Amounts {
    type Output = i64;

    fn index(&self, resource: usize) -> &i64 {
        &self.0[resource]
    }
}

impl IndexMut<usize> for Amounts {
    fn index_mut(&mut self, resource: usize) -> &mut i64 {
        &mut self.0[resource]
    }
}

impl Add for Amounts {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.zip(other, i64::saturating_add)
    }
}

impl Sub for Amounts {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.zip(other, i64::saturating_sub)
    }
}

impl AddAssign for Amounts {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Amounts {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Mul<u32> for Amounts {
    type Output = Self;

    fn mul(self, times: u32) -> Self {
        Self(self.0.map(|amount| amount.saturating_mul(times.into())))
    }
}
