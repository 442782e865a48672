//! The registry, `lint`, `init` and `import`, through the binary.

mod base;
#[path = "../driver/mod.rs"]
mod driver;
mod import;
mod init;
mod loading;
mod project;
mod rules;
mod secrets;
mod widening;
