//! The shell script that ssh runs, and the choice of the harness that it is to start.

use super::relay::SUBCOMMAND;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// It says what it found, and reads the size of a binary to take, or 0 for the installed one.
///
/// The login shell may be csh or fish, so the script is one quoted line with no quote, backslash or `!` in it. Nothing
/// is sent past a binary until it has started, because `head` may read ahead. A shell with no login has a short PATH.
const SCRIPT: &str = r#"
d=$(mktemp -d "$HOME/.sandproof-XXXXXX" 2>/dev/null || mktemp -d /var/tmp/.sandproof-XXXXXX) || exit;
leave() { s=$?; chmod -R u+rwX "$d" 2>/dev/null; rm -rf "$d"; exit $s; }; trap leave EXIT; trap : HUP INT PIPE TERM;
chmod 711 "$d";
p=$(PATH=$PATH:$HOME/.cargo/bin:$HOME/.local/bin:/opt/homebrew/bin:/usr/local/bin; command -v sandproof);
v=$("$p" --version 2>/dev/null </dev/null);
echo "MARK $(uname -sm) $v"; read -r n || exit;
if [ "$n" -gt 0 ]; then head -c "$n" >"$d/harness" && chmod 755 "$d/harness" || exit;
if "$d/harness" --version >/dev/null </dev/null; then p=$d/harness; else [ "$v" = "sandproof VERSION" ] || exit; fi; fi;
XDG_CACHE_HOME=$d "$p" SUBCOMMAND "$d" MARK
"#;

/// The command for the remote user's login shell.
pub(super) fn command(mark: &str) -> String {
    let script = SCRIPT.trim().replace('\n', " ").replace("MARK", mark);
    format!("exec /bin/sh -c '{}'", script.replace("SUBCOMMAND", SUBCOMMAND).replace("VERSION", VERSION))
}

/// The harness that runs on the remote machine.
#[derive(Debug, PartialEq)]
pub(super) enum Harness {
    /// This very binary. If it does not start there, the script falls back on an installed one of this version.
    Copied,
    Installed,
}

/// `found` is the script's first line. The error completes the sentence "HOST ...".
pub(super) fn choose(found: &str) -> Result<Harness, String> {
    let words: Vec<_> = found.split_whitespace().collect();
    let (system, processor) = (words.first().copied().unwrap_or("?"), words.get(1).copied().unwrap_or("?"));
    let os = if system == "Darwin" { "macos".to_owned() } else { system.to_lowercase() };
    let arch = if processor == "arm64" { "aarch64" } else { processor };
    if (os.as_str(), arch) == (std::env::consts::OS, std::env::consts::ARCH) {
        return Ok(Harness::Copied);
    }
    let why = format!("is {system} on {processor}, where this binary does not run");
    match words.get(3) {
        Some(&VERSION) => Ok(Harness::Installed),
        Some(other) => Err(format!("{why}, and its sandproof is {other}, not {VERSION}")),
        None => Err(format!("{why}, and has no sandproof")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_login_shell_reads_anything_into_the_script() {
        let command = command("mark");
        assert_eq!(command.matches('\'').count(), 2);
        assert!(!command.contains(['\n', '\\', '!']));
    }

    #[test]
    fn another_platform_needs_this_version_installed() {
        assert_eq!(choose(&format!("Plan9 mips sandproof {VERSION}")), Ok(Harness::Installed));
        assert!(choose("Plan9 mips sandproof 0.0.1").unwrap_err().contains("0.0.1"));
        assert!(choose("Plan9 mips").unwrap_err().contains("has no sandproof"));
    }
}
