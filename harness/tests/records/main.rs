//! The commands that work on run records, through the binary, and their pages in a real browser.

#[path = "../driver/mod.rs"]
mod driver;

mod browser;
mod compare;
mod overwriting;
mod report;
mod schemas;
mod secrets;

/// A soak's reports and a comparison's pages, as the first release wrote them.
const FIRST_RELEASE: &str = "harness/tests/records/fixtures/first-release";
