//! The filters and the cells that open, in headless Chromium. `SANDPROOF_CHROMIUM` names another program.

use std::process::Command;

use sandproof_conformance::Corpus;

use crate::compare::made_up_run;
use crate::driver::{Project, have, have_namespaces};

/// No traffic: the pages are files, and the browser's own services are off and could resolve no name.
const FLAGS: [&str; 11] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--allow-file-access-from-files",
    "--virtual-time-budget=60000",
    "--dump-dom",
];

#[test]
fn filters_hide_results_and_cells_open_to_cases() {
    if !have_namespaces() {
        return;
    }
    let (project, corpus) = (Project::new(), Corpus::load(&[]).unwrap());
    let record = made_up_run(&project, &corpus, "first", 4);
    made_up_run(&project, &corpus, "second", 6);
    sandproof_reports::write_all(&record, &project.path("first")).unwrap();
    project.run_bare(&["compare", "first", "second", "--out", "."]).exits(0);
    project.write("clicks.html", include_str!("clicks.html"));

    let mut chromium = Command::new(std::env::var_os("SANDPROOF_CHROMIUM").unwrap_or("chromium".into()));
    chromium.args(FLAGS).arg(format!("--user-data-dir={}", project.path("profile").display()));
    chromium.args(nix::unistd::geteuid().is_root().then_some("--no-sandbox")).env("HOME", project.path("home"));
    let output = chromium.arg(format!("file://{}", project.path("clicks.html").display())).output();
    if have("chromium", output.is_ok()) {
        let output = output.unwrap();
        let page = String::from_utf8_lossy(&output.stdout);
        let outcome = page.split_once("<output>").and_then(|(_, rest)| rest.split_once("</output>")).map(|(it, _)| it);
        assert_eq!(outcome, Some("all is as expected"), "{}", String::from_utf8_lossy(&output.stderr));
    }
}
