//! Rebuilds the crate when an embedded case is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=cases");
}
