# What the scripts share. Sourcing this moves to the project's root.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# The distribution's packages are for its own Python, which need not be the first on PATH.
python=${PYTHON:-/usr/bin/python3}
[[ -x $python ]] || python=python3

die() {
    echo "$0: $*" >&2
    exit 1
}

# Usage: configure FOLDER MESON_OPTION...
# Sets up a build folder, quietly unless that fails. Under CI, warnings are errors.
configure() {
    local folder=$1 log options=("${@:2}" "-Dwerror=$([[ ${CI:-} ]] && echo true || echo false)")

    # Reconfiguring also finds what has been installed since.
    [[ -f $folder/build.ninja ]] && options+=(--reconfigure)
    log=$(meson setup "$folder" "${options[@]}" 2>&1) || {
        echo "$log"
        return 1
    }
}

# Usage: build FOLDER MESON_OPTION...
build() {
    configure "$@" && ninja -C "$1" --quiet
}

# Results gather in the file $TALLY, as lines of "PASSED FAILED NAME". Whoever made it prints them.
tally_start() {
    [[ ${TALLY:-} ]] && return
    TALLY=$(mktemp)
    export TALLY
    tally_owner=$$
    trap 'rm -f "$TALLY"' EXIT
}

tally_add() {
    echo "$*" >>"$TALLY"
}

# Fails if anything has.
tally_finish() {
    awk -v owner="${tally_owner:-}" '
        { passed += $1; failed += $2 }
        owner && $2 { $1 = $2 = ""; print "FAILED:" substr($0, 2) }
        END { if (owner) printf "%d passed, %d failed\n", passed, failed; exit failed > 0 }
    ' "$TALLY"
}

# Usage: check NAME COMMAND...
# Runs a command that counts as one result.
check() {
    echo "== $1"
    if "${@:2}"; then
        tally_add 1 0 "$1"
    else
        tally_add 0 1 "$1"
        return 1
    fi
}
