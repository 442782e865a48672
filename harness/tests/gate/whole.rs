//! The whole gate, on the repository's own registry.

use sandproof_reports::{Status, Verdict};

use crate::driver::{Project, have, have_namespaces, repository};

#[test]
fn the_gate_passes_for_an_ordinary_user_with_every_promise_claimed() {
    if !have_namespaces() {
        return;
    }
    let registry = repository().join("sandproof.toml");
    if !have("the repository's sandproof.toml", registry.exists()) {
        return;
    }
    let project = Project::unprivileged();
    project.write("sandproof.toml", &std::fs::read_to_string(registry).unwrap());
    project.write("synthetic-workspaces/templates/stand-in.txt", "The folder that the registry has scanned.\n");
    let ran = project.run(&["gate", "--profile", "multi-tenant"]);
    let record = ran.exits(0).record();
    assert!(record.promises.len() >= 20 && record.promises.iter().all(|it| it.claimed && it.status == Status::Held));
    let held = record.results.iter().filter(|it| it.id.starts_with("tools/") && it.promise == "timeout-kills-tree");
    assert!(held.clone().count() >= 8 && held.clone().all(|result| result.verdict == Verdict::Pass), "{}", ran.stdout);
    assert_eq!(record.soak.as_ref().unwrap().target_concurrency, 8);
}
