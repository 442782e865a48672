//! What cases need beside the kernel: the system's programs, and a scratch folder.

use std::collections::BTreeMap;
use std::path::Path;

use sandproof_conformance::{Case, Corpus, SYSTEM_PATH, find_system_program};

use super::{Diagnosis, Health, cases_here};
use crate::engine::Scratch;
use crate::judge::counted;

pub(crate) fn programs(corpus: &Corpus) -> Diagnosis {
    const SUBJECT: &str = "programs";
    let (mut missing, mut cases) = (BTreeMap::<&str, usize>::new(), 0);
    for case in cases_here(corpus) {
        let lacking: Vec<_> = case.programs.iter().filter(|program| find_system_program(program).is_none()).collect();
        cases += usize::from(!lacking.is_empty());
        lacking.into_iter().for_each(|program| *missing.entry(program).or_default() += 1);
    }
    if missing.is_empty() {
        return Diagnosis::new(SUBJECT, Health::Good, "present", "all that the cases start");
    }
    let named: Vec<_> = missing.iter().map(|(program, cases)| format!("{program} ({cases})")).collect();
    Diagnosis::new(SUBJECT, Health::Bad, "missing", named.join(", "))
        .with("cost", format!("{} will be skipped.", counted(cases, "case")))
        .with("fix", format!("Install the system's own packages. Cases look in {SYSTEM_PATH} only."))
}

pub(crate) fn scratch(base: &Path, corpus: &Corpus) -> Diagnosis {
    const SUBJECT: &str = "scratch folder";
    const FIX: &str = "Give --scratch a short path elsewhere, or set XDG_CACHE_HOME.";
    if let Err(problem) = Scratch::create(base, None) {
        let cause = problem.message();
        return Diagnosis::new(SUBJECT, Health::Bad, "unusable", cause)
            .with("cost", "Nothing can run.")
            .with("fix", FIX);
    }
    let real = base.canonicalize().unwrap_or_else(|_| base.to_owned());
    let is_above = |shared: &&str| Path::new(shared).canonicalize().is_ok_and(|shared| real.starts_with(shared));
    let Some(shared) = ["/tmp", "/var/tmp", "/dev/shm"].into_iter().find(is_above) else {
        return Diagnosis::new(SUBJECT, Health::Good, "usable", real.display().to_string());
    };
    let has_decoy = |case: &&Case| {
        let script = serde_json::to_string(&case.script).unwrap_or_default();
        ["sibling", "home", "world", "config", "other"].iter().any(|place| script.contains(&format!("{{{place}}}")))
    };
    let cases = counted(corpus.cases().iter().filter(has_decoy).count(), "case");
    Diagnosis::new(SUBJECT, Health::Bad, "unsuitable", format!("{} is under {shared}", real.display()))
        .with(
            "cost",
            format!("{cases} have decoys there, and a sandbox that opens or hides {shared} gets other verdicts."),
        )
        .with("fix", FIX)
}
