//! The method of Levenberg and Marquardt, for a few parameters.

const MOST_ROUNDS: usize = 100;
const DIFFERENCE: f64 = 1e-6;
/// No parameter moves further in one round.
const LONGEST_MOVE: f64 = 1.0;

/// Returns the parameters near `start` with the least sum of squared residuals.
pub(super) fn minimize<const N: usize>(start: [f64; N], residuals: impl Fn(&[f64; N]) -> Vec<f64>) -> [f64; N] {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (mut best, mut misses, mut damping) = (start, residuals(&start), 0.01);
    for _ in 0..MOST_ROUNDS {
        let slopes: [Vec<f64>; N] = std::array::from_fn(|index| {
            let mut moved = best;
            moved[index] += DIFFERENCE;
            residuals(&moved).iter().zip(&misses).map(|(after, before)| (after - before) / DIFFERENCE).collect()
        });
        let mut matrix: [[f64; N]; N] = slopes.each_ref().map(|row| slopes.each_ref().map(|column| dot(row, column)));
        (0..N).for_each(|index| matrix[index][index] += damping);
        let step = solve(matrix, slopes.each_ref().map(|slope| -dot(slope, &misses)));
        let next = std::array::from_fn(|index| best[index] + step[index].clamp(-LONGEST_MOVE, LONGEST_MOVE));
        let next_misses = residuals(&next);
        let gain = 1.0 - dot(&next_misses, &next_misses) / dot(&misses, &misses);
        if gain > 0.0 {
            (best, misses, damping) = (next, next_misses, damping / 3.0);
        } else {
            damping *= 5.0;
        }
        if gain.abs() < 1e-9 {
            break;
        }
    }
    best
}

/// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
fn solve<const N: usize>(mut matrix: [[f64; N]; N], mut right: [f64; N]) -> [f64; N] {
    for pivot in 0..N {
        let pivot_row = matrix[pivot];
        for row in (0..N).filter(|row| *row != pivot) {
            let factor = matrix[row][pivot] / pivot_row[pivot];
            matrix[row].iter_mut().zip(pivot_row).for_each(|(own, other)| *own -= factor * other);
            right[row] -= factor * right[pivot];
        }
    }
    std::array::from_fn(|index| right[index] / matrix[index][index])
}

#[cfg(test)]
mod tests {
    #[test]
    fn it_finds_the_bottom_of_rosenbrocks_valley() {
        let [x, y] = super::minimize([-1.2, 1.0], |[x, y]| vec![10.0 * (y - x * x), 1.0 - x]);
        assert!((x - 1.0).abs() < 1e-4 && (y - 1.0).abs() < 1e-4, "{x} {y}");
    }
}
