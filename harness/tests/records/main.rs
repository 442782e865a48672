//! The commands that work on run records, through the binary, and their pages in a real browser.

#[path = "../gate/driver.rs"]
mod driver;

mod browser;
mod compare;
mod report;
mod schemas;
mod secrets;
