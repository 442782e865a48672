//! The commit that the action compares the registry with, in clones shaped as actions/checkout leaves them.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};

use serde_json::json;

use crate::action::REGISTRY;
use crate::driver::git;
use crate::runner::{Job, Runner, TOKEN};

/// A runner, and the repository that its workspace is cloned from.
struct Hosted(Runner);

impl Hosted {
    fn new() -> Self {
        let hosted = Self(Runner::new());
        hosted.0.project.write("origin/sandproof.toml", REGISTRY);
        hosted.origin(&["init", "--initial-branch=main"]);
        hosted.origin(&["add", "."]);
        hosted.commit("first");
        hosted
    }

    fn origin(&self, arguments: &[&str]) -> String {
        git(&self.0.project.path("origin"), arguments)
    }

    fn commit(&self, message: &str) -> String {
        self.origin(&["commit", "--all", "--allow-empty", "-m", message]);
        self.origin(&["rev-parse", "HEAD"])
    }

    /// Commits a registry that has these tools beside the first.
    fn register(&self, tools: &[&str]) -> String {
        let added: String = tools.iter().map(|name| REGISTRY.replace("quiet", name)).collect();
        self.0.project.write("origin/sandproof.toml", &format!("{REGISTRY}{added}"));
        self.commit("tools")
    }

    fn check_out(&self, commit: &str, is_shallow: bool) {
        let workspace = self.0.path("");
        std::fs::remove_dir_all(&workspace).and_then(|()| std::fs::create_dir(&workspace)).unwrap();
        git(&workspace, &["init"]);
        git(&workspace, &["remote", "add", "origin", &format!("file://{}", self.0.project.path("origin").display())]);
        let extent = if is_shallow { "--depth=1" } else { "+refs/heads/*:refs/remotes/origin/*" };
        git(&workspace, &["fetch", "origin", extent, commit]);
        git(&workspace, &["checkout", "--detach", commit]);
        if !is_shallow {
            // A full clone must need no fetch.
            git(&workspace, &["remote", "set-url", "origin", "absent"]);
        }
    }

    fn lint(&self, base: &str) -> Job {
        self.0.run(&[("command", "lint"), ("base", base)])
    }

    #[track_caller]
    fn compares(&self, head: &str, base: &str, added: &[&str]) {
        for is_shallow in [true, false] {
            self.check_out(head, is_shallow);
            assert_eq!(self.lint("auto").ends(0, "passed").output("base"), base, "shallow: {is_shallow}");
            let diff = sandproof_reports::read(&self.0.path("sandproof-out")).unwrap().registry_diff.unwrap();
            assert_eq!((&*diff.commit, diff.changes.len()), (base, added.len()));
            assert!(diff.changes.iter().zip(added).all(|(change, name)| change.subject.contains(name)), "{diff:?}");
        }
    }
}

#[test]
fn a_pull_request_is_compared_with_what_it_is_merged_into_or_forked_from() {
    let mut hosted = Hosted::new();
    let fork = hosted.commit("fork");
    hosted.origin(&["switch", "-c", "change"]);
    hosted.register(&["proposed"]);
    let head = hosted.commit("parent of nothing");
    hosted.origin(&["switch", "main"]);
    let (in_event, newest) = (hosted.commit("the event's base"), hosted.commit("landed since"));
    hosted.origin(&["switch", "-c", "trial"]);
    hosted.origin(&["merge", "--no-ff", "-m", "merge", "change"]);
    hosted.0.event = ("pull_request", json!({"pull_request": {"base": {"sha": in_event}, "head": {"sha": head}}}));
    hosted.compares(&hosted.origin(&["rev-parse", "HEAD"]), &newest, &["proposed"]);
    hosted.compares(&head, &fork, &["proposed"]);
}

