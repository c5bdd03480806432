//! What unit tests in several layers share.

pub(crate) mod random_scenario;

use proptest::test_runner::{Config, RngSeed};

/// A property test that tries the same `cases` inputs on every run.
pub(crate) fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() }
}
