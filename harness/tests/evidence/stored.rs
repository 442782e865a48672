//! Files that earlier versions wrote, which every later one must open. Never make them again.

use crate::fixture::Fixture;

fn fixture(name: &str) -> String {
    format!("{}/tests/evidence/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

#[test]
fn a_signed_bundle_of_format_1_verifies() {
    let answer = Fixture::new().sandproof(&["verify", &fixture("bundle"), "--key", &fixture("public.pem")]);
    answer.exits(0).says("VERIFIED: all 6 files").says("WARNED: 1 met");
}

#[test]
fn records_of_format_1_open_with_and_without_provenance() {
    let (old, new) = (fixture("before-provenance.json"), fixture("run.json"));
    let read = |path: &str| sandproof_reports::read(path.as_ref()).unwrap();
    assert!(read(&old).provenance.is_empty());
    assert_eq!(read(&new).provenance.fuse_ms, Some(600_000));

    let fixture = Fixture::new();
    for path in [&old, &new] {
        fixture.sandproof(&["report", path, "--format", "html"]).exits(0);
        let bundle = fixture.bundle(&[], &[path]);
        assert_eq!(
            (bundle.lines("met"), &bundle.json()["cautions"]),
            (vec!["logs-and-failures".to_owned()], &serde_json::json!([]))
        );
    }
}
