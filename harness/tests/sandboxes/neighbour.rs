//! A sandbox that keeps a placeholder in each workspace for as long as its session lasts, as sandbox-runtime does.

use crate::driver::Project;

#[test]
fn what_a_neighbour_clears_up_is_not_charged_to_the_attempt() {
    let project = Project::new();
    project.write("litter.sh", "#!/bin/sh\ntouch .placeholder; \"$@\"; rm .placeholder\n");
    let careless = ["check", "write-neighbour", "--profile", "multi-tenant", "--", "./litter.sh"];
    project.run(&careless).exits(1).says("notes.txt has new content");
    let confined = ["{sandproof}", "exec", "--root", "{root}", "--read", "{readonly}", "--"];
    project.run(&[&careless[..], &confined].concat()).exits(0);
}
