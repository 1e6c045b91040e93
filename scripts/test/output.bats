#!/usr/bin/env bats
# How every tool writes files, shown with gk-kmeans.

load common

setup() {
    common_setup
    rows x/0/2/10/12 >in.csv
    expected=$(rows x,cluster,distance/0,0,1/2,0,1/10,1,1/12,1,1)
}

# assert_files NAME...: the directory holds these and nothing else, hidden or not.
assert_files() {
    assert_equal "$(LC_ALL=C ls -A)" "$(printf '%s\n' "$@")"
}

# More output than a pipe holds.
many_rows() {
    seq 100000 >in.csv
}

@test "a full device is exit 4, whichever output meets it" {
    fails_with 4 "standard output: cannot write: No space" bash -c 'gk-kmeans -k 2 in.csv >/dev/full'
    for flag in --output --save --centroids --report; do
        fails_with 4 "/dev/full: cannot write" gk-kmeans -k 2 "$flag" /dev/full in.csv
    done
    fails_with 4 "cannot write" bash -c 'gk-kmeans --help >/dev/full'
    fails_with 4 "cannot write" bash -c 'gk-kmeans --version >/dev/full'
    fails_with 4 "cannot write" bash -c 'gk-kmeans -k 2 in.csv | gk-eval -l x >/dev/full'
}

@test "closed standard streams" {
    fails_with 4 "standard output" bash -c 'gk-kmeans -k 2 --save model.gk in.csv >&-'
    succeeds bash -c 'gk-kmeans -k 2 -v -o out.csv in.csv <&- >&- 2>&-'
    assert_equal "$(<out.csv)" "$expected"
}

@test "a write that fails midway leaves the old file" {
    many_rows
    echo old >out.csv
    fails_with 4 "out.csv: cannot write: File too large" \
        bash -c 'ulimit -f 64; gk-kmeans -k 2 -o out.csv in.csv'
    assert_equal "$(<out.csv)" old
    assert_files in.csv out.csv
}

@test "bad data leaves the old file, and makes no new one" {
    echo old >out.csv
    echo oops >>in.csv
    fails_with 3 oops gk-kmeans -k 2 -o out.csv --save model.gk --report report.json in.csv
    assert_equal "$(<out.csv)" old
    assert_files in.csv out.csv
}

@test "a path that cannot be written fails before the input is read" {
    mkdir folder
    ln -s loop loop
    for flag in --output --save --centroids --report; do
        for path in absent/out folder in.csv/out loop; do
            fails_with 4 "$path: cannot write" gk-kmeans -k 2 "$flag" "$path" <<<"not a table"
        done
    done
}

@test "a read-only file is not replaced" {
    ((EUID != 0)) || skip "root may write anything"
    echo old >out.csv
    chmod a-w out.csv
    fails_with 4 "Permission denied" gk-kmeans -k 2 -o out.csv in.csv
}

@test "two flags may not name one file" {
    ln -s out link
    fails_with 2 "name the same file" gk-kmeans -k 2 -o out --save ./out in.csv
    fails_with 2 "name the same file" gk-kmeans -k 2 --report out --centroids link in.csv
    succeeds gk-kmeans -k 2 -o /dev/null --save /dev/null in.csv
    [[ -c /dev/null ]]
}

@test "the output may be the input, if the rows are written back" {
    gk-kmeans -k 2 --save model.gk in.csv >/dev/null
    succeeds gk-kmeans -k 2 -o in.csv in.csv
    assert_equal "$(<in.csv)" "$expected"
    rows x/0/2/10/12 >in.csv
    succeeds gk-predict -m model.gk -o in.csv in.csv
    assert_equal "$(<in.csv)" "$expected"
    rows x/0/1/10 >in.csv
    succeeds gk-knn --self --radius 1 --groups -o in.csv in.csv
    assert_equal "$(<in.csv)" "$(rows x,group/0,0/1,0/10,2)"
    assert_files in.csv model.gk
}

@test "if they are not, it may not" {
    rows "0 1:0/1 1:2" >sparse
    gk-kmeans -k 2 --save model.gk sparse >/dev/null
    for job in "gk-kmeans -k 2" "gk-predict -m model.gk" "gk-knn --self --radius 1 --groups"; do
        read -r -a words <<<"$job"
        fails_with 2 "--output would replace the input" "${words[@]}" -b -o in.csv in.csv
        fails_with 2 "--output would replace the input" "${words[@]}" -o sparse sparse
    done
    assert_equal "$(cat in.csv sparse)" "$(rows "x/0/2/10/12/0 1:0/1 1:2")"
}

