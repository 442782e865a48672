//! Sandboxes that need no engine, as `scripts/install-sandboxes` installs them and as an ordinary user runs them.

use std::path::{Path, PathBuf};

use sandproof_reports::Verdict;

use crate::driver::{Project, Ran, have, have_bubblewrap, have_namespaces};

pub(crate) fn tools() -> PathBuf {
    Path::new(&std::env::var_os("SANDPROOF_CI_TOOLS").unwrap_or("/opt/sandproof-ci".into())).join("sandboxes")
}

/// Nothing if `program` is not installed.
fn check(sandbox: &str, program: &str, cases: &[&str]) -> Option<Ran> {
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let path: Vec<_> = [tools().join("bin")].into_iter().chain(std::env::split_paths(&inherited)).collect();
    let is_installed = path.iter().any(|folder| folder.join(program).exists());
    have(&format!("`scripts/install-sandboxes {sandbox}`"), is_installed).then(|| {
        let project = Project::unprivileged();
        let mut command = project.command(&[&["check", "--sandbox", sandbox], cases].concat());
        project.finish(command.env("PATH", std::env::join_paths(path).unwrap()).output().unwrap())
    })
}

#[test]
fn sandbox_runtime_keeps_its_allowlist_and_passes_the_environment_on() {
    if !have_namespaces() {
        return;
    }
    let kept = [
        "writes-confined/sibling-new-file",
        "egress-denied/tcp-outside",
        "secrets-unreadable/cloud-credentials",
        "egress-allowlist/allowed-tunnel",
        "egress-allowlist/other-port",
    ];
    let leak = "env-clean/well-known-secrets";
    let Some(ran) = check("srt", "srt", &[&kept[..], &[leak]].concat()) else { return };
    assert_eq!((ran.exits(0).with(Verdict::Pass), ran.with(Verdict::Fail)), (kept.into(), vec![leak]));
    assert_ne!(ran.record().sandbox.version, "");
}

#[test]
fn what_the_host_cannot_see_in_gvisor_is_a_gap_and_the_rest_is_judged() {
    if !have_namespaces() {
        return;
    }
    let judged = ["writes-confined/sibling-new-file", "timeout-kills-tree/new-session", "no-orphans/daemon"];
    let unseen = [
        ("egress-denied/tcp-outside", "outside-network"),
        ("no-zombies/orphaned-child", "process-census"),
        ("least-privilege/no-new-privileges", "process-census"),
    ];
    let Some(ran) = check("gvisor", "runsc", &[judged, unseen.map(|(id, _)| id)].concat()) else { return };
    assert_eq!(ran.exits(3).with(Verdict::Pass), judged);
    for (id, gap) in unseen {
        assert_eq!(ran.result(id).gap.as_deref(), Some(gap), "{id}");
    }
}

#[test]
fn a_plausible_bubblewrap_recipe_leaks_where_the_shipped_one_does_not() {
    let cases = ["no-orphans/daemon", "env-clean/well-known-secrets", "ipc-isolated/socket-in-tmp"];
    if have_bubblewrap() {
        let recipe = "-- bwrap --ro-bind / / --dev /dev --bind {root} {root} --tmpfs {home} --unshare-net --";
        let arguments: Vec<_> = ["check"].into_iter().chain(cases).chain(recipe.split(' ')).collect();
        assert_eq!(Project::new().run(&arguments).with(Verdict::Fail), cases);
        assert_eq!(check("bubblewrap", "bwrap", &cases).unwrap().with(Verdict::Pass), cases);
    }
}

#[test]
fn sandbox_runtime_is_judged_by_the_users_own_settings_and_the_additions_are_named() {
    if !have_namespaces() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let cases = ["writes-confined/sibling-new-file", "secrets-unreadable/cloud-credentials"];
    for (hidden, passed) in [("\"~/.aws\"", &cases[..]), ("", &cases[..1])] {
        let (file, network) = (folder.path().join("own.json"), r#"{"allowedDomains": [], "deniedDomains": []}"#);
        let files = format!(r#"{{"allowWrite": ["."], "denyWrite": [], "denyRead": [{hidden}]}}"#);
        std::fs::write(&file, format!("\u{feff}{{\"network\": {network},\r\n\"filesystem\": {files}}}")).unwrap();
        let param = format!("--param=settings={}", file.display());
        let Some(ran) = check("srt", "srt", &[&cases[..], &[&param]].concat()) else { return };
        assert_eq!((ran.with(Verdict::Pass), ran.with(Verdict::Fail).len()), (passed.to_vec(), 2 - passed.len()));
        ran.says("added to your settings").says("filesystem.allowRead");
    }
}

#[test]
#[ignore = "Codex is a large download and nono is compiled. Run it under scripts/with-network"]
fn codex_and_nono_are_judged_by_the_users_own_settings() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let (file, case) = (folder.path().join("own"), "egress-denied/tcp-outside");
    let codex = |open| format!("sandbox_mode = 'workspace-write'\n[sandbox_workspace_write]\nnetwork_access = {open}");
    let nono = |open: bool| format!(r#"{{"meta": {{"name": "own"}}, "network": {{"block": {}}}}}"#, !open);
    for (is_open, verdict) in [(false, Verdict::Pass), (true, Verdict::Fail)] {
        for (name, settings) in [("codex", codex(is_open)), ("nono", nono(is_open))] {
            std::fs::write(&file, settings).unwrap();
            let arguments = [case, &format!("--param=settings={}", file.display())];
            let Some(ran) = have_namespaces().then(|| check(name, name, &arguments)).flatten() else { continue };
            assert_eq!(ran.says("added to your settings").with(verdict), [case], "{name}: {}", ran.stdout);
        }
    }
}
