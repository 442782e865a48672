//! The registry, `lint`, `init` and `import`, through the binary.

mod base;
mod import;
mod init;
mod loading;
mod project;
mod rules;
mod secrets;
