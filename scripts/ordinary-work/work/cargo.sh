# shellcheck shell=bash
# A crate, built and tested.
mkdir src
printf '[package]\nname = "work"\nedition = "2021"\n' > Cargo.toml
echo '#[test] fn adds() { assert_eq!(1 + 1, 2); }' > src/lib.rs
cargo test --quiet --offline --lib
echo "done"
