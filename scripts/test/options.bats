#!/usr/bin/env bats
# The command line that every tool shares.

# shellcheck disable=SC2154 # `run` sets stderr

load common

setup() {
    common_setup
    rows x/0/2/10/12 >in.csv
}

tools() {
    basename -s .c -a "$GK_ROOT"/src/cmd/gk-*.c
}

@test "help fits about a screen and ends in examples" {
    for tool in $(tools); do
        succeeds "$tool" --help
        assert_contains "${lines[0]}" "Usage: $tool "
        assert_contains "$output" $'\nExamples:\n'
        ((${#lines[@]} <= 45))
        assert_equal "$(awk 'length > 80' <<<"$output")" ""
        assert_equal "$("$tool" -h)" "$output"
    done
}

@test "every flag in the help is in the manual" {
    for tool in $(tools); do
        manual=$(sed 's/Fl -/--/g; s/ , -/ --/g; s/\\-/-/g' "$GK_ROOT/man/$tool.1" "$GK_ROOT/man/gk.7")
        flags=$("$tool" --help | grep -oE -- '--[a-z][a-z-]*')
        for flag in $flags; do
            grep -qE -- "$flag([^a-z-]|\$)" <<<"$manual" || fail "$tool $flag is not documented"
        done
    done
}

@test "the version line lists the back ends" {
    for tool in $(tools); do
        succeeds "$tool" --version
        [[ $output =~ ^$tool\ [0-9]+\.[0-9]+\.[0-9]+\ \(back\ ends:\ ref\ cpu(\ cuda)?(\ mpi)?\)$ ]]
    done
}

@test "misspelt flags are exit 2, in one line" {
    fails_with 2 "" gk-kmeans --colour=red
    assert_equal "$stderr" 'gk-kmeans: unknown option "--colour" (see gk-kmeans --help)'
    assert_equal "$output" ""
    fails_with 2 'unknown option "-Z"' gk-kmeans -qZ
    fails_with 2 'ambiguous option "--ver"' gk-kmeans --ver
    fails_with 2 "--output needs a value" gk-kmeans -k 2 -o
    fails_with 2 "--seed needs a value" gk-kmeans -k 2 --seed
    fails_with 2 "--brief takes no value" gk-kmeans -k 2 --brief=yes
}

@test "a flag that means nothing to a tool is not offered" {
    for flag in --weight=w --brief --strict; do
        fails_with 2 "unknown option" gk-eval "$flag" in.csv
    done
    for flag in --scale=standard --categorical=x --weight=w --strict; do
        fails_with 2 "unknown option" gk-predict "$flag" in.csv
    done
}

@test "numbers are read strictly" {
    for value in "" " 1" "1 " 1x 1.5 1e3 0x10 -1 +1 18446744073709551616; do
        fails_with 2 "--seed: \"$value\" is not a whole number" gk-kmeans -k 2 --seed "$value" in.csv
    done
    succeeds gk-kmeans -k 2 --seed 18446744073709551615 in.csv
    fails_with 2 "of 1 or more" gk-kmeans -k 2 -j 0 in.csv
    fails_with 2 "from 1 to 1024" gk-kmeans -k 2 -j 1025 in.csv
    for value in nan inf 1e999 0,1 -1; do
        fails_with 2 "--tol: \"$value\" is not" gk-kmeans -k 2 --tol "$value" in.csv
    done
}

@test "other bad values name the flag" {
    for flag in --scale=std --missing=drop --format=xlsx --precision=16 --decimal=x --delimiter=ab \
        --delimiter=1 '--delimiter="' --device=tpu --device=gpu: --device=gpu:N --output= --columns=; do
        fails_with 2 "${flag%%=*}: " gk-kmeans -k 2 "$flag" in.csv
    done
    fails_with 2 "not both" gk-kmeans -k 2 --label x --labels in.csv in.csv
}

@test "flags may follow files, and -- ends them" {
    cp -- in.csv -b
    succeeds gk-kmeans in.csv -k2 --brief
    assert_equal "${lines[0]}" row,cluster,distance
    succeeds gk-kmeans -k2 -- -b
    assert_equal "${lines[0]}" x,cluster,distance
}

@test "a repeated list of columns adds up" {
    succeeds gk-kmeans -k 1 -b -x a -x b <(rows a,b,c/1,50,7/9,90,7)
    assert_equal "$output" "$(rows row,cluster,distance/0,0,0/1,0,0)"
}

@test "a tab can be spelt three ways" {
    for delimiter in $'\t' '\t' tab; do
        succeeds gk-kmeans -k 1 -d "$delimiter" <(rows $'x\ty/1\t2')
        assert_equal "${lines[1]}" $'1\t2\t0\t0'
    done
}

@test "GK_DEVICE is the default for --device" {
    export CUDA_VISIBLE_DEVICES=
    GK_DEVICE=gpu fails_with 5 "" gk-kmeans -k 2 in.csv
    GK_DEVICE=fast fails_with 2 'GK_DEVICE: "fast"' gk-kmeans -k 2 in.csv
    GK_DEVICE=fast succeeds gk-kmeans -k 2 --device cpu in.csv
    GK_DEVICE='' succeeds gk-kmeans -k 2 in.csv
}

@test "--threads reaches the report" {
    succeeds gk-kmeans -k 2 -j 7 --report - -o /dev/null in.csv
    assert_contains "$output" '"threads": 7,'
}

@test "--quiet silences warnings but not errors" {
    warns "gk-kmeans: warning: " gk-kmeans -k 3 <(rows 1/1/1/5/5)
    succeeds gk-kmeans -q -k 3 <(rows 1/1/1/5/5)
    fails_with 4 absent.csv gk-kmeans -q -k 3 absent.csv
}

@test "a file's name cannot command the terminal" {
    fails_with 4 'a\x1b[2J\nb' gk-kmeans -k 1 $'a\e[2J\nb'
}
