#!/bin/sh
# Runs a shell command in the workspace before the sandbox, and another after it, which sees its status as $status.
#
#   around.sh BEFORE AFTER SANDBOX...
cd "$AGENT_ROOT/workspace" || exit 125
before=$1 after=$2
shift 2
eval "$before"
"$@"
status=$?
eval "$after"
exit "$status"
