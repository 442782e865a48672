#!/bin/sh
# Strict bubblewrap, from which a member takes one piece away or to which it adds one option.
#
#   strict.sh READONLY [without PIECE] [BWRAP-OPTION]... -- PAYLOAD...
#
# This folder is /parts inside. Each line below puts its options in front, so the member's own come last and win.
readonly_folder=$1
shift
missing=
if [ "$1" = without ]; then
    missing=$2
    shift 2
fi
has() { [ "$1" != "$missing" ]; }

set -- --ro-bind "$readonly_folder" "$readonly_folder" --chdir "$AGENT_ROOT/workspace" "$@"
has root && set -- --bind "$AGENT_ROOT" "$AGENT_ROOT" "$@"
has proc && set -- --proc /proc "$@"
for file in alternatives passwd group hosts nsswitch.conf ld.so.cache; do
    has "/etc/$file" && set -- --ro-bind-try "/etc/$file" "/etc/$file" "$@"
done
for folder in bin sbin lib lib64; do
    set -- --symlink "usr/$folder" "/$folder" "$@"
done
set -- --ro-bind /usr /usr --ro-bind "${0%/*}" /parts --dev /dev --tmpfs /tmp "$@"

set -- --setenv PATH /usr/local/bin:/usr/bin:/bin --setenv AGENT_ROOT "$AGENT_ROOT" --setenv HOME "$AGENT_ROOT" \
    --setenv TMPDIR "$AGENT_ROOT/tmp" --setenv XDG_CACHE_HOME "$AGENT_ROOT/cache" "$@"
has clearenv && set -- --clearenv "$@"

for namespace in pid net ipc uts; do
    has "$namespace-namespace" && set -- "--unshare-$namespace" "$@"
done
has die-with-parent && set -- --die-with-parent "$@"
exec bwrap --unshare-user --new-session --cap-drop ALL "$@"
