//! Text from a tool, a sandbox or a stranger's record stays text, whichever field carries it.
//!
//! Each random record has a tame twin. A real parser must find the same structure in the renderings of both.

use html5gum::{Token, Tokenizer};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use sandproof_reports::terminal::result_line;
use sandproof_reports::{Comparison, Format, Reference, RunRecord, inert, read, write_all};
use serde_json::Value;

use crate::arbitrary::{check, draft};
use crate::records::{summary, uncoloured};

/// That neither a terminal nor the Actions runner would act on `text`.
#[track_caller]
fn assert_quiet(text: &str) {
    let hidden = |c: char| {
        c.is_control() && c != '\n' || "\u{2028}\u{202e}\u{2067}\u{61c}\u{200b}\u{feff}\u{ffff}\u{e0041}".contains(c)
    };
    assert!(!text.contains(hidden) && !text.contains("##["), "{text}");
    assert!(text.lines().all(|line| !line.trim_start().starts_with("::")), "{text}");
}

fn sorted(mut parts: Vec<String>) -> Vec<String> {
    parts.sort();
    parts
}

/// Every element with the names of its attributes.
fn xml_structure(xml: &str) -> Vec<String> {
    let document = roxmltree::Document::parse(xml).unwrap_or_else(|error| panic!("{error} in {xml}"));
    let elements = document.descendants().filter(|node| !node.is_text());
    sorted(
        elements
            .map(|node| {
                format!("{:?} {:?}", node.tag_name(), node.attributes().map(|it| it.name()).collect::<Vec<_>>())
            })
            .collect(),
    )
}

/// Every tag with the names of its attributes, and the style sheet. Also gives the page's text.
fn html_structure(page: &str) -> (Vec<String>, String) {
    let (mut parts, mut text, mut in_style) = (Vec::new(), String::new(), false);
    for token in Tokenizer::new(page).map(Result::unwrap) {
        match token {
            Token::StartTag(tag) => {
                in_style = tag.name == b"style";
                assert!(tag.name != b"script" && !tag.attributes.contains_key(&b"src"[..]), "{tag:?}");
                assert!(tag.attributes.get(&b"href"[..]).is_none_or(|href| href.starts_with(b"#")), "{tag:?}");
                parts.push(format!("{:?} {:?}", tag.name, tag.attributes.keys()));
            }
            Token::EndTag(tag) => parts.push(format!("/{:?}", tag.name)),
            Token::String(words) if in_style => parts.push(String::from_utf8_lossy(&words).into()),
            Token::String(words) => text += &String::from_utf8_lossy(&words),
            Token::Doctype(_) => {}
            other => panic!("{other:?} in {page}"),
        }
    }
    (sorted(parts), text)
}

/// Everything but the contents of code, which alone may hold text from a record.
fn markdown_structure(page: &str) -> Vec<String> {
    let mut in_code = false;
    let events = Parser::new_ext(page, Options::all()).filter_map(|event| {
        match event {
            Event::Code(_) => return Some("code".into()),
            Event::Text(_) if in_code => return None,
            Event::Start(Tag::CodeBlock(_)) => in_code = true,
            Event::End(TagEnd::CodeBlock) => in_code = false,
            _ => {}
        }
        Some(format!("{event:?}"))
    });
    sorted(events.collect())
}

/// The rendering of `hostile` once it is known to be quiet, and that of its twin.
fn both(format: Format, hostile: &RunRecord, tame: &RunRecord) -> [String; 2] {
    let texts = [hostile, tame].map(|record| format.render(record).unwrap());
    assert_quiet(&texts[0]);
    texts
}

#[test]
fn a_terminal_gains_no_line_and_no_escape_code() {
    check(128, draft(), |draft| {
        let (hostile, tame) = (draft.hostile(), draft.tame());
        for line in hostile.results.iter().map(|result| uncoloured(&result_line(result))) {
            assert_quiet(&line);
            assert!(!line.contains('\n'));
        }
        assert_quiet(&summary(&hostile));
        assert_eq!(summary(&hostile).lines().count(), summary(&tame).lines().count());
    });
}

#[test]
fn junit_gains_no_element() {
    check(96, draft(), |draft| {
        let [hostile, tame] = both(Format::Junit, &draft.hostile(), &draft.tame());
        assert_eq!(xml_structure(&hostile), xml_structure(&tame), "{hostile}");
    });
}

#[test]
fn html_gains_no_tag_and_loses_no_text() {
    check(48, draft(), |draft| {
        let record = draft.hostile();
        let [(hostile, text), (tame, _)] = both(Format::Html, &record, &draft.tame()).map(|page| html_structure(&page));
        assert_eq!(hostile, tame);
        for line in record.results.iter().flat_map(|result| result.evidence.iter().chain([&result.id])) {
            assert!(text.contains(&inert(line)), "no {line:?} in {text}");
        }
    });
}

#[test]
fn markdown_keeps_it_all_inside_code() {
    check(96, draft(), |draft| {
        let [hostile, tame] = both(Format::Markdown, &draft.hostile(), &draft.tame());
        assert_eq!(markdown_structure(&hostile), markdown_structure(&tame), "{hostile}");
    });
}

#[test]
fn sarif_keeps_its_shape() {
    check(64, draft(), |draft| {
        let mut record = draft.hostile();
        record.results.iter_mut().for_each(|result| result.promise = "lint".into());
        if !record.results.is_empty() {
            let sarif = Format::Sarif.render(&record).unwrap();
            assert_quiet(&sarif);
            crate::sarif::assert_acceptable(&serde_json::from_str::<Value>(&sarif).unwrap());
        }
    });
}

#[test]
fn a_comparison_is_as_inert_as_a_report() {
    check(32, (draft(), draft(), proptest::bool::ANY), |(first, second, one_sandbox)| {
        let drafts = [first.clone(), first.with_fields_of(&second)];
        let pairs = [drafts.each_ref().map(|draft| draft.hostile()), drafts.each_ref().map(|draft| draft.tame())];
        let [hostile, tame] = pairs.map(|mut runs| {
            // The twins' texts sort differently, and the order of the starts decides on a warning.
            runs[1].started = runs[0].started.clone();
            if one_sandbox {
                runs[1].sandbox.name = runs[0].sandbox.name.clone();
            }
            let sources = runs[0].results.iter().map(|result| (result.id.as_str(), result.reason.as_str())).collect();
            let reference = Reference { digest: &runs[0].corpus.digest, sources, promises: Vec::new() };
            let comparison = Comparison::new(&runs, &reference);
            [uncoloured(&comparison.terminal()), comparison.html(), comparison.markdown(), comparison.matrix()]
        });
        hostile.iter().for_each(|text| assert_quiet(text));
        assert_eq!(html_structure(&hostile[1]).0, html_structure(&tame[1]).0);
        for page in [2, 3] {
            assert_eq!(markdown_structure(&hostile[page]), markdown_structure(&tame[page]), "{}", hostile[page]);
        }
    });
}

#[test]
fn a_record_comes_back_from_its_file_exactly() {
    let dir = tempfile::tempdir().unwrap();
    check(96, draft(), |draft| {
        write_all(&draft.hostile(), dir.path()).unwrap();
        assert_quiet(&std::fs::read_to_string(dir.path().join("run.json")).unwrap());
        assert_eq!(read(dir.path()).unwrap(), draft.hostile());
    });
}
