//! The commands that work on run records, through the binary, and their pages in a real browser.

#[path = "../driver/mod.rs"]
mod driver;

mod browser;
mod compare;
mod overwriting;
mod report;
mod schemas;
mod secrets;
