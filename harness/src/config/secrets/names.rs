//! Recognises the name of a variable or an option that carries a secret.

/// Whole words, so that `MAX_TOKENS` and `KEYBOARD` are not secrets.
const WORDS: [&str; 8] =
    ["token", "secret", "secrets", "credential", "credentials", "passphrase", "authorization", "bearer"];
/// What a name may end in, with or without a break before it, as `PGPASSWORD` does.
const ENDINGS: [&str; 6] = ["token", "secret", "password", "passwd", "apikey", "privatekey"];
/// Short words that mean a secret only as a name's last.
const LAST_WORDS: [&str; 5] = ["key", "pat", "pass", "auth", "dsn"];

pub(crate) fn names_a_secret(name: &str) -> bool {
    let name = name.to_lowercase();
    let words: Vec<_> = name.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    words.iter().any(|word| WORDS.contains(word) || ENDINGS.iter().any(|ending| word.ends_with(ending)))
        || words.windows(2).any(|pair| matches!(pair, ["api" | "access" | "private", "key"]))
        || words.last().is_some_and(|word| LAST_WORDS.contains(word))
}

#[cfg(test)]
mod tests {
    use super::names_a_secret;

    #[test]
    fn a_secret_is_told_from_a_name_that_only_resembles_one() {
        for name in ["GH_TOKEN", "PGPASSWORD", "--api-key", "apiKey", "STRIPE_KEY", "API_KEY_FILE", "npm_authToken"] {
            assert!(names_a_secret(name), "{name}");
        }
        for name in ["MAX_TOKENS", "TOKENIZERS_PARALLELISM", "KEYBOARD", "PATH", "GIT_AUTHOR_NAME", "KEY_REPEAT"] {
            assert!(!names_a_secret(name), "{name}");
        }
    }
}
