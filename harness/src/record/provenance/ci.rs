//! The address of the CI run, from the variables that CI services set.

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

/// A login or a query can hold a secret.
fn without_credentials(address: &str) -> Option<String> {
    let (scheme, rest) = address.split_once("://").filter(|(scheme, _)| ["https", "http"].contains(scheme))?;
    let rest = rest.split(['?', '#']).next()?;
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    Some(format!("{scheme}://{}{path}", authority.rsplit('@').next()?))
}

#[cfg(test)]
mod tests {
    use super::run_address;

    #[test]
    fn an_address_keeps_no_login_or_query_and_must_be_of_the_web() {
        let of = |value: &str| run_address(|name| (name == "BUILD_URL").then(|| value.to_owned()));
        assert_eq!(of("https://me:p@ss@ci.example/job/7/?token=x").as_deref(), Some("https://ci.example/job/7/"));
        assert_eq!(of("javascript://alert(1)"), None);
        assert_eq!(of(""), None);
    }
}
