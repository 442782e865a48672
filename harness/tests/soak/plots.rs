//! The plots of the HTML report, from made-up records.

use sandproof_reports::{Format, Incidents, Levels, RunRecord, Soak, SoakSample, SoakWorkload};

fn page(soak: Soak) -> String {
    let record: RunRecord = serde_json::from_str(include_str!("../../../reports/tests/reports/eventful.json")).unwrap();
    Format::Html.render(&RunRecord { soak: Some(soak), ..record }).unwrap()
}

/// The paths of the lines in the plot with this title, the first line last.
fn lines<'a>(page: &'a str, title: &str) -> Vec<&'a str> {
    let figure = page.lines().find(|line| line.contains(&format!("<b>{title}</b>"))).unwrap_or_default();
    let drawing = figure.split("</figcaption>").nth(1).unwrap_or_default();
    drawing.split("<path class=\"line").skip(1).map(|path| path.split('"').nth(2).unwrap()).collect()
}

#[test]
fn a_level_is_drawn_to_scale_and_one_that_was_never_read_is_not_drawn() {
    let sample = |(at_ms, inodes)| SoakSample {
        at_ms,
        incidents: (inodes == 4).then_some(Incidents { survivors: 1, ..Incidents::default() }),
        levels: Levels { scratch_inodes: Some(inodes), ..Levels::default() },
        ..SoakSample::default()
    };
    let page = page(Soak { samples: [(0, 0), (1000, 4), (2000, 8)].map(sample).into(), ..Soak::default() });
    assert_eq!(lines(&page, "Scratch inodes gained"), ["M62.0 128.0L250.0 68.0L438.0 8.0h0"]);
    assert_eq!(lines(&page, "Calls with an incident, so far").last(), Some(&"M62.0 128.0L250.0 8.0L438.0 8.0h0"));
    assert!(!page.contains("<b>Memory</b>"));
}

#[test]
fn a_hostile_record_stays_text_and_numbers() {
    let sample = |at_ms| SoakSample { at_ms, in_flight: f64::MAX, calls: u64::MAX, ..SoakSample::default() };
    let workloads = vec![SoakWorkload { id: "<script>".to_owned(), calls: 0, latency: None }];
    let page = page(Soak { samples: [u64::MAX, 0, 0].map(sample).into(), workloads, ..Soak::default() });
    assert!(page.contains("<td>&lt;script&gt;</td>") && !page.contains("<script"));
    let drawn = lines(&page, "Calls in flight").concat();
    assert!(!drawn.is_empty() && !drawn.contains("NaN") && !drawn.contains("inf"), "{drawn}");
}
