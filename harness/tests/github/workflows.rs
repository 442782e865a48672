//! This repository's gate workflow, and the one that `init --github` writes.

use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::driver::{Project, repository};
use crate::runner::yaml;

const WRITTEN: &str = ".github/workflows/sandproof.yml";

fn initialised() -> Project {
    let project = Project::new();
    project.write(".git/HEAD", "").run_bare(&["init", "--github"]).exits(0);
    project
}

fn macos_gaps(workflow: &Value, job: &str) -> String {
    let legs = &workflow["jobs"][job]["strategy"]["matrix"]["include"];
    assert!(legs[0]["accept-gaps"] == "" && legs[1]["os"].as_str().unwrap().starts_with("macos"));
    legs[1]["accept-gaps"].as_str().unwrap().to_owned()
}

#[test]
fn the_required_job_passes_only_if_every_other_job_succeeded() {
    for workflow in [yaml(&initialised().path(WRITTEN)), yaml(&repository().join(".github/workflows/gate.yml"))] {
        // Neither has a filter that could leave the check pending.
        assert!(["pull_request", "merge_group"].iter().all(|event| workflow["on"].get(event) == Some(&Value::Null)));
        let (jobs, required) = (workflow["jobs"].as_object().unwrap(), &workflow["jobs"]["sandproof"]);
        let needs = required["needs"].as_array().unwrap();
        assert!(jobs.keys().all(|job| job == "sandproof" || needs.contains(&job.as_str().into())));
        assert_eq!(required["if"], "always()");
        let step = &required["steps"][0];
        assert_eq!(step["env"]["RESULTS"], "${{ join(needs.*.result, ' ') }}");
        let passes = |results: &str| {
            let mut bash = Command::new("bash");
            bash.args(["-e", "-c", step["run"].as_str().unwrap()]).env("RESULTS", results);
            bash.output().unwrap().status.success()
        };
        assert!(passes("success") && passes("success success"));
        assert!(!["", "skipped", "cancelled", "failure success", "success skipped"].into_iter().any(passes));
    }
}

#[test]
fn the_gaps_of_macos_are_explained_where_they_are_accepted_and_are_the_same_everywhere() {
    let project = Project::new();
    let ran = project.write(".git/HEAD", "").run_bare(&["init", "--github"]);
    ran.exits(0).says("Wrote sandproof.toml").says("needs sandproof's source in ./.github/actions/sandproof");
    let (text, gaps) =
        (fs::read_to_string(project.path(WRITTEN)).unwrap(), macos_gaps(&yaml(&project.path(WRITTEN)), "gate"));
    let manual = fs::read_to_string(repository().join("docs/macos.md")).unwrap();
    for gap in gaps.split(' ') {
        ran.says(&format!("{gap}: "));
        assert!(text.contains(&format!("#   {gap}: ")));
        assert!(manual.contains(&format!("| `{gap}` |")));
    }
    for job in ["gate", "soak"] {
        assert_eq!(macos_gaps(&yaml(&repository().join(format!(".github/workflows/{job}.yml"))), job), gaps);
    }
}

#[test]
fn init_overwrites_neither_a_workflow_nor_a_registry() {
    let project = Project::new();
    project.write(".git/HEAD", "").write(WRITTEN, "mine").run_bare(&["init", "--github"]).exits(2).says("exists");
    assert!(fs::read_to_string(project.path(WRITTEN)).unwrap() == "mine" && !project.path("sandproof.toml").exists());

    fs::remove_file(project.path(WRITTEN)).unwrap();
    project.write("sandproof.toml", "# mine").run_bare(&["init", "--github"]).exits(0).says("Kept sandproof.toml");
    assert!(fs::read_to_string(project.path("sandproof.toml")).unwrap() == "# mine" && project.path(WRITTEN).exists());
}

#[test]
fn the_workflow_goes_to_the_top_of_the_repository_and_names_the_registry_and_the_action() {
    let project = Project::new();
    project.write(".git/HEAD", "").write("it's: #1/README", "");
    for unusable in [["--action", "a/b@c #"], ["--action", "nameless"], ["--config", "${{ 1 }}.toml"]] {
        project.run_bare(&[&["init", "--github"], &unusable[..]].concat()).exits(2);
    }
    let mut command = project.bare_command(&["init", "--github", "--action", "owner/name@main"]);
    project.finish(command.current_dir(project.path("it's: #1")).output().unwrap()).exits(0);
    let step = &yaml(&project.path(WRITTEN))["jobs"]["gate"]["steps"][1];
    assert!(step["uses"] == "owner/name@main" && step["with"]["config"] == "it's: #1/sandproof.toml", "{step}");
}
