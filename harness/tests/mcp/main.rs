//! MCP servers as registry entries, against a small server with many quirks and against real ones.

mod accounting;
mod audited;
mod calling;
#[path = "../driver/mod.rs"]
mod driver;
mod examples;
mod install;
mod lifetime;
mod mock_server;
mod protocol;
mod real;
mod sessions;
