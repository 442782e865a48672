//! The flags that the running commands share, and how they combine with the registry's `[gate]` table.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use sandproof_conformance::case::Os;
use sandproof_conformance::{Corpus, Profile};
use sandproof_input::Problem;

use super::remote::Remote;
use crate::config::adapter::Assignment;
use crate::config::registry::DEFAULT_SANDBOX;
use crate::config::{Adapter, Gap, KnownFailures, Located, Registry, Settings, Shard, WitnessAddresses};
use crate::engine::Scratch;
use crate::suites::lint;

pub(super) const DEFAULT_CONFIG: &str = "sandproof.toml";

/// Where the cases come from.
#[derive(clap::Args, Default)]
pub(super) struct Sources {
    /// The registry [default: sandproof.toml]
    #[arg(long, value_name = "FILE")]
    pub(super) config: Option<PathBuf>,

    /// Add your own cases, laid out as DIR/PROMISE/NAME.toml (repeatable)
    #[arg(long, value_name = "DIR")]
    pub(super) cases: Vec<PathBuf>,
}

#[derive(clap::Args, Default)]
pub(super) struct Shared {
    /// The sandbox under test: one of `list --sandboxes`, or an adapter file [default: the registry's, else builtin]
    #[arg(long, value_name = "NAME|FILE", conflicts_with = "wrapper")]
    pub(super) sandbox: Option<String>,

    /// A parameter of the adapter, such as a container's image (repeatable)
    #[arg(long = "param", value_name = "NAME=VALUE", conflicts_with = "wrapper")]
    pub(super) params: Vec<Assignment>,

    /// The promises that gate: core, local or multi-tenant [default: the adapter's claims, else core]
    #[arg(long)]
    profile: Option<Profile>,

    /// Write run.json, junit.xml, summary.md and report.html here
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,

    #[command(flatten)]
    pub(super) sources: Sources,

    /// Let this gap leave a promise partly unmeasured without failing the run (repeatable)
    #[arg(long, value_name = "NAME")]
    accept_gap: Vec<Gap>,

    /// Also run the cases that put a decoy in a real service of yours, such as the keychain or launchd
    #[arg(long)]
    pub(super) real_services: bool,

    /// An address of this machine that the sandbox's network can route to, for the outside listeners (repeatable)
    #[arg(long, value_name = "IP")]
    witness_address: Vec<IpAddr>,

    /// Results that are expected to fail
    #[arg(long, value_name = "FILE")]
    pub(super) known_failures: Option<PathBuf>,

    /// Where trials lay out their worlds [default: sandproof in your cache folder]
    #[arg(long, value_name = "DIR")]
    scratch: Option<PathBuf>,

    /// Trials that are busy at one time; waiting ones overlap beyond that [default: twice the processors]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// Print every result, the whole summary, and each launch's command line, environment, stderr and time
    #[arg(long, short)]
    pub(super) verbose: bool,

    /// Keep the world of each failure or error, and say where; not those of a soak
    #[arg(long, conflicts_with = "host")]
    pub(super) keep: bool,

    #[command(flatten)]
    pub(super) remote: Remote,

    /// A sandbox given as a command, to which the payload is appended; it may use {root} and other placeholders
    #[arg(last = true, value_name = "WRAPPER")]
    pub(super) wrapper: Vec<String>,
}

/// For the commands whose work can be split.
#[derive(clap::Args)]
pub(super) struct Share {
    /// Run only part K of N of the cases and tools; `merge` joins the parts' records
    #[arg(long, value_name = "K/N")]
    pub(super) shard: Option<Shard>,
}

impl Share {
    pub(super) fn part(&self) -> Shard {
        self.shard.unwrap_or(Shard::WHOLE)
    }
}

impl Sources {
    /// The default registry need not exist. One that was named must.
    pub(super) fn load(&self) -> Result<(Option<Registry>, Corpus), Problem> {
        let default = Some(Path::new(DEFAULT_CONFIG)).filter(|path| path.symlink_metadata().is_ok());
        let registry = self.config.as_deref().or(default).map(Registry::load).transpose()?;
        let folders = registry.iter().flat_map(|registry| &registry.gate.cases).chain(&self.cases);
        let mut folders: Vec<_> =
            folders.map(|folder| folder.canonicalize().unwrap_or_else(|_| folder.clone())).collect();
        folders.sort();
        folders.dedup();
        Ok((registry, Corpus::load(&folders)?))
    }
}

