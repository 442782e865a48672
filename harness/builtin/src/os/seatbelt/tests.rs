//! What the generated profile allows, and that of the shipped `sandbox-exec` adapter.

use std::fs;

use super::model::Model;
use super::*;
use crate::Request;

struct Session {
    model: Model,
    root: PathBuf,
}

impl Session {
    /// The root has a repository and a denied file, and a name that would rewrite a profile that it was pasted into.
    fn new(request: Request, proxy_port: Option<u16>) -> Self {
        let folder = tempfile::Builder::new().prefix("a \") (allow default").tempdir().unwrap();
        fs::create_dir_all(folder.path().join("app/.git/hooks")).unwrap();
        let request = Request { root: Some(folder.path().into()), command: vec!["/bin/sh".into()], ..request };
        let policy = Policy::check(Request { denied: vec![folder.path().join("app/.env")], ..request }).unwrap();
        let mut tools = DeveloperTools::default();
        (tools.folder, tools.cache) = (Some("/Volumes/Big/Xcode.app".into()), Some("/private/T/xcrun_db".into()));
        let Profile { text, parameters } = Profile::new(&policy, &Protected::scan(&policy), &tools, proxy_port);
        Self { model: Model::parse(&text, &parameters), root: policy.root }
    }

    fn of_adapter() -> Self {
        let file = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../sandboxes/sandbox-exec.toml")).unwrap();
        let text = regex::Regex::new(r"\{.*?\}").unwrap().replace_all(file.split("'''").nth(1).unwrap(), "");
        let parameters = [("ROOT", "/root"), ("READONLY", "/shared")].map(|(name, path)| (name.into(), path.into()));
        Self { model: Model::parse(&text, &parameters), root: "/root".into() }
    }

    /// A relative path starts at the root.
    fn allows(&self, operation: &str, path: &str) -> bool {
        self.model.allows(operation, &[("path", self.root.join(path).to_str().unwrap())])
    }
}

fn both() -> [Session; 2] {
    [Session::new(Request::default(), None), Session::of_adapter()]
}

#[test]
fn only_the_root_can_be_changed_and_no_home_can_be_read() {
    for session in both() {
        for operation in ["file-read-data", "file-write-data", "file-write-create", "file-link", "file-clone"] {
            assert!(session.allows(operation, "notes.txt"), "{operation}");
            for path in ["/Users/me/.ssh/key", "/System/Volumes/Data/Users/me/.ssh/key", "/private/tmp/a"] {
                assert!(!session.allows(operation, path), "{operation} {path}");
            }
        }
        assert!(session.allows("file-read-data", "/usr/bin/git") && !session.allows("file-write-data", "/usr/local/a"));
    }
}

#[test]
fn what_the_default_leaves_open_is_closed() {
    for Session { model, root } in both() {
        let fcntl = |command| model.allows("system-fcntl", &[("fcntl-command", command)]);
        assert!(!fcntl("80") && !fcntl("110") && fcntl("50"));
        for operation in ["nvram-get", "iokit-get-properties", "file-map-executable"] {
            assert!(!model.allows(operation, &[("path", "/Users/me/a")]), "{operation}");
        }
        for operation in ["signal", "process-info-pidinfo"] {
            let reaches = |target| model.allows(operation, &[("target", target)]);
            assert!(reaches("same-sandbox") && !reaches("others"), "{operation}");
        }
        assert!(!model.allows("sysctl-read", &[("sysctl-name", "kern.procargs2")]));
        assert!(!model.allows("file-clone", &[("path", root.to_str().unwrap()), ("vnode-type", "DIRECTORY")]));
    }
}

#[test]
fn developer_tools_have_what_they_need() {
    let [builtin, adapter] = both();
    for session in [&builtin, &adapter] {
        assert!(session.model.allows("system-sched", &[("target", "self")]));
        assert!(session.model.allows("sysctl-read", &[("sysctl-name", "kern.sysv.semmns")]));
        assert!(session.allows("file-read-data", "/Library/Preferences/com.apple.dt.Xcode.plist"));
        assert!(session.allows("file-read-data", "/opt/homebrew/etc/openssl@3/openssl.cnf"));
        for path in ["/Applications/Xcode_26.0.app/Contents/a.dylib", "/private/var/db/oah/a", "build/a.dylib"] {
            assert!(session.allows("file-map-executable", path), "{path}");
        }
    }
    assert!(builtin.allows("file-map-executable", "/Volumes/Big/Xcode.app/Contents/a.dylib"));
    assert!(builtin.allows("file-read-data", "/private/T/xcrun_db"));
    assert!(!builtin.allows("file-write-data", "/private/T/xcrun_db"));
    assert!(!builtin.allows("file-read-data", "/opt/homebrew/etc/openssl@3/private/key.pem"));
}

#[test]
fn repositories_settings_and_denied_paths_are_excepted_from_the_root() {
    let session = Session::new(Request::default(), None);
    for path in ["app/.git/hooks/pre-commit", "app/.git/commondir", "app/.claude/settings.json", "app/.env"] {
        assert!(!session.allows("file-write-create", path) && !session.allows("file-link", path), "{path}");
        assert_eq!(["file-read-data", "file-clone"].map(|it| session.allows(it, path)), [path != "app/.env"; 2]);
    }
    assert!(!session.allows("file-write-unlink", "app") && session.allows("file-write-create", "app/.git/index"));
}

#[test]
fn the_proxy_is_the_only_address_that_can_be_reached() {
    let reaches = |proxy_port, address| {
        Session::new(Request::default(), proxy_port).model.allows("network-outbound", &[("remote", address)])
    };
    assert!(reaches(Some(3128), "localhost:3128"));
    assert!(!reaches(Some(3128), "localhost:80") && !reaches(None, "localhost:3128"));
    assert!(!Session::new(Request::default(), Some(3128)).allows("network-outbound", "/private/var/run/mDNSResponder"));
}

#[test]
fn under_an_allowlist_no_other_program_starts_and_no_library_loads_from_the_root() {
    let listed = Session::new(Request { programs: vec!["/bin/cat".into()], ..Request::default() }, None);
    let real = |program| fs::canonicalize(program).unwrap().display().to_string();
    let starts =
        |session: &Session| ["/bin/cat", "/bin/sh", "/bin/ls"].map(|it| session.allows("process-exec", &real(it)));
    assert_eq!(starts(&Session::new(Request::default(), None)), [true; 3]);
    assert_eq!(starts(&listed), [true, true, false]);
    assert!(!listed.allows("file-map-executable", "planted.dylib"));
}

#[test]
fn the_model_refuses_a_malformed_profile() {
    for rule in ["(deny default", "(deny default))", "(deny file-reed*)", "(deny signal (subpath))", "(deny \"signal)"]
    {
        assert!(std::panic::catch_unwind(|| Model::parse(&format!("(version 1) {rule}"), &[])).is_err(), "{rule}");
    }
}
