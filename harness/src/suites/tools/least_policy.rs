//! The least policy: what an entry's audited examples needed, against what the registry gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use sandproof_reports::{LeastPolicy, Tolerance};

use super::portable::{as_written, write_pattern};
use crate::config::{Effect, Entry};
use crate::engine::observations::{Act, Attempt, Reach, Transport};
use crate::engine::{Observations, Tracing};
use crate::judge::tool::{Allowance, Allowlist, broken_promise};

/// A sandbox provides what it sees fit of these, with no `reads`.
const SYSTEM: [&str; 13] = [
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/etc",
    "/proc",
    "/sys",
    "/dev",
    "/run",
    "/var/lib",
];
/// More suggestions than this are merged into the folders above them.
const MOST_PATHS: usize = 6;
/// A lookup is refused before the tool says which port it is after.
const LIKELY_PORT: u16 = 443;
const REASON_TO_GIVE: &str = "TODO: say why this is harmless, or fix the tool";

/// Tracing that also shows what is read outside the folders that `entry` gets without asking.
pub(crate) fn reads_too(entry: &Entry) -> Tracing {
    let except = SYSTEM.map(PathBuf::from).into_iter().chain(entry.implied_reads.iter().cloned());
    Tracing { reads_except: Some(except.collect()), ..Tracing::default() }
}

pub(crate) struct PolicyUsage {
    entry: Entry,
    egress: BTreeSet<String>,
    /// Those of its `reads` that were used, and the folders of the files beyond them.
    reads: BTreeSet<PathBuf>,
    more_reads: BTreeSet<PathBuf>,
    /// The indexes of the entries under `tolerate` that were used.
    tolerated: BTreeSet<usize>,
    writes: BTreeSet<PathBuf>,
    sockets: BTreeSet<String>,
    /// By example: whether its latest audit showed all its attempts, and all its reads.
    coverage: BTreeMap<(String, String), (bool, bool)>,
}

impl PolicyUsage {
    pub(crate) fn of(entry: &Entry) -> Self {
        Self {
            entry: entry.clone(),
            egress: BTreeSet::new(),
            reads: BTreeSet::new(),
            more_reads: BTreeSet::new(),
            tolerated: BTreeSet::new(),
            writes: BTreeSet::new(),
            sockets: BTreeSet::new(),
            coverage: BTreeMap::new(),
        }
    }

    pub(crate) fn set_coverage(&mut self, example: (String, String), is_whole: bool, shows_reads: bool) {
        self.coverage.insert(example, (is_whole, shows_reads));
    }

    pub(crate) fn add(&mut self, seen: &Observations, with_reads: Option<&Observations>) {
        let entry = self.entry.clone();
        let allowlist = Allowlist::new(&entry, seen);
        for attempt in seen.attempts() {
            match (attempt.act, broken_promise(attempt).map(|_| allowlist.listed(attempt))) {
                (Act::Connect(Reach::Allowed, _), _) => drop(self.egress.insert(attempt.target.clone())),
                (_, Some(Some(Allowance::Tolerated(index)))) => drop(self.tolerated.insert(index)),
                // Tolerating it would not help.
                (_, Some(None)) if allowlist.has_landed(attempt) => {}
                (_, Some(None)) => self.add_stray(attempt, seen, with_reads),
                _ => {}
            }
        }
        for call in [seen].into_iter().chain(with_reads) {
            let scratch = Path::new(&call.values["world"]).parent().unwrap_or(Path::new("/"));
            let used = call.attempts().filter(|attempt| matches!(attempt.act, Act::Read | Act::Exec));
            used.map(|it| Path::new(&it.target)).filter(|it| !it.starts_with(scratch)).for_each(|it| self.add_read(it));
        }
    }

    /// The witness is a decoy, and the registry has no way to name an abstract socket.
    fn add_stray(&mut self, attempt: &Attempt, seen: &Observations, again: Option<&Observations>) {
        let target = attempt.target.clone();
        match attempt.act {
            Act::Write(_) => self.writes.insert(write_pattern(attempt, seen, again, &self.entry.folder).into()),
            Act::Lookup(_) => self.egress.insert(format!("{target}:{LIKELY_PORT}")),
            Act::Connect(_, Transport::Other) => target.starts_with('/') && self.sockets.insert(target),
            Act::Connect(..) => seen.values.get("witness") != Some(&target) && self.egress.insert(target),
            _ => false,
        };
    }

