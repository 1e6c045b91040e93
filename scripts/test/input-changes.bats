#!/usr/bin/env bats
# An input that another program writes to is exit 4, and nothing of it is lost.

# failures.bash sets faults and reads commands, and no test reads what another set.
# shellcheck disable=SC2154,SC2034,SC2030,SC2031

load common
load lrtrain
load failures

setup() {
    common_setup
    export GK_DEVICE=cpu
    make_inputs
}

# meddling READ SHELL_COMMAND COMMAND...: the first is run just before that read of a file.
meddling() {
    env "LD_PRELOAD=$faults" FAULT=meddle "FAULT_AT=$1" "FAULT_COMMAND=$2" "${@:3}"
}

make_long_file() {
    yes "$(<in/rows.csv)" | head -n 100000 >long.csv
}

@test "a change before any read of any input is exit 4" {
    build_faults
    for_each_command sweep meddle 4 "changed while it was being read"
}

# sweep_over PLUGIN FILE FLAG...: the file is in testdata.
sweep_over() {
    need_plugin "$1"
    cp "$GK_TESTDATA/$2" in
    commands=("gk-kmeans -q -k 2 -b -o out/rows ${*:3} in/${2#*/}")
    for_each_command sweep meddle 4 "changed while it was being read"
}

@test "so it is in the formats that libraries read" {
    build_faults
    sweep_over arrow tables/lists-pyarrow.parquet --missing skip
    sweep_over arrow tables/lists-pyarrow.feather --missing skip
    sweep_over zip arrays/one-deflated.npz
    sweep_over hdf5 arrays/one.h5
    sweep_over simdjson arrays/one.safetensors
}

@test "so is a long file that is emptied, cut between rows, overwritten or added to, in every tool" {
    build_faults
    make_long_file
    for change in ': >in.csv' 'head -n 90000 long.csv >in.csv' 'sort -r long.csv 1<>in.csv' \
        'cat in/rows.csv >>in.csv'; do
        for job in "gk-predict -m in/logistic.gk" "gk-eval -m in/logistic.gk" \
            "gk-knn -k 1 -l 1 --ref in/rows.csv" "gk-kmeans -k 1" "gk-lrtrain -l 1"; do
            cp -p long.csv in.csv
            echo old >out
            # shellcheck disable=SC2086 # the job's words
            fails_with 4 "in.csv changed while it was being read" meddling 5 "$change" $job -o out in.csv
            assert_equal "$(<out)" old
        done
    done
}

@test "rows that went to a pipe before the change are the old file's, and the status tells" {
    make_long_file
    cat long.csv long.csv long.csv long.csv >in.csv
    gk-predict -m in/logistic.gk -j 1 in.csv >whole
    mkfifo pipe
    gk-predict -m in/logistic.gk -j 1 in.csv >pipe 2>messages 3>&- &
    {
        dd bs=1 count=1 status=none
        tr 1 2 <long.csv | tee in.csv >/dev/null
        cat
    } <pipe >part
    status=0
    wait $! || status=$?
    assert_equal "$status $(<messages)" "4 gk-predict: in.csv changed while it was being read"
    assert_same part <(head -c "$(wc -c <part)" whole)
}

@test "a file that is renamed, removed or replaced by another is read to its end" {
    build_faults
    make_long_file
    gk-predict -m in/logistic.gk long.csv >expected
    for change in 'mv in.csv elsewhere' 'rm in.csv' 'cp in/rows.csv new && mv new in.csv'; do
        cp long.csv in.csv
        meddling 5 "$change" gk-predict -m in/logistic.gk in.csv | assert_same - expected
    done
}

# after_reading SHELL_COMMAND COMMAND...: the second must read the FIFO later.csv last of all.
after_reading() {
    rm -f later.csv
    mkfifo later.csv
    # The open returns only when the tool has come to that file.
    timeout 60 sh -c "exec >later.csv; $1; cat in/rows.csv" &>/dev/null 3>&- &
    local ended=0
    "${@:2}" || ended=$?
    kill $! 2>/dev/null || true # unless it has finished
    return "$ended"
}

@test "an input that changed after it was read is not replaced" {
    for change in 'echo 0,1,2,3 >>in.csv' 'echo 0,1,2,3 >new && mv new in.csv'; do
        for job in "gk-kmeans -k 2" "gk-predict -m in/logistic.gk" "gk-knn --self --vote -l 1" \
            "gk-knn --ref in/rows.csv --vote -l 1"; do
            cp in/rows.csv in.csv
            # shellcheck disable=SC2086 # the job's words
            fails_with 4 "in.csv changed after it was read, so it is not replaced" \
                after_reading "$change" $job --report report.json -o in.csv in.csv later.csv
            assert_equal "$(tail -n 1 in.csv)" 0,1,2,3
            [[ ! -e report.json ]]
        done
    done
}

@test "nor is a starting point" {
    gk-kmeans -k 2 --save start.gk -o /dev/null in/rows.csv
    fails_with 4 "start.gk changed after it was read" after_reading 'echo newer >start.gk' \
        gk-kmeans --init start.gk --save start.gk -o out later.csv
    assert_equal "$(<start.gk)" newer
}

@test "an input that is not replaced may change once it has been read" {
    cp in/rows.csv in.csv
    succeeds after_reading ': >in.csv' gk-kmeans -k 2 -o out in.csv later.csv
    assert_equal "$(wc -l <out)" 241
}

@test "the lines that --skip counts stay in a file that is replaced, and only there" {
    preamble='\xef\xbb\xbfSales, "May\r\n\r\nin euros\r\nsep=;\r\n'
    printf '%bx;kind\r\n1;a\r\n3;b\r\n' "$preamble" >original.csv
    gk-kmeans -k 1 -l kind --skip 3 --save model.gk original.csv -o /dev/null
    for job in "gk-kmeans -k 1" "gk-predict -m model.gk" "gk-knn --self --vote -k 1"; do
        read -r -a words <<<"$job -l kind --skip 3"
        "${words[@]}" -o other.csv original.csv
        [[ $(<other.csv) == $'\xef\xbb\xbfx;kind;'* ]]
        cp original.csv in.csv
        "${words[@]}" -o ./in.csv in.csv
        assert_same in.csv <(printf '%b' "$preamble" && tail -c +4 other.csv)
    done
}

@test "only the first file may be replaced, since the titles of the others are not written back" {
    rows x/1 >a.csv
    rows '# note/x/3' >b.csv
    fails_with 2 "--output would replace the input, b.csv" gk-kmeans -k 1 -o b.csv a.csv b.csv
    succeeds gk-kmeans -q -k 1 -o b.csv b.csv a.csv
    assert_equal "$(<b.csv)" "$(rows '# note/x,cluster,distance/3,0,1/1,0,1')"
}
