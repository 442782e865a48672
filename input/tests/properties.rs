//! What holds for any text given to the template, duration and size parsers.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use sandproof_input::template::{expand, placeholders};
use sandproof_input::{parse_duration, parse_size};

const BRACES: &str = r#"([{}$a_.é ":]|\{a\}|\{\{a\}\}){0,24}"#;
const NAME: &str = "[a-zé_][a-z0-9_-]{0,6}";

/// A piece of a template, what it expands to, and the placeholder that it holds.
fn piece() -> impl Strategy<Value = (String, String, Option<String>)> {
    prop_oneof![
        NAME.prop_map(|name| (format!("{{{name}}}"), format!("<{{{name}}}>"), Some(name))),
        NAME.prop_map(|name| (format!("{{{{{name}}}}}"), format!("{{{name}}}"), None)),
        NAME.prop_map(|name| (format!("${{{name}}}"), format!("${{{name}}}"), None)),
        r#"[a-z/ é\n]{0,4}|\{\}|\{"a":1\}|\{1\}"#.prop_map(|text| (text.clone(), text, None)),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn each_piece_of_a_template_is_expanded_once(pieces in prop::collection::vec(piece(), 0..8)) {
        let text: String = pieces.iter().map(|piece| piece.0.as_str()).collect();
        let expanded: String = pieces.iter().map(|piece| piece.1.as_str()).collect();
        let names: Vec<_> = pieces.iter().filter_map(|piece| piece.2.as_deref()).collect();
        prop_assert_eq!(expand(&text, |name| Some(format!("<{{{name}}}>"))), expanded);
        prop_assert_eq!(placeholders(&text).collect::<Vec<_>>(), names);
    }

    #[test]
    fn the_placeholders_that_are_listed_are_those_that_are_filled(text in BRACES) {
        let mut asked = Vec::new();
        let expanded = expand(&text, |name| {
            asked.push(name.to_owned());
            None::<&str>
        });
        prop_assert_eq!(asked, placeholders(&text).collect::<Vec<_>>());
        prop_assert_eq!(expanded.replace(['{', '}'], ""), text.replace(['{', '}'], ""));
    }

    #[test]
    fn a_number_means_what_its_unit_says_and_nothing_without_one(number in 1u64..5000, space in " ?") {
        for (units, ms) in [(["ms", "msec"], 1), (["s", "seconds"], 1000), (["m", "Min"], 60_000), (["H", "hours"], 3_600_000)] {
            for unit in units {
                let read = parse_duration(&format!("{number}{space}{unit}"));
                prop_assert_eq!(read.map(|duration| duration.as_millis() as u64), Ok(number * ms));
            }
        }
        for (unit, bytes) in [("B", 1), ("kB", 1000), ("KiB", 1 << 10), ("mib", 1 << 20), ("GiB", 1 << 30)] {
            prop_assert_eq!(parse_size(&format!("{number}{space}{unit}")), Ok(number * bytes));
        }
        prop_assert!(parse_duration(&number.to_string()).is_err() && parse_size(&number.to_string()).is_err());
    }
}
