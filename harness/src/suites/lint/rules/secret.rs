//! The files that an agent is handed hold no token, private key or PKCS#12 blob. Nor does the registry itself.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use sandproof_reports::Location;

use crate::config::secrets::{self, SecretMatch};
use crate::config::{Place, Registry};
use crate::judge::counted;
use crate::suites::lint::finding::{LintFinding, Outcome, Rule};
use crate::suites::lint::walk;

pub(super) const RULE: Rule = Rule { code: "secret", title: "The agent's templates hold no secret", check };

struct Scan<'a> {
    registry: &'a Registry,
    /// Named folders may overlap.
    met: BTreeSet<PathBuf>,
    files: usize,
    passed_over: usize,
    excused: BTreeSet<PathBuf>,
    findings: Vec<LintFinding>,
}

fn check(registry: &Registry) -> Outcome {
    let mut scan = Scan {
        registry,
        met: BTreeSet::new(),
        files: 0,
        passed_over: 0,
        excused: BTreeSet::new(),
        findings: Vec::new(),
    };
    let own = registry.folder.join(Path::new(registry.place.file()).file_name().unwrap_or_default());
    scan.met.insert(own.clone());
    scan.judge(&own, secrets::in_text(registry.place.text()));
    let listed = registry.lint.scan.iter().map(|root| root.place.holding(root.value.as_path()));
    let mut roots = BTreeSet::new();
    for root in listed.chain(registry.workspace_folders()).filter(|root| roots.insert(root.value)) {
        scan.tree(root.value, &root.place);
    }
    let stale = registry.lint.allow.iter().filter(|allowed| !scan.excused.contains(&allowed.value));
    scan.findings.extend(stale.map(|allowed| {
        let name = registry.shown(&allowed.value);
        let reason = format!("{name} is allowed a secret, and none was found in it");
        LintFinding::new("[allow]", &allowed.place, reason, "Remove its entry from `allow`.").part(&name)
    }));
    let mut examined = counted(scan.files, "file");
    if scan.passed_over > 0 {
        examined += &format!("; links and special files not opened: {}", scan.passed_over);
    }
    Outcome { examined, findings: scan.findings }
}

impl Scan<'_> {
    /// `place` is where the registry names `root`.
    fn tree(&mut self, root: &Path, place: &Place) {
        walk::each(root, &mut |path, met| {
            let Some(file) = met.transpose() else {
                self.passed_over += 1;
                return;
            };
            if self.met.insert(path.to_owned()) {
                match file.and_then(secrets::in_stream) {
                    Ok(matches) => self.judge(path, matches),
                    Err(error) => {
                        let name = self.registry.shown(path);
                        let fix = "Correct the path or its permissions: what cannot be read is not known to be clean.";
                        self.findings.push(LintFinding::new(&name, place, format!("cannot scan {name}: {error}"), fix));
                    }
                }
            }
        });
    }

    fn judge(&mut self, path: &Path, matches: Vec<SecretMatch>) {
        self.files += 1;
        let Some(first) = matches.first() else { return };
        if self.registry.lint.allow.iter().any(|allowed| allowed.value == path) {
            self.excused.insert(path.to_owned());
            return;
        }
        let name = self.registry.shown(path);
        let beside_registry = Path::new(self.registry.place.file()).with_file_name(&name);
        self.findings.push(LintFinding {
            tool: None,
            location: Location { file: beside_registry.display().to_string(), line: first.line, column: 1 },
            reason: format!("{name} holds {first}"),
            evidence: matches.iter().map(|found| format!("line {}: {found}", found.line)).collect(),
            fix: "Remove it and revoke it. If it is a harmless fixture, list the file under `allow` in [lint].".into(),
            subject: name,
        });
    }
}
