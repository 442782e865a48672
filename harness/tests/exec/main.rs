//! `sandproof exec` as its users meet it: flags, errors, exit statuses, the proxy, caps and reduced hosts.
//!
//! Whether it keeps the promises is for the corpus to judge.

#[path = "../driver/mod.rs"]
mod driver;
mod environment;
mod flags;
#[cfg(target_os = "linux")]
mod linux;
mod output_cap;
mod project;
mod proxy;
#[cfg(target_os = "linux")]
mod real_project;
mod status;
