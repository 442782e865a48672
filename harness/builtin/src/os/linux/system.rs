//! The parts of the host that every session may use: programs, libraries, harmless settings and harmless devices.

use std::fs;
use std::path::{Path, PathBuf};

const FOLDERS: [&str; 8] = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/nix/store"];

/// Named one by one, because `/etc` also holds keys, password hashes and registry tokens.
const SETTINGS: &[&str] = &[
    "alternatives",
    "ca-certificates",
    "crypto-policies",
    "debian_version",
    "fonts",
    "group",
    "ld.so.cache",
    "locale.alias",
    "localtime",
    "magic",
    "mime.types",
    "os-release",
    "passwd",
    "perl",
    "pki/ca-trust",
    "pki/tls/cert.pem",
    "pki/tls/certs",
    "pki/tls/openssl.cnf",
    "protocols",
    "services",
    "shells",
    "ssl/cert.pem",
    "ssl/certs",
    "ssl/openssl.cnf",
    "terminfo",
    "timezone",
];

/// Settings of runtimes and loaders whose names carry a version or an architecture.
const SETTING_PREFIXES: [&str; 3] = ["python3", "java", "ld-musl-"];

pub(super) const DEVICES: [&str; 6] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

/// The system's folders on this host. Some may be links to others.
pub(super) fn folders() -> impl Iterator<Item = &'static Path> {
    FOLDERS.iter().map(Path::new).filter(|folder| folder.exists())
}

/// The entries of `/etc` that a session may read, as far as this host has them.
pub(super) fn settings() -> impl Iterator<Item = PathBuf> {
    let versioned = fs::read_dir("/etc").into_iter().flatten().map_while(Result::ok).filter(|entry| {
        SETTING_PREFIXES.iter().any(|prefix| entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()))
    });
    let named = SETTINGS.iter().map(|name| Path::new("/etc").join(name));
    named.chain(versioned.map(|entry| entry.path())).filter(|path| path.canonicalize().is_ok())
}
