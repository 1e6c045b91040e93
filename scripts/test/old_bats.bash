# Gives bats 1.2, which Ubuntu 22.04 and Debian 11 ship, the `run` of later versions.

# The tests read what `run` sets.
# shellcheck disable=SC2034

# run [!|-STATUS] [--separate-stderr] COMMAND...
run() {
    local expected='' errors=''
    while [[ $1 == -* || $1 == '!' ]]; do
        case $1 in
        --separate-stderr) errors=$(mktemp "$BATS_RUN_TMPDIR/stderr.XXXXXX") ;;
        '!' | -[0-9]*) expected=${1#-} ;;
        esac
        shift
    done
    status=0
    if [[ $errors ]]; then
        output=$("$@" 2>"$errors") || status=$?
        stderr=$(<"$errors")
        IFS=$'\n' read -d '' -ra stderr_lines <<<"$stderr" || true
    else
        output=$("$@" 2>&1) || status=$?
    fi
    IFS=$'\n' read -d '' -ra lines <<<"$output" || true
    case $expected in
    '') ;;
    '!') ((status != 0)) ;;
    *) ((status == expected)) ;;
    esac
}
