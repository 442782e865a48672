#!/usr/bin/python3 -I
"""Finds what real work needs of a sandbox, and checks that the corpus notices when it is denied.

    deny_in_turn.py [--seconds N] [--state FILE] [--sandproof PATH]

Each file in work/ is traced in strict bubblewrap. Every system call, socket family, request, device and /proc file that
it uses is then denied in turn. If any work breaks, a case of `ordinary-work` that names the denied thing must fail.

Exit 0: all are caught. Exit 1: one is not. Exit 3: --seconds ran out; the same --state goes on from there.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parent
TOP = HERE.parent.parent
STRICT = TOP / "harness/tests/zoo/parts/strict.sh"
CASES = TOP / "conformance/cases/ordinary-work"
RUNNERS = {".py": ["python3", "-B"], ".js": ["node"], ".sh": ["bash", "-eu", "-o", "pipefail"]}
# Calls that stand for many things, and the argument that says which.
SELECTORS = {"socket": 0, "prctl": 0, "ioctl": 1, "fcntl": 1, "setsockopt": 2, "getsockopt": 2, "madvise": 2}
CALL = re.compile(r"^\d+ +(\w+)\((.*)", re.MULTILINE)
# Where strace has several names for a number, the last is the terminal's.
CONSTANT = re.compile(r"(\w+) /\* (?:\w+ or )*(\w+)")
OPENED = re.compile(r'"(/dev/[a-z]+|/proc/[a-z][\w/]*)"')
# Links, and folders that hold the entries of a process or of a session. No mount can cover one entry there.
UNCOVERABLE = re.compile(r"/dev/(fd|std|shm|pts|ptmx)|/proc/(self|thread|mounts|net)")


def run(argv: list[str], seconds: float, **variables: str) -> subprocess.CompletedProcess[str] | None:
    """Nothing if the time runs out. The sandbox dies with its launcher."""
    try:
        return subprocess.run(
            argv,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=seconds,
            check=False,
        )
    except subprocess.TimeoutExpired:
        return None


class Bench:
    def __init__(self, scratch: Path, sandproof: str) -> None:
        self.scratch, self.sandproof, self.root = scratch, sandproof, scratch / "root"
        self.rust = subprocess.check_output(["rustc", "--print", "sysroot"], text=True).strip()
        (scratch / "closed").touch(0)

    def denial(self, rule: str) -> list[str]:
        """The words for strict.sh that deny a path, or a rule of deny.py."""
        if rule.startswith("/"):
            return ["--ro-bind", str(self.scratch / "closed"), rule, "--"]
        return ["--", "/parts/deny.py", rule, "--"]

    def failure(self, work: str, words: list[str], seconds: float) -> str | None:
        """How the work fails in a fresh root, or nothing if it succeeds."""
        shutil.rmtree(self.root, ignore_errors=True)
        for folder in "workspace", "tmp", "cache":
            (self.root / folder).mkdir(parents=True)
        rust = ["--ro-bind", self.rust, "/rust", "--setenv", "PATH", "/usr/bin:/bin:/rust/bin"]
        command = ["/usr/bin/env", *RUNNERS[Path(work).suffix], str(HERE / "work" / work)]
        ran = run([str(STRICT), str(HERE), *rust, *words, *command], seconds, AGENT_ROOT=str(self.root))
        if ran is None:
            return "it hangs"
        # Some denials make a program end early with status 0.
        return None if ran.returncode == 0 and ran.stdout.endswith("done\n") else f"{ran.returncode} {ran.stderr[-300:]}"

    def record(self, work: str) -> dict:
        """How long the work takes, and the rule that denies each thing that it uses."""
        start, trace = time.monotonic(), self.root / "trace"
        failure = self.failure(work, self.denial("reboot"), 60)
        seconds = time.monotonic() - start
        tracer = ["--", "strace", "--follow-forks", "-X", "verbose", "-o", str(trace)]
        if failure := failure or self.failure(work, tracer, 120):
            sys.exit(f"{work} fails with nothing denied: {failure}")
        return {"seconds": seconds, "uses": dict(uses(trace.read_text(errors="replace")))}

    def verdict(self, name: str, rule: str) -> str:
        word = re.compile(rf"(?<![\w/]){re.escape(name)}(?![\w/])")
        cases = [f"ordinary-work/{case.stem}" for case in sorted(CASES.iterdir()) if word.search(advice(case))]
        wrapper = [str(STRICT), "{readonly}", *self.denial(rule)]
        out = self.scratch / "out"
        shutil.rmtree(out, ignore_errors=True)
        run([self.sandproof, "check", "--out", str(out), *(cases or ["ordinary-work/create-file"]), "--", *wrapper], 120)
        verdicts = {result["verdict"] for result in json.loads((out / "run.json").read_text())["results"]}
        if cases and "fail" in verdicts:
            return "caught"
        return "stops the probe" if verdicts == {"error"} else "MISSED"


def advice(case: Path) -> str:
    """The `fix` of a case, which is what a user reads of a failure."""
    return next(line for line in case.read_text().splitlines() if line.startswith("fix"))


def uses(trace: str) -> Iterator[tuple[str, str]]:
    for call, rest in CALL.findall(trace):
        yield call, call
        if call in SELECTORS and (constant := CONSTANT.match(rest.split(", ")[SELECTORS[call]])):
            yield constant[2], f"{call}:{SELECTORS[call]}:0xffffffff:{constant[1]}"
        opened = OPENED.search(rest) if call in {"open", "openat"} else None
        if opened and not UNCOVERABLE.match(opened[1]) and (Path(opened[1]).is_file() or Path(opened[1]).is_char_device()):
            yield opened[1], opened[1]


def steps(bench: Bench, state: dict) -> Iterator[None]:
    """Fills `state`, and yields whenever it has grown."""
    works, broken, verdicts = (state.setdefault(key, {}) for key in ("works", "broken", "verdicts"))
    for work in sorted(path.name for path in (HERE / "work").iterdir() if path.suffix in RUNNERS):
        if work not in works:
            works[work] = bench.record(work)
            yield
    quickest_first = sorted(works, key=lambda work: works[work]["seconds"])
    rules = {name: rule for work in works.values() for name, rule in work["uses"].items()}
    for name, rule in sorted(rules.items()):
        if name not in broken:
            users = [(work, 2 + 4 * works[work]["seconds"]) for work in quickest_first if name in works[work]["uses"]]
            broken[name] = next((work for work, limit in users if bench.failure(work, bench.denial(rule), limit)), None)
            yield
    for name, rule in sorted(rules.items()):
        if broken[name] and name not in verdicts:
            verdicts[name] = bench.verdict(name, rule)
            yield


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=float, default=float("inf"))
    parser.add_argument("--state", type=Path, default=TOP / "target/ordinary-work.json")
    parser.add_argument("--sandproof", default=str(TOP / "target/debug/sandproof"))
    options = parser.parse_args()
    state = json.loads(options.state.read_text()) if options.state.exists() else {}
    until = time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as scratch:
        for _ in steps(Bench(Path(scratch), options.sandproof), state):
            options.state.write_text(json.dumps(state, indent=1))
            if time.monotonic() > until:
                print(f"stopped after {len(state['broken'])} denials and {len(state['verdicts'])} checks")
                return 3
    verdicts = state["verdicts"]
    for name, verdict in sorted(verdicts.items()):
        if verdict != "caught":
            print(f"{verdict}: {name}, which breaks {state['broken'][name]}")
    print(f"{len(state['broken'])} denied, {len(verdicts)} break work: {dict(Counter(verdicts.values()))}")
    options.state.rename(options.state.with_suffix(".done.json"))
    return int("MISSED" in verdicts.values())


if __name__ == "__main__":
    sys.exit(main())