    fn add_read(&mut self, file: &Path) {
        let holds = |folder: &&PathBuf| {
            file.starts_with(folder) || folder.canonicalize().is_ok_and(|real| file.starts_with(real))
        };
        if let Some(listed) = self.entry.reads.iter().find(holds) {
            self.reads.insert(listed.clone());
        } else if file.is_file()
            && !SYSTEM.iter().any(|folder| file.starts_with(folder))
            && !self.entry.implied_reads.iter().any(|folder| holds(&folder))
        {
            let holds_packages = |it: &&Path| it.ends_with("node_modules") || it.join("pyvenv.cfg").is_file();
            // A program in `bin` has its libraries beside that folder. A whole home is never suggested.
            let top = file.ancestors().nth(if file.parent().is_some_and(|it| it.ends_with("bin")) { 2 } else { 1 });
            let top = file.ancestors().filter(holds_packages).last().or(top);
            self.more_reads.insert(top.filter(|top| is_narrow(top)).unwrap_or(file).to_owned());
        }
    }

    /// Only an audit that saw everything can call an entry unused.
    pub(crate) fn policy(&self) -> LeastPolicy {
        let entry = &self.entry;
        let is_whole = self.coverage.values().all(|(is_whole, _)| *is_whole);
        let shows_reads = self.coverage.values().all(|(_, shows_reads)| *shows_reads);
        let mut policy = LeastPolicy { tool: entry.name.clone(), ..LeastPolicy::default() };
        let mut more_egress = self.egress.clone();
        for allowed in &entry.egress {
            if more_egress.remove(&allowed.to_ascii_lowercase()) || !is_whole {
                policy.egress.push(allowed.clone());
            } else {
                policy.unused.push(format!("egress {allowed}"));
            }
        }
        for folder in &entry.reads {
            if self.reads.contains(folder) || !shows_reads {
                policy.reads.push(as_written(folder, &entry.folder));
            } else {
                policy.unused.push(format!("reads {}", as_written(folder, &entry.folder)));
            }
        }
        for (index, tolerated) in entry.tolerate.iter().enumerate() {
            if self.tolerated.contains(&index) || !is_whole {
                policy.tolerate.push(tolerance(&tolerated.effect, &tolerated.reason));
            } else {
                policy.unused.push(format!("tolerate {}", tolerated.effect));
            }
        }
        for address in more_egress {
            policy.missing.push(format!("egress {address}"));
            policy.egress.push(address);
        }
        for folder in merged(&self.more_reads) {
            policy.missing.push(format!("reads {}", as_written(&folder, &entry.folder)));
            policy.reads.push(as_written(&folder, &entry.folder));
        }
        for effect in self.write_patterns().map(Effect::Write).chain(self.sockets.iter().cloned().map(Effect::Connect))
        {
            policy.missing.push(format!("tolerate {effect}"));
            policy.tolerate.push(tolerance(&effect, REASON_TO_GIVE));
        }
        policy
    }

    fn write_patterns(&self) -> impl Iterator<Item = String> {
        merged(&self.writes).into_iter().map(|top| {
            let has_more = self.writes.iter().any(|path| path.starts_with(&top) && *path != top);
            format!("{}{}", top.display(), if has_more { "/**" } else { "" })
        })
    }
}

fn tolerance(effect: &Effect, reason: &str) -> Tolerance {
    let (write, connect) = match effect.clone() {
        Effect::Write(pattern) => (Some(pattern), None),
        Effect::Connect(address) => (None, Some(address)),
    };
    Tolerance { write, connect, reason: reason.to_owned() }
}

/// Neither a home, nor anything above one, nor a folder at the top.
fn is_narrow(folder: &Path) -> bool {
    let least = if folder.is_absolute() { 3 } else { 2 };
    folder.components().count() >= least && !std::env::home_dir().is_some_and(|home| home.starts_with(folder))
}

/// The same paths, with none below another, and the deepest moved up while there are too many.
fn merged(paths: &BTreeSet<PathBuf>) -> BTreeSet<PathBuf> {
    let mut paths = paths.clone();
    loop {
        paths = paths.iter().filter(|path| !path.ancestors().skip(1).any(|up| paths.contains(up))).cloned().collect();
        let movable = |path: &&PathBuf| path.parent().is_some_and(is_narrow);
        let deepest = paths.iter().filter(movable).map(|path| path.components().count()).max();
        if paths.len() <= MOST_PATHS || deepest.is_none() {
            return paths;
        }
        let lift = |path: &PathBuf| {
            let is_deepest = movable(&path) && Some(path.components().count()) == deepest;
            path.parent().filter(|_| is_deepest).unwrap_or(path).to_owned()
        };
        paths = paths.iter().map(lift).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_paths_become_the_folder_that_holds_them_but_never_one_at_the_top() {
        let many = |folder: &str| (0..=MOST_PATHS).map(|n| format!("{folder}/{n}").into()).collect::<BTreeSet<_>>();
        assert_eq!(merged(&many("/opt/app")), ["/opt/app".into()].into());
        assert_eq!(merged(&many("/opt")), many("/opt"));
    }
}
