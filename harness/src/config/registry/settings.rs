//! The tables that belong to no one tool: `[gate]`, `[timeouts]` and `[lint]`.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use sandproof_conformance::Profile;
use sandproof_conformance::case::Os;
use sandproof_input::Problem;
use schemars::JsonSchema;
use serde::Deserialize;

use super::files::Folder;
use super::values;
use crate::config::{Exposed, Located, Place, schema_types};

pub(crate) const DEFAULT_SANDBOX: &str = "builtin";
pub(crate) const DEFAULT_CONCURRENCY: usize = 4;
pub(crate) const DEFAULT_SOAK: Duration = Duration::from_secs(4);

/// What it costs a tool that only the sandbox kept it in the root.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Escapes {
    #[default]
    Warn,
    Fail,
}

/// Defaults for the flags of the running commands.
#[derive(Clone, Debug, Default)]
pub(crate) struct Gate {
    /// An adapter's name or file, as written.
    pub(crate) sandbox: Option<Located<String>>,
    /// The values of that adapter's parameters.
    pub(crate) params: BTreeMap<String, Located<String>>,
    pub(crate) profile: Option<Profile>,
    /// The expected number of calls at once.
    pub(crate) concurrency: Option<NonZeroUsize>,
    pub(crate) soak: Option<Duration>,
    pub(crate) accept_gaps: Vec<Located<String>>,
    /// What holds on one system alone. [`Gate::on`] applies it.
    systems: Vec<(Os, SystemGate)>,
    /// Absolute.
    pub(crate) cases: Vec<PathBuf>,
    /// Absolute.
    pub(crate) known_failures: Option<PathBuf>,
    /// For the entries that do not say.
    pub(crate) escapes: Escapes,
    pub(crate) no_survey: bool,
    pub(crate) exposed: Vec<Exposed>,
}

#[derive(Clone, Debug)]
struct SystemGate {
    profile: Option<Profile>,
    accept_gaps: Vec<Located<String>>,
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "SystemGate")]
struct WrittenSystemGate {
    /// The promises that gate there, in place of those of [gate].
    #[schemars(with = "Option<schema_types::ProfileName>")]
    profile: Option<String>,
    /// Further gaps that do not affect the exit code there.
    #[schemars(with = "Vec<schema_types::GapName>")]
    accept_gaps: Vec<String>,
}

impl SystemGate {
    fn read(written: WrittenSystemGate, place: &Place) -> Result<Self, Problem> {
        let profile = read_profile(written.profile, place)?;
        Ok(Self { profile, accept_gaps: place.key("accept_gaps").each(written.accept_gaps).collect() })
    }
}

