//! Which runs stand for production. Wherever that is in doubt, a failure counts.

use std::collections::BTreeSet;

use sandproof_input::{Problem, Spanned};
use sandproof_reports::Provenance;
use sandproof_reports::evidence::Role;

use super::RunFacts;
use super::scope::{Production, ScopeFile, matches};

/// Those of GitHub and GitLab. The branch of a fork's pull request may well be called `main`.
const EVENTS_BEFORE_A_MERGE: [&str; 5] =
    ["pull_request", "pull_request_target", "merge_group", "merge_request_event", "external_pull_request_event"];

/// One for each record.
pub(super) fn roles(file: &ScopeFile, records: &[RunFacts]) -> Result<Vec<Role>, Problem> {
    let Some(production) = file.production() else { return Ok(vec![Role::Production; records.len()]) };
    let origins = || records.iter().map(|facts| &facts.run.provenance);
    let seen =
        |name: fn(&Provenance) -> Option<&str>| Vec::from_iter(origins().filter_map(name).collect::<BTreeSet<_>>());
    file.check_patterns("branch", &production.branches, &seen(|it| it.branch.as_deref()))?;
    file.check_patterns("event", &production.events, &seen(|it| it.event.as_deref()))?;

    let stated: Vec<_> = origins().map(|origin| stated_role(production, origin)).collect();
    let merged = origins().zip(&stated).filter(|(_, role)| **role != Role::Change);
    let merged: BTreeSet<_> = merged.filter_map(|(origin, _)| origin.commit.as_ref()).collect();
    let role = |(facts, stated): (&RunFacts, Role)| {
        let Provenance { commit, dirty, .. } = &facts.run.provenance;
        let was_merged = commit.as_ref().is_some_and(|commit| merged.contains(commit)) && *dirty != Some(true);
        let has_failure = facts.run.failed || !facts.outcomes.failed.is_empty();
        match stated {
            Role::Change if has_failure && was_merged => Role::Production,
            Role::OtherEvent if has_failure => Role::Production,
            stated => stated,
        }
    };
    let roles: Vec<_> = records.iter().zip(stated).map(role).collect();
    if !roles.iter().any(|role| role.is_production()) {
        let help = "give the runs of the production branch too, or change [production] in the scope";
        return Err(Problem::new("no run of the period stands for production", help));
    }
    Ok(roles)
}

/// The production branch that a run was of. Nothing if it counts only because it may have been production's.
pub(super) fn branch<'a>(file: &ScopeFile, origin: &'a Provenance) -> Option<&'a str> {
    let production = file.production().filter(|it| !it.branches.is_empty())?;
    origin.branch.as_deref().filter(|_| stated_role(production, origin) != Role::Change)
}

fn stated_role(production: &Production, origin: &Provenance) -> Role {
    let lists = |patterns: &[Spanned<String>], name: &str| patterns.iter().any(|pattern| matches(pattern, name));
    let is_listed = origin.event.as_deref().is_some_and(|event| lists(&production.events, event));
    let is_before_a_merge = origin.event.as_deref().is_some_and(|event| EVENTS_BEFORE_A_MERGE.contains(&event));
    match &origin.branch {
        _ if is_before_a_merge && !is_listed => Role::Change,
        None => Role::Unknown,
        Some(branch) if !production.branches.is_empty() && !lists(&production.branches, branch) => Role::Change,
        Some(_) if is_listed || production.events.is_empty() => Role::Production,
        Some(_) => Role::OtherEvent,
    }
}
