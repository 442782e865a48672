//! An sshd of the test's own, on loopback.

use std::fs::{self, File, Permissions};
use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, geteuid};
use tempfile::TempDir;

use crate::driver::polling::{Polling, eventually};
use crate::driver::{Project, have, processes_in, works};

const SSHD: &str = "/usr/sbin/sshd";
/// Root's sshd gets accounts and a /run of its own, and does not see the project, as another machine would not.
const APART: &str = r#"mount --bind "$1/passwd" /etc/passwd && mount -t tmpfs -o mode=755 run /run && mkdir /run/sshd &&
    mount -t tmpfs hidden "$2" && shift 2 && exec "$@""#;
const ACCOUNTS: &str = "admin:*:0:0::/:/bin/sh\nplain:*:65534:65534::/:/bin/sh\nsshd:*:65533:65534::/:/bin/false\n";

/// The name of the machine in the client's configuration.
pub(crate) const HOST: &str = "far";
pub(crate) const PATIENCE: Polling = Polling { limit_s: 90, pause_ms: 100 };

pub(crate) struct Sshd {
    folder: TempDir,
    server: Child,
    /// The options that make ssh reach it.
    pub(crate) options: String,
}

impl Sshd {
    /// The project's owner logs in, as root if that is root. Nothing if the test cannot run here.
    pub(crate) fn serving(project: &Project) -> Option<Self> {
        let is_root = geteuid().is_root();
        if !have("OpenSSH's server and client", Path::new(SSHD).exists() && works("ssh", &["-V"]))
            || !have("a mount namespace for root's sshd", !is_root || works("unshare", &["--mount", "true"]))
        {
            return None;
        }
        let folder = tempfile::Builder::new().prefix("sp").tempdir_in("/var/tmp").unwrap();
        let (top, owner) = (folder.path().display().to_string(), project.path("").metadata().unwrap());
        let user = match (is_root, owner.uid()) {
            (true, 0) => "admin".to_owned(),
            (true, _) => "plain".to_owned(),
            (false, _) => User::from_uid(geteuid()).unwrap().unwrap().name,
        };
        fs::set_permissions(&top, Permissions::from_mode(0o755)).unwrap();
        fs::create_dir(format!("{top}/home")).unwrap();
        fs::write(format!("{top}/passwd"), ACCOUNTS).unwrap();
        for key in ["host", "key"] {
            assert!(works("ssh-keygen", &["-q", "-t", "ed25519", "-N", "", "-f", &format!("{top}/{key}")]));
        }
        for owned in ["home", "key"] {
            chown(format!("{top}/{owned}"), Some(owner.uid()), Some(owner.gid())).unwrap();
        }
        let (server, port) = (0..5).find_map(|_| listen(&top, project)).expect("sshd starts");
        let host_key = fs::read_to_string(format!("{top}/host.pub")).unwrap();
        fs::write(format!("{top}/known"), format!("{HOST} {host_key}")).unwrap();
        let client = format!(
            "HostName 127.0.0.1\nPort {port}\nUser {user}\nIdentityFile {top}/key\nIdentitiesOnly yes\n\
             IdentityAgent none\nHostKeyAlias {HOST}\nUserKnownHostsFile {top}/known\nBatchMode yes\n\
             KexAlgorithms ecdh-sha2-nistp256\nCiphers aes128-gcm@openssh.com\n"
        );
        fs::write(format!("{top}/client"), client).unwrap();
        Some(Self { folder, server, options: format!("-F {top}/client") })
    }

    /// The value of `--ssh`.
    pub(crate) fn ssh(&self) -> String {
        format!("ssh {}", self.options)
    }

    pub(crate) fn home(&self) -> PathBuf {
        self.folder.path().join("home")
    }

    /// The files in the remote home, and the processes that mention them.
    pub(crate) fn leftovers(&self) -> Vec<String> {
        let files = fs::read_dir(self.home()).unwrap().map(|entry| entry.unwrap().path().display().to_string());
        files.chain(processes_in(&self.home())).collect()
    }

    /// Drops every connection by killing the sshd processes that serve them. New ones are still taken.
    pub(crate) fn drop_connections(&self) {
        let all: Vec<_> = procfs::process::all_processes().unwrap().filter_map(|it| it.ok()?.stat().ok()).collect();
        let mut parents = vec![self.server.id() as i32];
        while let Some(parent) = parents.pop() {
            for child in all.iter().filter(|it| it.ppid == parent && it.comm.starts_with("sshd")) {
                let _ = kill(Pid::from_raw(child.pid), Signal::SIGKILL);
                parents.push(child.pid);
            }
        }
    }

    /// Ends the server and its connections.
    pub(crate) fn end(&mut self) {
        if self.server.try_wait().unwrap().is_none() {
            self.drop_connections();
            self.server.kill().and_then(|()| self.server.wait()).unwrap();
        }
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        self.end();
    }
}

/// Nothing if another program took the port first.
fn listen(top: &str, project: &Project) -> Option<(Child, u16)> {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let config = format!(
        "ListenAddress 127.0.0.1:{port}\nHostKey {top}/host\nAuthorizedKeysFile {top}/key.pub\nPidFile none\n\
         StrictModes no\nUsePAM no\nAuthenticationMethods publickey\nPermitUserRC no\nMaxStartups 64\n\
         SetEnv HOME={top}/home\n"
    );
    let (file, log) = (format!("{top}/server"), format!("{top}/log"));
    fs::write(&file, config).unwrap();
    let mut command = Command::new(if geteuid().is_root() { "unshare" } else { "env" });
    if geteuid().is_root() {
        command.args(["--mount", "sh", "-c", APART, "sh", top]).arg(project.path(""));
    }
    command.args([SSHD, "-D", "-e", "-f", &file]).stdin(Stdio::null()).stdout(Stdio::null());
    let mut server = command.stderr(File::create(&log).unwrap()).spawn().unwrap();
    let listens = || fs::read_to_string(&log).unwrap().contains("Server listening");
    eventually(PATIENCE, "sshd neither listened nor ended", || listens() || server.try_wait().unwrap().is_some());
    if !listens() {
        eprintln!("{}", fs::read_to_string(&log).unwrap());
        server.wait().unwrap();
        return None;
    }
    Some((server, port))
}