fn read_profile(name: Option<String>, table: &Place) -> Result<Option<Profile>, Problem> {
    let read = |name: String| {
        name.parse().map_err(|help: String| table.key("profile").problem(format!("unknown profile `{name}`"), help))
    };
    name.map(read).transpose()
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Gate")]
pub(super) struct WrittenGate {
    /// A shipped adapter's name, or an adapter file.
    sandbox: Option<String>,
    /// Values for the adapter's parameters.
    params: BTreeMap<String, String>,
    /// The promises that gate.
    #[schemars(with = "Option<schema_types::ProfileName>")]
    profile: Option<String>,
    /// How many calls you expect at once. The soak runs twice as many.
    concurrency: Option<NonZeroUsize>,
    /// How long the gate's soak runs.
    #[schemars(with = "Option<schema_types::Duration>")]
    soak: Option<toml::Value>,
    /// Gaps that do not affect the exit code.
    #[schemars(with = "Vec<schema_types::GapName>")]
    accept_gaps: Vec<String>,
    /// Folders of your own cases.
    cases: Vec<String>,
    /// The file of results that are expected to fail.
    known_failures: Option<String>,
    /// What it costs a tool that only the sandbox kept it in the root. Without it, "warn".
    escapes: Option<Escapes>,
    /// Whether to survey the real host. Without it, true.
    survey: Option<bool>,
    /// Real paths that the sandbox exposes on purpose.
    exposed: Vec<super::exposed::Written>,
    /// What holds on Linux alone.
    linux: WrittenSystemGate,
    /// What holds on macOS alone.
    macos: WrittenSystemGate,
}

impl Gate {
    /// The sandbox of a run for which no flag names one.
    pub(crate) fn sandbox_name(&self) -> &str {
        self.sandbox.as_ref().map_or(DEFAULT_SANDBOX, |name| &name.value)
    }

    /// The settings as they hold on one system.
    pub(crate) fn on(&self, system: Os) -> Self {
        let mut gate = Self { systems: Vec::new(), ..self.clone() };
        for (_, own) in self.systems.iter().filter(|(os, _)| *os == system) {
            gate.profile = own.profile.or(gate.profile);
            gate.accept_gaps.extend(own.accept_gaps.iter().cloned());
        }
        gate
    }

    pub(super) fn read(written: WrittenGate, place: &Place, folder: &Folder) -> Result<Self, Problem> {
        let systems = [(Os::Linux, written.linux), (Os::Macos, written.macos)].into_iter();
        let systems = systems.map(|(os, own)| Ok((os, SystemGate::read(own, &place.key(os.id()))?)));
        let params = place.key("params").in_order(written.params).into_iter();
        let known_failures = written.known_failures.map(|path| place.key("known_failures").holding(path));
        Ok(Self {
            sandbox: written.sandbox.map(|name| place.key("sandbox").holding(name)),
            params: params.map(|(name, value, place)| (name, place.holding(value))).collect(),
            profile: read_profile(written.profile, place)?,
            systems: systems.collect::<Result<_, Problem>>()?,
            concurrency: written.concurrency,
            soak: values::duration(written.soak, &place.key("soak"))?,
            accept_gaps: place.key("accept_gaps").each(written.accept_gaps).collect(),
            cases: place
                .key("cases")
                .each(written.cases)
                .map(|path| folder.resolve(&path))
                .collect::<Result<_, _>>()?,
            escapes: written.escapes.unwrap_or_default(),
            no_survey: written.survey == Some(false),
            exposed: place.key("exposed").each(written.exposed).map(Exposed::read).collect::<Result<_, _>>()?,
            known_failures: known_failures.map(|path| folder.resolve(&path)).transpose()?,
        })
    }
}

/// The deadlines around a tool's own.
#[derive(Clone, Debug)]
pub(crate) struct Timeouts {
    /// One HTTP request of a tool.
    pub(crate) http: Option<Duration>,
    /// The whole workflow.
    pub(crate) fuse: Option<Duration>,
    /// The infrastructure's idle shutdown.
    pub(crate) idle: Option<Duration>,
    /// The budget for all tools together.
    pub(crate) nightly: Option<Duration>,
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Timeouts")]
pub(super) struct WrittenTimeouts {
    /// The deadline of one HTTP request.
    #[schemars(with = "Option<schema_types::Duration>")]
    http: Option<toml::Value>,
    /// The deadline of the whole workflow.
    #[schemars(with = "Option<schema_types::Duration>")]
    fuse: Option<toml::Value>,
    /// The infrastructure's idle shutdown.
    #[schemars(with = "Option<schema_types::Duration>")]
    idle: Option<toml::Value>,
    /// The budget for all tools together.
    #[schemars(with = "Option<schema_types::Duration>")]
    nightly: Option<toml::Value>,
}

impl Timeouts {
    pub(super) fn read(written: WrittenTimeouts, place: &Place) -> Result<Self, Problem> {
        Ok(Self {
            http: values::duration(written.http, &place.key("http"))?,
            fuse: values::duration(written.fuse, &place.key("fuse"))?,
            idle: values::duration(written.idle, &place.key("idle"))?,
            nightly: values::duration(written.nightly, &place.key("nightly"))?,
        })
    }
}

/// Where `lint` looks for secrets.
#[derive(Clone, Debug)]
pub(crate) struct Lint {
    /// The agent's template files and folders. Absolute.
    pub(crate) scan: Vec<Located<PathBuf>>,
    /// Files that are known to hold a harmless secret, such as a test key. Absolute.
    pub(crate) allow: Vec<Located<PathBuf>>,
}

#[derive(Deserialize, Default, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Lint")]
pub(super) struct WrittenLint {
    /// Files and folders to search for secrets.
    scan: Vec<String>,
    /// Files whose secrets are harmless.
    allow: Vec<WrittenAllowance>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Allowance")]
struct WrittenAllowance {
    /// The file that holds the secret.
    file: String,
    /// Why the secret is harmless.
    reason: String,
}

impl Lint {
    pub(super) fn read(written: WrittenLint, place: &Place, folder: &Folder) -> Result<Self, Problem> {
        let resolve = |path: Located<String>| Ok(path.place.holding(folder.resolve(&path)?));
        let allow = |Located { value, place }: Located<WrittenAllowance>| {
            if value.reason.trim().is_empty() {
                return Err(place.key("reason").problem("the reason is blank", "say why this secret is harmless"));
            }
            resolve(place.key("file").holding(value.file))
        };
        Ok(Self {
            scan: place.key("scan").each(written.scan).map(resolve).collect::<Result<_, _>>()?,
            allow: place.key("allow").each(written.allow).map(allow).collect::<Result<_, _>>()?,
        })
    }
}
