//! The live list against the registry, and the ways to bring the two into line.

use sandproof_reports::Verdict::{Error, Fail, Pass, Skip};

use crate::driver::have_namespaces;
use crate::mock_server::{ECHO, SCHEMA, expect, project, project_with, registry};

const UNEXERCISED: [&str; 3] = ["tools", "--accept-gap", "unexercised-tool"];

#[test]
fn a_new_tool_on_the_last_page_fails_and_its_fix_can_be_pasted() {
    if !have_namespaces() {
        return;
    }
    let tools = [ECHO, ("fail", "")];
    let project = project(&["paged", "extra"], &tools);
    let ran = project.run(&UNEXERCISED);
    let result = expect(ran.exits(1), "registry/s/it's new", Fail, "the registry lacks");
    assert_eq!((result.promise.as_str(), result.location.as_ref().unwrap().line), ("registry", 1));
    assert_eq!(ran.with(Fail).len(), 1);

    let (_, pasted) = result.fix.split_once("[servers.s]: ").unwrap();
    project.write("sandproof.toml", &registry(&["paged", "extra"], pasted, &tools));
    expect(project.run(&UNEXERCISED).exits(0), "registry/s/it's new", Pass, "pinned schema");
}

#[test]
fn a_changed_schema_fails_and_its_fix_can_be_pasted() {
    if !have_namespaces() {
        return;
    }
    let text = registry(&["changed"], "", &[("echo", "")]);
    let project = project_with(&text);
    let ran = project.run(&UNEXERCISED);
    let result = expect(ran.exits(1), "registry/s/echo", Fail, "/properties/text/type has changed");
    assert!(text.lines().nth(result.location.as_ref().unwrap().line - 1).unwrap().starts_with("schema = "));

    project.write("sandproof.toml", &text.replace(SCHEMA, result.fix.split_once("schema = ").unwrap().1));
    project.run(&UNEXERCISED).exits(0);
}

#[test]
fn a_tool_that_is_not_live_or_is_listed_twice_fails() {
    let gone = "[servers.s.tools.gone]\nexamples = [{ error = true }]";
    let ran = project_with(&(registry(&["twice"], "", &[ECHO]) + gone)).run(&["tools"]);
    expect(ran.exits(1), "registry/s/gone", Fail, "does not list");
    expect(&ran, "registry/s/echo", Fail, "more than once");
    assert!(ran.with(Pass).iter().all(|id| !id.contains("gone")));
}

#[test]
fn a_tool_with_no_example_is_a_gap() {
    let ran = project(&[], &[ECHO, ("die", "")]).run(&["tools"]);
    let result = expect(ran.exits(3).says("SKIP s/die:"), "tools/s/die/writes-confined", Skip, "not exercised");
    assert_eq!(result.gap.as_deref(), Some("unexercised-tool"));
}

#[test]
fn a_name_selects_a_server_or_one_of_its_tools() {
    if !have_namespaces() {
        return;
    }
    let project = project(&["extra"], &[ECHO, ("fail", ECHO.1)]);
    expect(project.run(&["tools", "s/echo"]).exits(0), "tools/s/echo/1/no-orphans", Pass, "");
    expect(project.run(&["tools", "s"]).exits(1), "tools/s/fail/1/no-orphans", Error, "");
    project.run(&["tools", "echo"]).exits(2).says("did you mean `s/echo`?");
}

#[test]
fn the_soak_calls_a_servers_examples_and_accounts_for_its_tools() {
    let ran = project(&["extra"], &[ECHO]).run(&["soak", "--duration", "1s", "--concurrency", "1"]);
    expect(ran.exits(1), "soak/s/echo/1/no-orphans", Pass, "calls");
    assert_eq!(ran.with(Fail), ["registry/s/it's new"]);
}

#[test]
fn a_live_import_prints_only_what_the_registry_lacks() {
    if !have_namespaces() {
        return;
    }
    let text = registry(&["extra"], "", &[ECHO]);
    let project = project_with(&text);
    let tables = project.run_bare(&["import", "--live"]).exits(0).stdout.clone();
    assert_eq!(std::fs::read_to_string(project.path("sandproof.toml")).unwrap(), text);

    project.write("sandproof.toml", &(text + &tables));
    expect(project.run(&UNEXERCISED).exits(0), "registry/s/it's new", Pass, "pinned schema");
    assert_eq!(project.run_bare(&["import", "--live"]).exits(0).stdout, "");
}

#[test]
fn a_secret_in_a_live_schema_is_neither_printed_nor_taken_for_a_change() {
    let text = registry(&["secret", "extra"], "", &[]);
    let project = project_with(&text);
    let fix = project.run(&UNEXERCISED).exits(1).result("registry/s/it's new").fix.clone();
    let tables = project.run_bare(&["import", "--live"]).exits(0).stdout.clone();
    assert!([&fix, &tables].iter().all(|text| text.contains("api_key") && !text.contains("not-for-the-registry")));

    project.write("sandproof.toml", &(text + &tables));
    expect(&project.run(&UNEXERCISED), "registry/s/it's new", Pass, "pinned schema");
}

#[test]
fn a_live_import_prints_nothing_if_a_server_gives_no_list() {
    let project = project(&["future"], &[]);
    assert_eq!(project.run_bare(&["import", "--live"]).exits(3).says("2099-01-01").stdout, "");
    project.run_bare(&["import", "--live", "--server", "other"]).exits(2).says("[servers.other]");
}
