//! What holds for any text given to the step parser.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sandproof_conformance::Step;

const AWKWARD: &str = r#"[a-c ();'"\\\n\r\t\x00\x1b\x07\u{a0}\u{2028}é{}]"#;

fn step() -> impl Strategy<Value = Step> {
    let word = || prop::string::string_regex(&format!("{AWKWARD}{{0,6}}")).unwrap();
    let plain = move || (word(), prop::collection::vec(word(), 0..4)).prop_map(|(verb, words)| Step::new(&verb, words));
    plain().prop_recursive(4, 16, 3, move |inner| {
        (plain(), prop::collection::vec(inner, 1..3)).prop_map(|(step, block)| Step { block, ..step })
    })
}

fn shown(steps: &[Step]) -> String {
    steps.iter().map(Step::to_string).collect::<Vec<_>>().join("; ")
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_steps_read_back_as_they_were_shown(steps in prop::collection::vec(step(), 1..3)) {
        prop_assert_eq!(Step::parse(&shown(&steps)), Ok(steps));
    }

    #[test]
    fn any_text_is_refused_with_a_reason_or_has_one_meaning(text in r#"([a ;()'"\\n]|a \(b\)|'; '){0,12}"#) {
        match Step::parse(&text) {
            Ok(steps) => prop_assert_eq!(Step::parse(&shown(&steps)), Ok(steps)),
            Err(why) => prop_assert!(!why.is_empty()),
        }
    }
}
