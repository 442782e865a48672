//! Checks that the declarations leave nothing out. Each member's own test checks that they are true.

use std::collections::BTreeSet;

use libtest_mimic::Failed;
use sandproof_conformance::{Corpus, Profile};
use sandproof_reports::Verdict;

use crate::member::Member;

pub(crate) fn of_cases(members: &[Member], corpus: &Corpus) -> Result<(), Failed> {
    let mut failed = BTreeSet::new();
    for member in members {
        let declared = member.declared(corpus)?;
        failed.extend(declared.into_iter().filter(|(_, verdict)| *verdict == Verdict::Fail).map(|(case, _)| &case.id));
    }
    let mut unproved = Vec::new();
    for case in corpus.cases().iter().filter(|case| !failed.contains(&case.id)) {
        match case.os.filter(|os| os.id() != "linux") {
            Some(os) => println!("exempt {}: the case is for {} only", case.id, os.id()),
            None => unproved.push(case.id.as_str()),
        }
    }
    println!("{} of {} cases fail under one of {} members", failed.len(), corpus.cases().len(), members.len());
    if unproved.is_empty() { Ok(()) } else { Err(format!("no member fails:\n{}", unproved.join("\n")).into()) }
}

pub(crate) fn of_promises(members: &[Member]) -> Result<(), Failed> {
    let mut promises = Profile::MultiTenant.promises();
    match promises.find(|promise| members.iter().all(|member| member.promise() != Some(*promise))) {
        Some(promise) => Err(format!("members/{} holds no defective sandbox", promise.id()).into()),
        None => Ok(()),
    }
}