impl Shared {
    /// For a command that has only these of the flags.
    pub(super) fn only(config: PathBuf, sandbox: Option<String>, scratch: Option<PathBuf>) -> Self {
        Self { sources: Sources { config: Some(config), ..Sources::default() }, sandbox, scratch, ..Self::default() }
    }

    pub(super) fn settings(&self) -> Result<Settings, Problem> {
        self.settings_on(Os::HOST)
    }

    /// A flag outranks the registry.
    fn settings_on(&self, system: Os) -> Result<Settings, Problem> {
        self.remote.check_place()?;
        let (registry, corpus) = self.sources.load()?;
        let gate = registry.as_ref().map(|registry| registry.gate.clone()).unwrap_or_default();
        let adapter = adapter(self.sandbox.as_deref(), &self.params, &self.wrapper, registry.as_ref())?;
        let read_gap = |name: &Located<String>| {
            name.value.parse().map_err(|help: String| name.problem(format!("unknown gap `{}`", name.value), help))
        };
        let gaps_on = |os| gate.on(os).accept_gaps.iter().map(read_gap).collect::<Result<Vec<Gap>, _>>();
        // A mistake in another system's list is found here too.
        Os::ALL.into_iter().try_for_each(|os| gaps_on(os).map(drop))?;
        let (accepted, gate) = (gaps_on(system)?, gate.on(system));
        let known = self.known_failures.as_ref().or(gate.known_failures.as_ref());
        let claims = self.profile.or(gate.profile).map(|profile| profile.promises().collect());
        let processors = std::thread::available_parallelism().map_or(1, usize::from);
        Ok(Settings {
            claims: claims.or(adapter.claims_on(system)).unwrap_or_else(|| Profile::Core.promises().collect()),
            adapter,
            accepted_gaps: [&accepted[..], &self.accept_gap].concat(),
            known: known.map(|path| KnownFailures::load(path)).transpose()?.unwrap_or_default().on(system),
            corpus,
            registry,
            scratch: self.scratch.clone().map_or_else(Scratch::default_base, Ok)?,
            jobs: self.jobs.map_or(2 * processors, usize::from),
            witness_addresses: WitnessAddresses::checked(&self.witness_address)?,
            rerun_flags: self.rerun_flags(),
        })
    }

    /// What `--base` must compare beside the registry.
    pub(super) fn named(&self) -> lint::Flags<'_> {
        lint::Flags {
            sandbox: self.sandbox.as_deref(),
            words: self.wrapper.iter().chain(self.params.iter().map(|param| &param.value)).cloned().collect(),
            known_failures: self.known_failures.as_deref(),
            cases: &self.sources.cases,
        }
    }

    fn rerun_flags(&self) -> Vec<String> {
        let path = |path: &PathBuf| path.to_string_lossy().into_owned();
        let single = [
            ("--config", self.sources.config.as_ref().map(path)),
            ("--sandbox", self.sandbox.clone()),
            ("--profile", self.profile.map(|profile| profile.id().to_owned())),
            ("--scratch", self.scratch.as_ref().map(path)),
            ("--remote", self.remote.host.clone()),
            ("--ssh", self.remote.ssh.clone()),
        ];
        let flags = single.into_iter().chain(self.sources.cases.iter().map(|folder| ("--cases", Some(path(folder)))));
        let flags = flags.chain(self.params.iter().map(|it| ("--param", Some(format!("{}={}", it.name, it.value)))));
        let flags = flags.chain(self.witness_address.iter().map(|it| ("--witness-address", Some(it.to_string()))));
        let flags = flags.filter_map(|(flag, value)| Some([flag.to_owned(), value?])).flatten();
        let flags = flags.chain(self.real_services.then(|| "--real-services".to_owned()));
        flags.chain(self.wrapper.first().map(|_| "--".to_owned())).chain(self.wrapper.iter().cloned()).collect()
    }
}

