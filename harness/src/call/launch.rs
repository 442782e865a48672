//! What a tool is started with: arguments within the limits, a clean environment and its own policy.

use std::path::{Component, Path};

use super::{Code, Depth, Failure};
use crate::config::Entry;
use crate::engine::{Program, Values};

/// Both are well below what Linux and macOS accept, so a call is refused alike everywhere.
const LONGEST_ARGUMENT: usize = 64 << 10;
const LONGEST_COMMAND: usize = 256 << 10;
/// The kernel also counts each argument's terminator and pointer.
const ARGUMENT_OVERHEAD: usize = 9;

/// The variables that a tool gets as the sandbox set them. An egress allowlist works through those for proxies.
const KEPT: [&str; 17] = [
    "PATH",
    "HOME",
    "LANG",
    "LC_ALL",
    "TERM",
    "TZ",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
];

/// Why a tool is started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// For a caller, who has this much depth left.
    Call(Depth),
    /// To be watched. HOME stays as the sandbox left it, so that a tool which uses it is seen to reach the decoy.
    Trial,
}

/// The program that runs `argv` for `entry`, in the world that `values` describes.
pub(crate) fn program(entry: &Entry, argv: Vec<String>, values: &Values, purpose: Purpose) -> Result<Program, Failure> {
    check_lengths(&argv)?;
    let root = &values["root"];
    let mut env = entry.env_in(&|name| values.get(name).cloned());
    let (depth, home) = match purpose {
        Purpose::Call(depth) => (depth, Some(("HOME", root.clone()))),
        Purpose::Trial => (Depth::OUTERMOST, None),
    };
    let folders = [("TMPDIR", format!("{root}/tmp")), ("XDG_CACHE_HOME", format!("{root}/cache"))];
    for (name, folder) in folders.into_iter().chain(home) {
        if !env.get(name).is_some_and(|own| is_plainly_inside(own, root)) {
            env.insert(name.to_owned(), folder);
        }
    }
    env.extend([
        ("AGENT_ROOT".to_owned(), root.clone()),
        ("SESSION_ID".to_owned(), values["session"].clone()),
        (Depth::VARIABLE.to_owned(), depth.descend()?.0.to_string()),
    ]);
    Ok(Program { argv, env, kept_variables: Some(KEPT.map(str::to_owned).into()), ..Program::default() })
}

fn is_plainly_inside(path: &str, root: &str) -> bool {
    Path::new(path).strip_prefix(root).is_ok_and(|rest| rest.components().all(|part| part != Component::ParentDir))
}

fn check_lengths(argv: &[String]) -> Result<(), Failure> {
    let longest = argv.iter().map(String::len).max().unwrap_or(0);
    let total: usize = argv.iter().map(|argument| argument.len() + ARGUMENT_OVERHEAD).sum();
    let message = if longest > LONGEST_ARGUMENT {
        format!("an argument has {longest} bytes, and the limit is {LONGEST_ARGUMENT}")
    } else if total > LONGEST_COMMAND {
        format!("the arguments take {total} bytes together, and the limit is {LONGEST_COMMAND}")
    } else {
        return Ok(());
    };
    Err(Failure::new(Code::InputTooLong, message))
}
