//! Takes from `library.py` the imports and definitions that a program needs, so that a script stays short.

use std::collections::BTreeSet;

const LIBRARY: &str = include_str!("library.py");

/// An import, a variable, a function or a class, with the names that it defines.
struct Item {
    names: Vec<&'static str>,
    text: String,
}

/// `program`, after all that it names, directly or not.
pub(super) fn before(program: &str) -> String {
    let (items, mut named) = (items(), words(program));
    let is_named = |item: &Item, named: &BTreeSet<String>| item.names.iter().any(|name| named.contains(*name));
    loop {
        let more = items.iter().filter(|item| is_named(item, &named)).flat_map(|item| words(&item.text));
        let all: BTreeSet<_> = more.chain(named.iter().cloned()).collect();
        if std::mem::replace(&mut named, all) == named {
            break;
        }
    }
    let needed = items.iter().filter(|item| is_named(item, &named)).map(|item| item.text.trim_end());
    let (imports, rest): (Vec<_>, Vec<_>) = needed.partition(|text| text.starts_with("import "));
    let modules: Vec<_> = imports.iter().map(|text| text.trim_start_matches("import ")).collect();
    let spaced = |text: &str| format!("{}{text}\n", if text.contains('\n') { "\n" } else { "" });
    format!("import {}\n{}\n{program}", modules.join(", "), rest.into_iter().map(spaced).collect::<String>())
}

fn items() -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    for line in LIBRARY.lines().skip(1).filter(|line| !line.is_empty()) {
        let parts: Vec<_> = line.split([' ', '(', ':', '.', ',']).filter(|part| !part.is_empty()).collect();
        let names = match parts[0] {
            _ if line.starts_with(' ') => {
                items.last_mut().into_iter().for_each(|item| item.text += &format!("\n{line}"));
                continue;
            }
            "import" | "def" | "class" => vec![parts[1]],
            "from" => parts.iter().copied().skip_while(|part| *part != "import").skip(1).collect(),
            name => vec![name],
        };
        items.push(Item { names, text: line.to_owned() });
    }
    items
}

/// The names in the code, without attributes and the words of comments.
fn words(code: &str) -> BTreeSet<String> {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("\"\"\""));
    let paths = lines.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c)));
    paths.filter_map(|path| path.split('.').next()).map(str::to_owned).collect()
}
