# shellcheck shell=bash
# How the action's scripts talk to the runner. They must all run under the Bash 3.2 of macOS.

# annotate LEVEL MESSAGE
annotate() {
    local message=${2//\%/%25}
    message=${message//$'\r'/%0D}
    printf '::%s title=sandproof::%s\n' "$1" "${message//$'\n'/%0A}"
}

fail() {
    annotate error "$1" >&2
    exit 2
}

# output NAME VALUE
output() {
    case $2 in *$'\n'* | *$'\r'*) fail "The value for '$1' has a line break." ;; esac
    printf '%s=%s\n' "$1" "$2" >>"$GITHUB_OUTPUT"
}

absolute() {
    case $1 in /*) printf '%s' "$1" ;; *) printf '%s' "$PWD/${1#./}" ;; esac
}
