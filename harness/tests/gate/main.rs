//! The running commands, tested from outside as a user runs them.

mod adapters;
mod bad_input;
mod cases;
mod claims;
mod debugging;
#[path = "../driver/mod.rs"]
mod driver;
mod indirect_sandboxes;
mod interruption;
mod known_failures;
mod output;
mod sandboxes;
mod shards;
mod soak;
mod supervisors;
mod tools;
mod whole;
