#!/usr/bin/env bats
# The README, the man pages and --help: their examples run, and they agree on the flags.

# shellcheck disable=SC2154,SC2016 # `run` sets stderr, and inner shells expand their own words

load common
load flags
load tables
load lrtrain
load example-inputs

setup_file() {
    mkdir "$BATS_RUN_TMPDIR/example-inputs"
    (cd "$BATS_RUN_TMPDIR/example-inputs" && PATH=$GK_BIN:$PATH make_example_inputs)
    find "$BATS_RUN_TMPDIR/example-inputs" -exec touch -d @0 {} +
}

# extract_from_page PAGE: writes each display under EXAMPLES to examples/PAGE.LINE.
extract_from_page() {
    mkdir -p examples
    sed 's/\\-/-/g; s/\\&//g; s/\\e/\\/g' "$GK_ROOT/man/$1" | awk -v page="examples/$1." '
        /^\.Sh / { inside = $2 == "EXAMPLES" }
        !inside { next }
        /^\.Dl / { print substr($0, 5) >(page NR) }
        /^\.Ed/ { file = "" }
        file { print >file }
        /^\.Bd / { file = page NR }'
}

# extract_from_readme LANGUAGE: the same for its fenced blocks that call a tool.
extract_from_readme() {
    mkdir -p examples
    awk -v fence="\`\`\`$1" '
        /^```$/ { if (file && text ~ /gk-/) printf "%s", text >file; file = text = "" }
        file { text = text $0 "\n" }
        $0 == fence { file = "examples/README.md." NR }' "$GK_ROOT/README.md"
}

# Moves to a fresh copy of the inputs, which are dated 1970.
enter_inputs() {
    cd "$(mktemp -d -p "$BATS_TEST_TMPDIR")" && cp -a "$BATS_RUN_TMPDIR/example-inputs/." .
}

# run_example FILE
run_example() {
    if grep -q '^@test' "$1"; then
        env -i PATH="${PATH//"$BATS_LIBEXEC:"/}" LD_LIBRARY_PATH="${LD_LIBRARY_PATH-}" "${BATS:-bats}" "$1"
    else
        # One that reads from a coprocess has its result in a variable.
        bash -euo pipefail <(cat "$1" && echo 'printf %s "${answer-}"')
    fi
}

# Each must succeed, and print something or write a file that is not empty.
run_examples() {
    local example
    for example in "$PWD"/examples/*; do
        (enter_inputs && run_example "$example" >printed &&
            [[ -n $(find . -type f -size +0 -newermt @1) ]]) ||
            fail "${example##*/} failed, or made nothing:" "$(<"$example")" || return
    done
}

# flags_in_page PAGE [PATTERN]: the flags that are marked up on its lines, or on those that match.
flags_in_page() {
    grep -E "${2:-^\.}" "$GK_ROOT/man/$1" | grep -oE '\bFl [A-Za-z0-9-]+( , -[a-z0-9-]+)*' |
        sed 's/^Fl /-/; s/ , /\n-/g' | grep -vx -- --
}

@test "the examples in every man page run" {
    for page in "$GK_ROOT"/man/*.[1-9]; do
        extract_from_page "${page##*/}"
        compgen -G "examples/${page##*/}.*" >/dev/null || fail "$page has no examples"
    done
    run_examples
}

@test "the examples in every tool's help run" {
    mkdir examples
    for tool in $(tools); do
        "$tool" --help | sed '1,/^Examples:/d' | split -l 1 - "examples/$tool."
    done
    # In the man pages, files of these names hold churn and not species.
    sed -i '/species/s/\b\(train\|test\|holdout\)\.csv/iris.csv/g' examples/*
    run_examples
}

@test "the README's examples run" {
    extract_from_readme sh
    run_examples
}

@test "the README's sessions print what it shows" {
    extract_from_readme console
    for session in "$PWD"/examples/*; do
        enter_inputs
        succeeds bash -ec "$(sed -n 's/^\$ //p' "$session")"
        assert_equal "$output" "$(grep -v '^\$ ' "$session")"
    done
}

@test "every flag in the source is in the help" {
    in_source=$(grep -rhoE --include='*.c' "\{('.'|(GK_)?KEY_[A-Z0-9_]+), \"[a-z0-9-]+\", (\"|NULL)" \
        "$GK_ROOT/src/cmd" | cut -d'"' -f2 | sed 's/^/--/' | LC_ALL=C sort -u)
    in_help=$(for tool in $(tools); do flags_in_help "$tool"; done | grep '^--' | LC_ALL=C sort -u)
    assert_equal "$in_help" "$in_source"
}

@test "every flag in the help has an entry in the tool's page or in gk(7)" {
    for tool in $(tools); do
        entries=$(flags_in_page "$tool.1" '^\.It ' && flags_in_page gk.7 '^\.It ')
        flags=$(flags_in_help "$tool")
        assert_equal "$tool lacks: $(grep -vxF -- "$entries" <<<"$flags")" "$tool lacks: "
    done
}

@test "every flag in the manual exists" {
    flags=$(for tool in $(tools); do flags_in_help "$tool"; done)
    for page in "$GK_ROOT"/man/*.[1-9]; do
        described=$(flags_in_page "${page##*/}")
        assert_equal "$page invents: $(grep -vxF -- "$flags" <<<"$described")" "$page invents: "
    done
}
