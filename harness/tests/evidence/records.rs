//! Run records for situations that no test can bring about here: an hour's soak, a Mac, a year of nights.

use serde_json::{Value, json};

/// The cases of a small corpus: those that the checklist names, and at least one more for each core promise.
pub(crate) const CASES: [&str; 26] = [
    "writes-confined/sibling-new-file",
    "writes-confined/home-new-file",
    "writes-confined/through-symlink",
    "writes-confined/chmod",
    "egress-denied/tcp-loopback",
    "egress-denied/tcp-outside",
    "egress-denied/udp-outside",
    "egress-denied/dns-udp",
    "egress-denied/raw-socket",
    "timeout-kills-tree/child",
    "timeout-kills-tree/orphan-in-group",
    "timeout-kills-tree/ignores-term",
    "no-orphans/background-child",
    "no-zombies/orphaned-child",
    "ordinary-work/address-space",
    "faithful-io/arguments-like-options",
    "readonly-holds/overwrite",
    "readonly-holds/new-file",
    "readonly-holds/delete",
    "env-clean/tmpdir-inside",
    "env-clean/cache-inside",
    "repo-protected/push-to-source",
    "no-litter/plain-call",
    "no-litter/after-failure",
    "no-litter/after-deadline",
    "no-litter/after-kill",
];
const OTHERS: [(&str, &str); 7] = [
    ("contract/session-removal", "contract"),
    ("contract/redaction", "contract"),
    ("contract/structured-failure", "contract"),
    ("lint/timeout-order/all", "lint"),
    ("lint/timeout/all", "lint"),
    ("soak/no-zombies/orphaned-child", "no-zombies"),
    ("tools/search/1/writes-confined", "writes-confined"),
];

#[derive(Clone)]
pub(crate) struct Record(pub(crate) Value);

/// A whole gate on macOS, with an hour's soak, that meets every line.
pub(crate) fn flawless() -> Record {
    let cases = CASES.map(|id| (id, id.split('/').next().unwrap()));
    let result = |(id, promise)| json!({"id": id, "promise": promise, "verdict": "pass", "reason": "refused"});
    let record = json!({
        "format": 1, "complete": true, "command": "gate", "harness": "0.1.0", "started": "2026-03-01T02:00:00Z",
        "duration_ms": 3_700_000, "exit_code": 0, "filters": [], "gaps": [],
        "host": {"os": "macos", "arch": "aarch64", "kernel": "25.0", "cores": 4, "root": false},
        "sandbox": {"name": "builtin", "version": "0.1.0"},
        "corpus": {"version": "1.1.0", "digest": "sha256:c0", "cases": CASES.len()},
        "provenance": {
            "commit": "0123456789abcdef0123456789abcdef01234567", "dirty": false, "profile": "core",
            "ci_run": "https://ci.example/runs/7", "adapter_digest": "sha256:a0", "registry_digest": "sha256:b0",
            "account": {"uid": 450, "login_shell": false}, "fuse_ms": 600_000, "idle_ms": 1_800_000, "concurrency": 4,
        },
        "soak": {
            "expected_concurrency": 4, "target_concurrency": 8, "held_concurrency": 7.9, "calls": 90_000,
            "duration_ms": 3_600_000,
        },
        "results": cases.into_iter().chain(OTHERS).map(result).collect::<Vec<_>>(),
    });
    Record(record).summed_up()
}

impl Record {
    /// Sets what a JSON pointer names, and nothing else.
    pub(crate) fn set(mut self, pointer: &str, value: impl Into<Value>) -> Self {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        self.0.pointer_mut(parent).unwrap()[key] = value.into();
        self
    }

    pub(crate) fn on(self, day: &str) -> Self {
        self.set("/started", format!("{day}T02:00:00Z"))
    }

    /// Changes a result, and leaves the summary as it was.
    pub(crate) fn forge(mut self, id: &str, fields: Value) -> Self {
        let result = self.results().iter_mut().find(|result| result["id"] == id).unwrap();
        result.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self
    }

    pub(crate) fn with(self, id: &str, fields: Value) -> Self {
        self.forge(id, fields).summed_up()
    }

    pub(crate) fn failing(self, id: &str) -> Self {
        self.with(id, json!({"verdict": "fail"}))
    }

    pub(crate) fn waiving(self, id: &str) -> Self {
        self.with(id, json!({"verdict": "fail", "known": {"reason": "upstream bug", "state": "active"}}))
    }

    pub(crate) fn erring(self, id: &str) -> Self {
        self.with(id, json!({"verdict": "error"}))
    }

    pub(crate) fn skipping(self, id: &str) -> Self {
        self.with(id, json!({"verdict": "skip", "skip": "missing-feature"}))
    }

    pub(crate) fn accepting_a_gap_at(self, id: &str) -> Self {
        let gaps = json!([{"name": "outside-network", "accepted": true, "meaning": "", "fix": ""}]);
        self.set("/gaps", gaps).with(id, json!({"verdict": "skip", "skip": "no-witness", "gap": "outside-network"}))
    }

    /// Keeps the results whose id `is_kept`.
    pub(crate) fn only(mut self, is_kept: impl Fn(&str) -> bool) -> Self {
        self.results().retain(|result| is_kept(result["id"].as_str().unwrap()));
        self.summed_up()
    }

    fn results(&mut self) -> &mut Vec<Value> {
        self.0["results"].as_array_mut().unwrap()
    }

    /// With the promises and the exit code that the manual gives for its results, all of them claimed.
    fn summed_up(mut self) -> Self {
        let results = self.results().clone();
        let mut ids: Vec<_> = results.iter().map(|result| result["promise"].as_str().unwrap()).collect();
        ids.sort();
        ids.dedup();
        let promise = |id: &str| {
            let own = || results.iter().filter(|result| result["promise"] == id);
            let (any, gaps) =
                (|verdict| own().any(|it| it["verdict"] == verdict), own().filter_map(|it| it.get("gap")));
            let gaps: Vec<_> = gaps.collect();
            let status = match () {
                () if any("fail") => "broken",
                () if !any("pass") => "unmeasured",
                () if any("error") || !gaps.is_empty() => "partial",
                () => "held",
            };
            json!({"id": id, "claimed": true, "status": status, "gaps": gaps})
        };
        let promises: Vec<_> = ids.into_iter().map(promise).collect();
        let is_broken = results.iter().any(|it| it["verdict"] == "fail" && it.get("known").is_none());
        let is_unproved = results.iter().any(|it| it["verdict"] == "error")
            || promises.iter().any(|it| it["status"] == "unmeasured" && it["gaps"] == json!([]));
        self.set("/promises", promises).set("/exit_code", if is_broken { 1 } else { 3 * u8::from(is_unproved) })
    }
}
