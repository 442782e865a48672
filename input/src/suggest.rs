//! The next step for a name that is not known.

/// More names than this are not worth listing.
const LONGEST_LIST: usize = 24;

/// The known name that `typed` is most likely a slip for.
pub fn closest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let allowed = (typed.chars().count() / 3).clamp(1, 4);
    known
        .into_iter()
        .map(|name| (strsim::damerau_levenshtein(&typed, &name.to_lowercase()), name))
        .filter(|(distance, _)| *distance <= allowed)
        .min()
        .map(|(_, name)| name)
}

/// Offers the closest known name, or else lists them.
pub fn suggest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    match closest(typed, known.iter().copied()) {
        Some(name) => format!("did you mean `{name}`?"),
        None if known.is_empty() => "remove it: there is nothing that it could name".to_owned(),
        None if known.len() > LONGEST_LIST => format!("use a known name, such as {}", known[..5].join(", ")),
        None => format!("use one of: {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_slip_is_corrected_and_a_stranger_gets_the_list() {
        assert_eq!(suggest("bubblewarp", ["none", "bubblewrap"]), "did you mean `bubblewrap`?");
        assert_eq!(suggest("docker", ["none", "bubblewrap"]), "use one of: none, bubblewrap");
    }
}
