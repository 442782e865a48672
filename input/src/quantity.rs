//! Durations and sizes as people spell them. A bare number is refused, because its unit is a guess.

use std::time::Duration;

/// Long enough for any run, and short enough that adding it to a clock cannot overflow.
const LONGEST: Duration = Duration::from_secs(366 * 24 * 60 * 60);

/// Reads `500ms`, `5s`, `1.5 min`, `1h 30m` and the like. Zero is refused.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let text = text.trim();
    if text.parse::<f64>().is_ok() {
        return Err(format!("`{text}` has no unit; write `{text}s` for seconds or `{text}ms` for milliseconds"));
    }
    // A capital M alone would be read as months.
    match humantime::parse_duration(&text.to_lowercase()) {
        Ok(duration) if duration.is_zero() => Err("a duration must be longer than zero".to_owned()),
        Ok(duration) if duration > LONGEST => Err(format!("`{text}` is longer than a year")),
        Ok(duration) => Ok(duration),
        Err(error) => Err(format!("`{text}` is not a duration such as `500ms`, `5s` or `1h 30m` ({error})")),
    }
}

/// Reads `512B`, `64MiB`, `1.5 GB` and the like, as bytes.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let text = text.trim();
    if text.parse::<f64>().is_ok() {
        return Err(format!("`{text}` has no unit; write `{text}B` for bytes or `{text}MiB`"));
    }
    text.parse::<bytesize::ByteSize>()
        .map(|size| size.as_u64())
        .map_err(|_| format!("`{text}` is not a size such as `512B`, `64KiB` or `4MiB`"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn usual_spellings_are_read() {
        for (text, ms) in [("500ms", 500), ("5 s", 5000), ("1.5s", 1500), ("1m 30s", 90_000), ("2M", 120_000)] {
            assert_eq!(parse_duration(text), Ok(Duration::from_millis(ms)), "{text}");
        }
        assert_eq!(parse_size("4 MiB"), Ok(4 << 20));
    }

    #[test]
    fn a_bare_number_names_the_missing_unit() {
        assert!(parse_duration("5").unwrap_err().contains("no unit"));
        assert!(parse_size("5").unwrap_err().contains("no unit"));
    }

    #[test]
    fn zero_and_absurd_durations_are_refused() {
        assert!(parse_duration("0s").is_err() && parse_duration("9000years").is_err());
    }
}
