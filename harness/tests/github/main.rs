//! The action, the workflows, what the binary shows inside GitHub Actions, and what a release ships.

mod action;
mod base;
mod commands;
#[path = "../driver/mod.rs"]
mod driver;
mod expression;
mod inside;
mod rendering;
mod runner;
mod shipped;
mod skips;
mod workflows;