#[test]
fn a_merge_group_is_compared_with_its_target_and_not_with_the_entry_ahead() {
    let mut hosted = Hosted::new();
    let target = hosted.commit("target");
    hosted.origin(&["switch", "-c", "gh-readonly-queue/main/pr-2"]);
    let (ahead, head) = (hosted.register(&["ahead"]), hosted.register(&["ahead", "behind"]));
    hosted.origin(&["switch", "main"]);
    hosted.commit("landed since");
    let group = json!({"base_ref": "refs/heads/main", "base_sha": ahead, "head_sha": head});
    hosted.0.event = ("merge_group", json!({"merge_group": group}));
    hosted.compares(&head, &target, &["ahead", "behind"]);
}

#[test]
fn a_push_has_a_base_and_a_new_branch_or_a_schedule_has_none() {
    let mut hosted = Hosted::new();
    let before = hosted.commit("before");
    hosted.register(&["pushed"]);
    let head = hosted.commit("after");
    hosted.0.event = ("push", json!({"before": before}));
    hosted.compares(&head, &before, &["pushed"]);
    assert_eq!(hosted.lint("none").ends(0, "passed").output("base"), "");
    assert_eq!(hosted.lint("origin/main~2").ends(0, "passed").output("base"), before);
    for event in [("push", json!({"before": "0".repeat(40)})), ("schedule", json!({}))] {
        hosted.0.event = event;
        assert_eq!(hosted.lint("auto").ends(0, "passed").output("base"), "");
    }
}

#[test]
fn a_base_that_cannot_be_had_fails_the_job() {
    let mut hosted = Hosted::new();
    hosted.0.event = ("merge_group", json!({"merge_group": {"base_ref": "refs/heads/absent"}}));
    hosted.lint("auto").ends(2, "none").says("not in a git checkout");
    hosted.check_out(&hosted.commit("head"), true);
    hosted.lint("auto").ends(2, "none").says("fetch-depth: 0");
    hosted.lint("--upload-pack=touch planted").ends(2, "none");
    assert!(!hosted.0.path("planted").exists());
}

#[test]
fn the_token_goes_to_the_server_of_the_workflow_and_to_no_other() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    // It refuses every request, and ends at an empty one.
    let server = std::thread::spawn(move || {
        let refuse = |mut stream: TcpStream| {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: String = lines.take_while(|line| !line.is_empty()).collect();
            let _ = stream.write_all(b"HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm=\"x\"\r\n\r\n");
            request
        };
        listener.incoming().map(|it| refuse(it.unwrap())).take_while(|it| !it.is_empty()).collect::<Vec<_>>()
    });
    let mut hosted = Hosted::new();
    hosted.check_out(&hosted.commit("head"), true);
    for (name, is_own) in [("other", false), ("own", true)] {
        git(&hosted.0.path(""), &["remote", "set-url", "origin", &format!("http://{address}/{name}")]);
        hosted.0.env.extend(is_own.then(|| ("GITHUB_SERVER_URL", format!("http://{address}"))));
        assert!(!hosted.lint("main").ends(2, "none").log.contains(TOKEN));
    }
    drop(TcpStream::connect(address));
    let requests = server.join().unwrap();
    let (with, without): (Vec<_>, Vec<_>) = requests.iter().partition(|it| it.contains("Authorization"));
    // The base64 of `x-access-token:decoy-token`.
    assert!(
        matches!(&with[..], [it] if it.starts_with("GET /own/") && it.contains("eC1hY2Nlc3MtdG9rZW46ZGVjb3ktdG9rZW4=")),
        "{with:?}"
    );
    assert!(without.iter().any(|request| request.starts_with("GET /other/")));
}

#[test]
fn a_widening_fails_the_job_only_if_that_is_asked_for() {
    let hosted = Hosted::new();
    let base = hosted.commit("base");
    hosted.0.project.write("origin/sandproof.toml", &format!("{REGISTRY}egress = ['example.com:443']"));
    hosted.check_out(&hosted.commit("wider"), false);
    let lint = |strict| hosted.0.run(&[("command", "lint"), ("base", &base), ("fail-on-widening", strict)]);
    lint("true").ends(1, "failed").says("quiet may connect to example.com:443");
    lint("false").ends(0, "passed");
}
