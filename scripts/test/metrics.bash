# What the tests of gk-eval share. Load it after common.

# metric NAME: its value in $output.
metric() {
    # shellcheck disable=SC2154 # set by bats' run
    sed -n "s/^$1,//p" <<<"$output"
}
