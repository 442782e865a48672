//! Rebuilds the binary when a shipped adapter is added, changed or removed, and links it to start quickly.

fn main() {
    println!("cargo::rerun-if-changed=sandboxes");
    let target = |what: &str| std::env::var(format!("CARGO_CFG_TARGET_{what}")).unwrap_or_default();
    // Every trial starts the binary as its probe. At a fixed address, tens of thousands of pointers need no relocation.
    // A static link takes `-C relocation-model=static` for that.
    if target("OS") == "linux" && !target("FEATURE").contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
