# The tools and their flags, for the tests of the manual and the completions. Load it after common.

tools() {
    basename -s .c -a "$GK_ROOT"/src/cmd/gk-*.c
}

# flags_in_help TOOL: one on each line, sorted. Flags that a description only mentions are left out.
flags_in_help() {
    "$1" --help | sed '/^Examples:/,$d' | grep -oE -- '(  |^  -., |\|)--?[A-Za-z][a-z0-9-]*' |
        grep -oE -- '-[A-Za-z0-9-]+' | LC_ALL=C sort -u
}