@test "a descriptor or a FIFO may not be an input or another output either" {
    for command in 'gk-kmeans -k 2 <in.csv >>in.csv' 'gk-kmeans -k 2 -o /dev/fd/5 in.csv 5>>in.csv' \
        'gk-kmeans -k 2 in.csv >in.csv'; do
        fails_with 2 "would write into the input" bash -c "$command"
    done
    fails_with 2 "name the same file" bash -c 'gk-kmeans -k 2 -o /dev/fd/5 --save out in.csv 5>out'
    mkfifo fifo
    fails_with 2 "name the same file" timeout 60 gk-kmeans -k 2 -o fifo --save fifo in.csv
    fails_with 2 "would write into the input" timeout 60 gk-kmeans -k 2 -o fifo fifo
}

# shellcheck disable=SC2094 # that is the mistake being tested
@test "no other file may replace an input or the results" {
    cp in.csv before.csv
    ln -s in.csv link
    for flag in --save --centroids --report; do
        fails_with 2 "would replace the input" gk-kmeans -k 2 "$flag" link in.csv
    done
    fails_with 2 "would replace the input" gk-kmeans -k 2 --save in.csv <in.csv
    fails_with 2 "would replace the input" gk-kmeans -k 2 --save link --labels in.csv before.csv
    fails_with 2 "would replace the input of --ref" gk-knn --ref in.csv --report link before.csv
    fails_with 2 "would replace the input of --ref" gk-knn --ref in.csv -o in.csv before.csv
    cmp in.csv before.csv
    fails_with 2 "standard output" bash -c 'gk-kmeans -k 2 --save out in.csv >out'
    gk-kmeans -k 2 --save model.gk in.csv >out
    succeeds gk-kmeans --init model.gk --save model.gk in.csv
}

@test "a replaced file keeps its mode, and a new one follows the umask" {
    touch old.csv
    chmod 604 old.csv
    umask 027
    succeeds gk-kmeans -k 2 -o old.csv --save new.gk in.csv
    assert_equal "$(stat -c %a old.csv) $(stat -c %a new.gk)" "604 640"
}

@test "symbolic links are followed, even to a file that is not there yet" {
    mkdir links store
    ln -s ../store/out.csv links/inner
    ln -s links/inner outer
    for _ in new existing; do
        succeeds gk-kmeans -k 2 -o outer in.csv
        [[ -L outer && -L links/inner ]]
        assert_equal "$(<store/out.csv)" "$expected"
    done
}

@test "a name of the greatest length works" {
    printf -v name '%0255d' 0
    succeeds gk-kmeans -k 2 -o "$name" in.csv
    assert_equal "$(<"$name")" "$expected"
}

@test "a FIFO is written directly" {
    mkfifo fifo
    exec 8<>fifo # so that neither end waits for the other to open it
    gk-kmeans -k 2 -o fifo in.csv
    exec 9<fifo 8>&-
    assert_equal "$(cat <&9)" "$expected"
    [[ -p fifo ]]
}

@test "/dev/stdout appends where the shell does" {
    echo first >log
    gk-kmeans -k 2 -o /dev/stdout in.csv >>log
    assert_equal "$(<log)" "first"$'\n'"$expected"
}

@test "a closed pipe ends the tool quietly, with its files safe" {
    many_rows
    # shellcheck disable=SC2016 # for the inner shell
    local pipeline='gk-kmeans -k 2 --save model.gk --centroids centroids.csv --report report.json \
        in.csv | head -n 1; echo "${PIPESTATUS[0]}"'
    gk-kmeans -k 2 --save "$BATS_TEST_TMPDIR/whole.gk" in.csv >/dev/null
    for prelude in '' 'trap "" PIPE;'; do
        succeeds bash -c "$prelude $pipeline"
        assert_equal "$output" "$(rows c1,cluster,distance/141)"
        assert_files centroids.csv in.csv model.gk report.json
        cmp model.gk "$BATS_TEST_TMPDIR/whole.gk"
        assert_equal "$(tail -n 1 report.json)" "}"
        rm centroids.csv model.gk report.json
    done
}
