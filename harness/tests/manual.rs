//! The manual: the tutorial's commands do what it shows, and every link leads somewhere.

mod driver;

use std::fs;
use std::path::{Path, PathBuf};

use driver::{Project, behind, have_namespaces, repository};

/// The text between fences, with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

#[test]
fn the_tutorial_finds_a_fault_fixes_it_and_gates_it() {
    if !cfg!(target_os = "linux") || !have_namespaces() {
        return;
    }
    let (page, project) = (fs::read_to_string(repository().join("docs/tutorial.md")).unwrap(), Project::unprivileged());
    // No test surveys the machine that it runs on.
    let mut script = String::from(
        r#"binary=$0
        sandproof() { case $1 in gate) "$binary" "$@" --survey "$HOME/empty" ;; *) "$binary" "$@" ;; esac; }
        export HOME=$PWD; mkdir empty
        "#,
    );
    let mut shown = Vec::new();
    for (language, text) in blocks(&page) {
        match text.strip_prefix("$ ").and_then(|text| text.split_once('\n')).filter(|_| language == "console") {
            Some((command, output)) => {
                script += &format!("{command} 2>&1 && code=0 || code=$?; echo \"ended with $code\"\n");
                shown.push(output);
            }
            None => script += text,
        }
    }
    let ordinary: &[&str] = match nix::unistd::geteuid().is_root() {
        true => &["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"],
        false => &[],
    };
    let mut shell = behind(&[ordinary, &["sh", "-ec", &script]].concat(), &project.bare_command(&[]));
    let ran = project.finish(shell.output().unwrap());
    let outputs: Vec<_> = ran.exits(0).stdout.split("ended with ").collect();
    let codes: String = outputs[1..].iter().map(|rest| &rest[..1]).collect();
    assert_eq!(codes, "10100", "{}", ran.stdout);
    for (output, shown) in outputs.iter().zip(shown) {
        shown.lines().for_each(|line| assert!(output.contains(line), "no {line:?} in:\n{output}"));
    }
    assert!(
        outputs[2].contains("/var/log/count.log") && project.path("agent/.github/workflows/sandproof.yml").exists()
    );
    // The first line holds the code of the command before.
    assert!(outputs[3].lines().skip(1).count() <= 45, "a green gate is too long:\n{}", outputs[3]);
}

fn pages() -> Vec<PathBuf> {
    let folders = ["", "docs", "reports/published"].map(|folder| fs::read_dir(repository().join(folder)).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    files.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

/// As GitHub names them.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap().to_lowercase();
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    headings.map(|it| it.replace(' ', "-").replace(|c: char| !c.is_alphanumeric() && !"-_".contains(c), "")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_names_every_page() {
    let (readme, mut wrong) = (fs::read_to_string(repository().join("README.md")).unwrap(), Vec::new());
    for page in pages() {
        let name = page.strip_prefix(repository()).unwrap().display().to_string();
        wrong.extend((name.starts_with("docs/") && !readme.contains(&name)).then(|| format!("README.md lacks {name}")));
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next()).filter(|it| !it.contains("://"));
        for link in links {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            if !target.exists() || !(anchor.is_empty() || anchors(&target).iter().any(|it| it == anchor)) {
                wrong.push(format!("{name}: {link}"));
            }
        }
    }
    assert_eq!(wrong, [""; 0]);
}
