//! What the record says about a soak.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The figures of a soak.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Soak {
    pub expected_concurrency: usize,
    /// Twice the expected concurrency.
    pub target_concurrency: usize,
    /// The mean number of calls in flight.
    pub held_concurrency: f64,
    pub calls: u64,
    pub duration_ms: u64,
}
