//! The rules, one to a file. docs/lint.md has a row for each.

mod budget;
mod env;
mod example;
mod owner;
mod program;
mod schema;
mod secret;
mod shell;
mod timeout;
mod timeout_order;

use super::finding::Rule;

pub(super) const ALL: [Rule; 10] = [
    owner::RULE,
    timeout::RULE,
    program::RULE,
    schema::RULE,
    example::RULE,
    shell::RULE,
    env::RULE,
    timeout_order::RULE,
    budget::RULE,
    secret::RULE,
];
