# Runs the steps of a Bash script side by side, and keeps the output of each together.

declare -A running=()
failed=()
logs=$(mktemp -d)

# Usage: start NAME COMMAND...
start() {
    set -m # a process group of its own, so that all of it can be stopped
    { time "${@:2}"; } </dev/null >"$logs/$1" 2>&1 &
    set +m
    running[$1]=$!
}

# Usage: finish NAME...
# Waits for these steps and prints their output. Then ends the script if anything has failed.
finish() {
    local name
    for name; do
        wait "${running[$name]}" || failed+=("$name")
        unset "running[$name]"
        echo "== $name"
        cat "$logs/$name"
    done
    if [ ${#failed[@]} != 0 ]; then
        echo "failed: ${failed[*]}" >&2
        exit 1
    fi
}

stop_unfinished() {
    local name
    for name in "${!running[@]}"; do
        kill -- "-${running[$name]}" 2>/dev/null || true
        echo "== $name (not waited for)"
        cat "$logs/$name"
    done
    rm -rf "$logs"
}

TIMEFORMAT='took %0R s'
trap stop_unfinished EXIT
