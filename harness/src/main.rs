//! The one binary: flags in, exit code out.

fn main() {}
