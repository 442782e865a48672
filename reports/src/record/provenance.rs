//! What the record says about where a run came from. It names no person, home folder or machine.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a run tested, and under which settings. Whatever is absent was not known, or did not apply.
///
/// A digest is `sha256:` and the hash of a file's text, without a byte order mark and with LF line endings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provenance {
    /// The git commit that was checked out where the registry is, or else in the current folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Whether a tracked file differed from that commit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dirty: Option<bool>,
    /// The branch, as the CI service's variables or else git gave it. For a pull request, the one to be merged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// What started the CI run, in the service's own word: `push`, `pull_request`, `schedule` and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub event: Option<String>,
    /// The address of the CI run, as the CI service's variables gave it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ci_run: Option<String>,
    /// The profile whose promises are exactly the claimed ones.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub registry_digest: Option<String>,
    /// Of the adapter file, or of the words of a wrapper.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub adapter_digest: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub known_failures_digest: Option<String>,
    /// Of the bytes of each file of the project that the adapter or wrapper names, by its path from there.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub adapter_script_digests: BTreeMap<String, String>,
    /// Of the bytes of each file of the project that a tool or server names, by its path from the registry.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tool_script_digests: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<Account>,
    /// The number of calls at once that the registry expects, whatever a flag said.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<usize>,
    /// The registry's deadline for the whole workflow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fuse_ms: Option<u64>,
    /// The infrastructure's idle shutdown, as the registry states it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_ms: Option<u64>,
    /// Present if this is one part of a run. Its filters then say so too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The number of shards that this record was merged from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub merged_shards: Option<usize>,
}

/// Which part of a run this is, and what a merge needs to know that one part's results do not show.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Counted from 1.
    pub index: usize,
    pub count: usize,
    /// All the promises that gate.
    pub claims: Vec<String>,
    pub accepted_gaps: Vec<String>,
    /// The known failures of a gate that match no result of this part.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmatched: Vec<String>,
    /// The ids of the results that this part owes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub planned: Vec<String>,
}

/// The account that ran the harness, and so started the sandbox.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Account {
    /// The effective user id.
    pub uid: u32,
    /// Those of its groups that are a well-known way to become root, such as `sudo` and `docker`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub admin_groups: Vec<String>,
    /// Whether its shell lets a person log in. Absent if the user database does not list it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub login_shell: Option<bool>,
}

impl Provenance {
    /// True of a record that was made before runs noted their provenance.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

/// `sha256:` and the hash of `bytes` in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    format!("sha256:{}", sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>())
}