/// The sandbox that a wrapper or `--sandbox` names, or else the registry, with its parameters filled in.
pub(super) fn adapter(
    name: Option<&str>,
    params: &[Assignment],
    wrapper: &[String],
    registry: Option<&Registry>,
) -> Result<Adapter, Problem> {
    let mut adapter = find_adapter(name, wrapper, registry)?;
    // The registry's parameters are for the registry's sandbox.
    let is_its_own = |registry: &&Registry| {
        wrapper.is_empty() && (name.is_none() || name == registry.gate.sandbox.as_ref().map(|it| it.value.as_str()))
    };
    if let Some(Registry { gate, folder, .. }) = registry.filter(is_its_own) {
        for (name, Located { value, place }) in &gate.params {
            adapter.assign(name, value, folder).map_err(|(why, help)| place.name_problem(why, help))?;
        }
    }
    for Assignment { name, value } in params {
        adapter.assign(name, value, Path::new("")).map_err(|(why, help)| Problem::new(why, help))?;
    }
    adapter.complete()
}

fn find_adapter(name: Option<&str>, wrapper: &[String], registry: Option<&Registry>) -> Result<Adapter, Problem> {
    match (name, registry.and_then(|registry| Some((registry.gate.sandbox.as_ref()?, &registry.folder)))) {
        _ if !wrapper.is_empty() => Adapter::from_wrapper(wrapper, &std::env::current_dir().unwrap_or_default()),
        (None, Some((name, folder))) => Adapter::find(&name.value, folder, |why, help| name.problem(why, help)),
        (name, _) => Adapter::find(name.unwrap_or(DEFAULT_SANDBOX), Path::new(""), Problem::new),
    }
}

/// The registry of a command that runs its tools.
pub(super) fn runnable_registry(settings: &Settings) -> Result<&Registry, Problem> {
    let help = "write one with `sandproof init`, name it with --config, or run `sandproof check`, which needs none";
    let registry =
        settings.registry.as_ref().ok_or_else(|| Problem::new(format!("there is no {DEFAULT_CONFIG} here"), help))?;
    registry.check_runnable()?;
    Ok(registry)
}

#[cfg(test)]
mod tests {
    use sandproof_conformance::Promise;

    use super::*;

    #[test]
    fn claims_gaps_and_known_failures_can_be_for_one_system() {
        let folder = tempfile::tempdir().unwrap();
        let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
        let gate = "[gate]\nsandbox = 'own.toml'\nknown_failures = 'known.toml'\naccept_gaps = ['other-user']\n";
        write("own.toml", "name = 'own'\ncommand = ['{argv}']\nclaims = ['no-orphans']\nmacos.claims = ['no-litter']");
        let entry = |id, os| format!("[[known]]\nid = '{id}'\nreason = 'for now'\n{os}\n");
        write("known.toml", &[entry("a", "os = 'macos'"), entry("b", "os = 'linux'"), entry("c", "")].concat());
        let on = |system, more: &str| {
            write("sandproof.toml", &format!("{gate}{more}"));
            Shared::only(folder.path().join("sandproof.toml"), None, None).settings_on(system)
        };
        let [linux, macos] = Os::ALL.map(|system| on(system, "macos.accept_gaps = ['tool-audit']").unwrap());
        assert_eq!([linux.claims, macos.claims], [[Promise::NoOrphans], [Promise::NoLitter]]);
        assert_eq!(linux.accepted_gaps, [Gap::OtherUser]);
        assert_eq!(macos.accepted_gaps, [Gap::OtherUser, Gap::ToolAudit]);
        assert!(linux.known.ids("own").eq(["b", "c"]) && macos.known.ids("own").eq(["a", "c"]));

        let profiles = Os::ALL.map(|system| on(system, "profile = 'local'\nmacos.profile = 'core'").unwrap().claims);
        assert_eq!(profiles, [Profile::Local, Profile::Core].map(|profile| Vec::from_iter(profile.promises())));
        assert!(on(Os::Linux, "macos.accept_gaps = ['tool-adit']").is_err_and(|it| it.help().contains("tool-audit")));
    }
}
