//! Rebuilds the binary when a shipped adapter is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=sandboxes");
}
