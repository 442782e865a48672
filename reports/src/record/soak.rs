//! What the record says about a soak. Its size does not depend on the number of calls.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The figures of a soak.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Soak {
    pub expected_concurrency: usize,
    /// Twice the expected concurrency.
    pub target_concurrency: usize,
    /// The mean number of calls in flight.
    pub held_concurrency: f64,
    pub calls: u64,
    /// For how long the load was kept up.
    pub duration_ms: u64,
    /// The duration that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub planned_ms: Option<u64>,
    /// What the mix of calls was drawn from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// Absent if they were not counted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incidents: Option<Incidents>,
    /// Of the calls that end by themselves as soon as they can.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    /// The most bytes that the harness had resident at any reading.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harness_peak_memory: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workloads: Vec<SoakWorkload>,
    /// The run as at most 240 intervals, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples: Vec<SoakSample>,
}

/// How many calls went wrong in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Incidents {
    /// Calls that left a process running, apart from cancelled ones.
    pub survivors: u64,
    /// Calls in which a dead process stayed unreaped.
    pub zombies: u64,
    /// Calls that were cancelled during start-up and left a process running.
    pub cancel_survivors: u64,
    /// Calls that reached another session.
    pub interferences: u64,
    /// Launches that ended without starting their payload.
    pub failed_launches: u64,
}

/// Percentiles of the time from a launch to the launcher's exit, in milliseconds and within 1%.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Latency {
    pub p50_ms: f64,
    pub p90_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
}

/// One kind of call in the mix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SoakWorkload {
    /// The ids of its results begin with this.
    pub id: String,
    pub calls: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
}

/// One interval of a soak. It begins where the one before ends.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SoakSample {
    /// Its end, from the start of the soak's clock.
    pub at_ms: u64,
    /// The mean number of calls in flight.
    pub in_flight: f64,
    /// The calls that were judged in it.
    pub calls: u64,
    /// Absent if there was none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub incidents: Option<Incidents>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latency: Option<Latency>,
    #[serde(default)]
    pub levels: Levels,
}

/// The last reading of each level in an interval, if there was one. Memory is in resident bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Levels {
    /// What the files that outlive calls have gained since the start.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch_inodes: Option<u64>,
    /// Of all the processes of one long-lived session.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_descriptors: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_memory: Option<u64>,
    /// Of the processes that `--watch-process` names.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon_descriptors: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon_memory: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness_descriptors: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub harness_memory: Option<u64>,
}

impl std::ops::AddAssign for Incidents {
    fn add_assign(&mut self, more: Self) {
        self.survivors += more.survivors;
        self.zombies += more.zombies;
        self.cancel_survivors += more.cancel_survivors;
        self.interferences += more.interferences;
        self.failed_launches += more.failed_launches;
    }
}

impl Incidents {
    /// Each count, under the name that reports give it.
    pub fn named(self) -> [(&'static str, u64); 5] {
        [
            ("survivors", self.survivors),
            ("zombies", self.zombies),
            ("survivors of a cancel", self.cancel_survivors),
            ("interference", self.interferences),
            ("failed launches", self.failed_launches),
        ]
    }
}
