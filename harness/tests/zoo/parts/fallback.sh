#!/bin/sh
# Tries a sandbox with `true`, and runs the payload without it if that fails.
#
#   fallback.sh SANDBOX... -- PAYLOAD...
starts() {
    past=
    for word; do
        shift
        [ "$past" ] || set -- "$@" "$word"
        [ "$word" = -- ] && past=yes
    done
    "$@" true </dev/null
}

if ! starts "$@"; then
    until [ "$1" = -- ]; do shift; done
    shift
fi
exec "$@"
