//! A record says where its run came from, and names nobody.

use sandproof_reports::{Provenance, digest};

use crate::driver::{Project, git, have, works};

const REGISTRY: &str =
    "[gate]\nknown_failures = 'known.toml'\nconcurrency = 3\n[timeouts]\nfuse = '10m'\nidle = '30m'\n";
const ADAPTER: &str = "name = 'plain'\ncommand = ['{argv}']\n";
const CASE: &str = "env-clean/tmpdir-inside";

fn project() -> Project {
    let project = Project::new();
    project.write("sandproof.toml", REGISTRY).write("known.toml", "# none\r\n").write("plain.toml", ADAPTER);
    project
}

fn of_lint(project: &Project) -> Provenance {
    project.run(&["lint"]).record().provenance.clone()
}

#[test]
fn a_run_notes_its_files_its_ci_run_and_its_account_but_no_name() {
    let project = project();
    let mut command = project.command(&["check", CASE, "--sandbox", "plain.toml", "--profile", "local"]);
    command.envs([
        ("GITHUB_SERVER_URL", "https://github.example"),
        ("GITHUB_REPOSITORY", "team/agent"),
        ("GITHUB_RUN_ID", "7"),
        ("GITHUB_RUN_ATTEMPT", "2"),
        ("GITHUB_EVENT_NAME", "pull_request"),
        ("GITHUB_HEAD_REF", "faster-search"),
    ]);
    let found = project.finish(command.output().unwrap()).record().provenance.clone();
    assert_eq!(found.account.as_ref().unwrap().uid, nix::unistd::geteuid().as_raw());
    let expected = Provenance {
        ci_run: Some("https://github.example/team/agent/actions/runs/7/attempts/2".into()),
        branch: Some("faster-search".into()),
        event: Some("pull_request".into()),
        profile: Some("local".into()),
        registry_digest: Some(digest(REGISTRY)),
        adapter_digest: Some(digest(ADAPTER)),
        known_failures_digest: Some(digest("# none\n")),
        account: found.account.clone(),
        concurrency: Some(3),
        fuse_ms: Some(600_000),
        idle_ms: Some(1_800_000),
        ..Provenance::default()
    };
    assert_eq!(found, expected);
    assert_eq!(digest("abc"), "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

#[test]
fn root_is_in_a_group_that_leads_to_root_and_nobody_is_not() {
    if nix::unistd::geteuid().is_root() {
        assert_ne!(of_lint(&project()).account.unwrap().admin_groups, [""; 0]);
        let project = Project::unprivileged();
        let account = of_lint(project.write("sandproof.toml", "[gate]")).account.unwrap();
        assert_eq!((account.uid, account.admin_groups.len()), (65534, 0));
        assert_ne!(account.login_shell, Some(true));
    } else {
        assert_ne!(of_lint(&project()).account.unwrap().uid, 0);
    }
}

#[test]
fn git_gives_the_commit_and_its_state_and_runs_nothing_of_the_users() {
    if !have("git", works("git", &["--version"])) {
        return;
    }
    let project = project();
    let top = project.path("");
    git(&top, &["init", "-qb", "trunk"]);
    assert_eq!(of_lint(&project).commit, None);
    git(&top, &["add", "sandproof.toml", "plain.toml"]);
    git(&top, &["commit", "-qm", "first"]);
    let hook = format!("#!/bin/sh\ntouch {}\n", project.path("ran").display());
    project.write(".git/hooks/post-index-change", &hook).write("untracked", "").write("plain.toml", ADAPTER);
    git(&top, &["config", "core.fsmonitor", ".git/hooks/post-index-change"]);

    let (commit, index) = (git(&top, &["rev-parse", "HEAD"]), || std::fs::read(project.path(".git/index")).unwrap());
    let (before, clean) = (index(), of_lint(&project));
    assert_eq!((clean.commit, clean.dirty), (Some(commit), Some(false)));
    assert_eq!((clean.branch.as_deref(), clean.event), (Some("trunk"), None));
    assert_eq!(of_lint(project.write("plain.toml", "changed")).dirty, Some(true));
    assert!(!project.path("ran").exists() && index() == before);
    git(&top, &["status"]);
    assert!(project.path("ran").exists(), "the control: plain git does run it");
}
