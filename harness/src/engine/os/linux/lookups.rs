//! Lookups of users, groups and hosts in a binary that has glibc linked in.

/// Keeps a static binary from loading the host's modules for `nsswitch.conf`, such as systemd's, which crash it.
///
/// It must be called before any thread starts.
pub(crate) fn keep_lookups_built_in() {
    #[cfg(target_env = "gnu")]
    if cfg!(target_feature = "crt-static") {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, services: *const libc::c_char) -> libc::c_int;
        }
        for (database, services) in [(c"passwd", c"files"), (c"group", c"files"), (c"hosts", c"files dns")] {
            // SAFETY: this is the declaration in <nss.h>, and both strings end in a NUL and live forever.
            unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
        }
    }
}
