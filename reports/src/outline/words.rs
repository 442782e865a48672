//! Numbers and lists as English.

/// "1 case", "2 cases".
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Rounded for people: "250ms", "1.3s", "42s", "2m 5s", "1h 30m".
pub(crate) fn duration(ms: u64) -> String {
    let rounded = |unit: u64| ms.saturating_add(unit / 2) / unit;
    let pair = |small: u64, large_unit: &str, small_unit: &str| match small % 60 {
        0 => format!("{}{large_unit}", small / 60),
        rest => format!("{}{large_unit} {rest}{small_unit}", small / 60),
    };
    match ms {
        ..1000 => format!("{ms}ms"),
        1000..9950 => format!("{}s", rounded(100) as f64 / 10.0),
        9950..59_500 => format!("{}s", rounded(1000)),
        59_500..3_599_500 => pair(rounded(1000), "m", "s"),
        _ => pair(rounded(60_000), "h", "m"),
    }
}

/// The first `most` names, and how many more there are.
pub(crate) fn some_of<'a>(names: impl IntoIterator<Item = &'a str>, most: usize) -> String {
    let mut names = names.into_iter();
    let shown = names.by_ref().take(most).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The first `most` characters, and an ellipsis if there were more.
pub(crate) fn shortened(mut text: String, most: usize) -> String {
    if let Some((cut, _)) = text.char_indices().nth(most) {
        text.replace_range(cut.., "…");
    }
    text
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_duration_is_rounded_and_never_shows_sixty_of_a_smaller_unit() {
        let ms = [0, 999, 1000, 1250, 9949, 9950, 59_499, 59_500, 125_400, 3_599_500, 5_400_000];
        let shown = ["0ms", "999ms", "1s", "1.3s", "9.9s", "10s", "59s", "1m", "2m 5s", "1h", "1h 30m"];
        assert_eq!(ms.map(super::duration), shown);
    }
}
