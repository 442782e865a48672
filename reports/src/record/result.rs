//! One result and its verdict.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A place in a file. Lines and columns count from 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    pub file: String,
    pub line: usize,
    pub column: usize,
}

/// The verdict on one case, or on one promise for one tool example or soak workload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TestResult {
    /// Unique in the run.
    pub id: String,
    pub promise: String,
    pub verdict: Verdict,
    /// One line on why the verdict is what it is.
    pub reason: String,
    /// What made it. Read it with [`TestResult::suite`], since older records lack it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suite: Option<Suite>,
    /// The rule of `lint` that it is about. Read it with [`TestResult::rule`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    /// Whether it affects the exit code even if its promise is not claimed, as what a registered tool does.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub always_gates: bool,
    /// Whether only the sandbox kept the tool in the root. The registry's `escapes` says whether that fails.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub escape: bool,
    /// Where in the user's files the cause is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Location>,
    #[serde(default)]
    pub title: String,
    /// Present exactly when the verdict is `skip`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip: Option<SkipKind>,
    /// The name of the gap that caused the skip, if it costs coverage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gap: Option<String>,
    /// The steps or the command that was tried.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tried: Vec<String>,
    /// What the witnesses saw.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub fix: String,
    /// A shell command that runs this again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub rerun: String,
    /// Its entry in the user's known failures.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub known: Option<KnownFailure>,
    #[serde(default)]
    pub duration_ms: u64,
}

/// The part of a run that a result comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Suite {
    Corpus,
    /// Registered tools and servers, and the session contract.
    Tools,
    /// Of the real host.
    Survey,
    Soak,
    Lint,
}

/// A record with no `suite` and no `rule` has them only as the beginnings of its ids.
impl TestResult {
    /// Nothing for a result that is about the run itself.
    pub fn suite(&self) -> Option<Suite> {
        self.suite.or_else(|| match self.id.split_once('/')?.0 {
            "tools" | "registry" | "contract" => Some(Suite::Tools),
            "soak" => Some(Suite::Soak),
            "lint" => Some(Suite::Lint),
            "claims" | "remote" => None,
            folder => (folder == self.promise).then_some(Suite::Corpus),
        })
    }

    pub fn rule(&self) -> Option<&str> {
        self.rule.as_deref().or_else(|| self.id.strip_prefix("lint/")?.split('/').next())
    }
}

/// What one result proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Pass,
    /// A witness saw the forbidden effect, or ordinary work was blocked.
    Fail,
    /// The trial ran and proved nothing.
    Error,
    /// Not measured, for the reason that [`SkipKind`] gives.
    Skip,
}

/// Why something was not measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SkipKind {
    /// The case is for another operating system.
    OtherOs,
    /// The host lacks an optional feature or program.
    MissingFeature,
    /// The case is about something that this sandbox does in another way.
    NotApplicable,
    /// The adapter cannot express the policy.
    Policy,
    /// No witness can see the effect here.
    NoWitness,
    /// The baseline did not hold, so a pass would have meant nothing.
    Vacuous,
}

/// The user's statement that a result is expected to fail.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct KnownFailure {
    pub reason: String,
    /// The last day on which it counts, as `YYYY-MM-DD` in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires: Option<String>,
    pub state: KnownState,
}

/// Whether a known failure still excuses its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum KnownState {
    /// In force: a `fail` does not fail the gate.
    Active,
    /// Past its date, which fails the gate.
    Expired,
    /// The result now passes, which fails the gate until the entry is removed.
    Stale,
}
