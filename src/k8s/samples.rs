//! Manifests for unit tests.
