//! Provenance in the run record, and `evidence` and `verify` on top of it.

mod checklist;
#[path = "../driver/mod.rs"]
mod driver;
mod fixture;
mod hostile_text;
mod mapping;
mod period;
mod provenance;
mod real_runs;
mod records;
mod scope;
mod signing;
mod stock_tools;
mod stored;
mod tampering;
