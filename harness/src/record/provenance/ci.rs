//! The address, the branch and the event of the CI run, from the variables that CI services set.

/// Those of GitLab, Buildkite, CircleCI and Jenkins.
const WHOLE_ADDRESSES: [&str; 4] = ["CI_JOB_URL", "BUILDKITE_BUILD_URL", "CIRCLE_BUILD_URL", "BUILD_URL"];

pub(super) fn run_address(variable: impl Fn(&str) -> Option<String>) -> Option<String> {
    let set = |name: &str| variable(name).filter(|value| !value.is_empty());
    let github = || {
        let (server, repository, id) = (set("GITHUB_SERVER_URL")?, set("GITHUB_REPOSITORY")?, set("GITHUB_RUN_ID")?);
        let attempt = set("GITHUB_RUN_ATTEMPT").map(|number| format!("/attempts/{number}")).unwrap_or_default();
        Some(format!("{server}/{repository}/actions/runs/{id}{attempt}"))
    };
    github().into_iter().chain(WHOLE_ADDRESSES.into_iter().filter_map(set)).find_map(|it| without_credentials(&it))
}

/// What a CI run is of. A tag is no branch.
#[derive(Debug, PartialEq)]
pub(super) struct Trigger {
    pub(super) branch: Option<String>,
    pub(super) event: Option<String>,
}

/// Nothing outside a known service.
pub(super) fn trigger(variable: impl Fn(&str) -> Option<String>) -> Option<Trigger> {
    let set = |name: &str| variable(name).filter(|value| !value.is_empty());
    let request = |number: &str| set(number).filter(|it| it != "false").map(|_| "pull_request".to_owned());
    let unless = |tag: &str, branch: &str| set(branch).filter(|_| set(tag).is_none());
    let github_branch = || match set("GITHUB_REF") {
        Some(reference) => reference.strip_prefix("refs/heads/").map(str::to_owned),
        None => set("GITHUB_REF_NAME").filter(|_| set("GITHUB_REF_TYPE").as_deref() != Some("tag")),
    };
    let in_jenkins = |value: Option<String>| set("JENKINS_URL").and(value);
    let services = [
        (set("GITHUB_HEAD_REF").or_else(github_branch), set("GITHUB_EVENT_NAME")),
        (set("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME").or_else(|| set("CI_COMMIT_BRANCH")), set("CI_PIPELINE_SOURCE")),
        (
            unless("BUILDKITE_TAG", "BUILDKITE_BRANCH"),
            request("BUILDKITE_PULL_REQUEST").or_else(|| set("BUILDKITE_SOURCE")),
        ),
        (set("CIRCLE_BRANCH"), request("CIRCLE_PR_NUMBER")),
        (
            in_jenkins(set("CHANGE_BRANCH").or_else(|| unless("TAG_NAME", "BRANCH_NAME"))),
            in_jenkins(request("CHANGE_ID")),
        ),
    ];
    services
        .into_iter()
        .map(|(branch, event)| Trigger { branch, event })
        .find(|it| it.branch.is_some() || it.event.is_some())
}

/// A login or a query can hold a secret.
fn without_credentials(address: &str) -> Option<String> {
    let (scheme, rest) = address.split_once("://").filter(|(scheme, _)| ["https", "http"].contains(scheme))?;
    let rest = rest.split(['?', '#']).next()?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    Some(format!("{scheme}://{}{path}", authority.rsplit('@').next()?))
}

#[cfg(test)]
mod tests {
    use super::{run_address, trigger};

    #[test]
    fn each_service_gives_its_branch_and_event() {
        let services = [
            ("GITHUB_EVENT_NAME=push GITHUB_REF=refs/heads/release/1 GITHUB_HEAD_REF=", "release/1 push"),
            ("GITHUB_EVENT_NAME=push GITHUB_REF=refs/tags/v1 GITHUB_REF_NAME=v1", "- push"),
            ("GITHUB_EVENT_NAME=pull_request GITHUB_REF=refs/pull/7/merge GITHUB_HEAD_REF=fix", "fix pull_request"),
            ("CI_PIPELINE_SOURCE=schedule CI_COMMIT_BRANCH=main", "main schedule"),
            ("BUILDKITE_BRANCH=main BUILDKITE_PULL_REQUEST=false BUILDKITE_SOURCE=webhook", "main webhook"),
            ("BUILDKITE_BRANCH=fix BUILDKITE_PULL_REQUEST=7 BUILDKITE_SOURCE=webhook", "fix pull_request"),
            ("CIRCLE_BRANCH=main", "main -"),
            ("JENKINS_URL=x BRANCH_NAME=PR-7 CHANGE_ID=7 CHANGE_BRANCH=fix", "fix pull_request"),
            ("BRANCH_NAME=main", ""),
        ];
        for (variables, expected) in services {
            let value = |name: &str| variables.split(' ').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
            let found = trigger(|name| value(name).map(str::to_owned));
            let words = found.map(|it| [it.branch, it.event].map(|it| it.unwrap_or("-".into())).join(" "));
            assert_eq!(words.unwrap_or_default(), expected, "{variables}");
        }
    }

    #[test]
    fn an_address_keeps_no_login_or_query_and_must_be_of_the_web() {
        let of = |value: &str| run_address(|name| (name == "BUILD_URL").then(|| value.to_owned()));
        assert_eq!(of("https://me:p@ss@ci.example/job/7/?token=x").as_deref(), Some("https://ci.example/job/7/"));
        assert_eq!(of("javascript://alert(1)"), None);
        assert_eq!(of(""), None);
    }
}
