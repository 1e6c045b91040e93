#!/usr/bin/env bats
# gk-predict on rows that arrive bit by bit, in bulk, or without end.

load common
load coprocess
load models

setup() {
    common_setup
    classifier 'no yes' '1 -100000' >two.gk
}

# peak_kilobytes COMMAND...: on the endless standard input, once it has written 60 MB.
peak_kilobytes() {
    mkfifo answers
    "$@" <&0 >answers 3>&- &
    {
        head -c 60000000 >/dev/null
        awk '$1 == "VmHWM:" { print $2 }' "/proc/$!/status"
    } <answers
    rm answers
}

@test "a coprocess gets each row's answer before it sends the next" {
    converse gk-predict -m two.gk --missing skip
    exchange x/100000 x,prediction,confidence/100000,no,0.5
    exchange NA NA,,
    exchange 1e9/-1e9 1e9,yes,1/-1e9,no,1
    hang_up 0

    gk-kmeans -k 2 --save k.gk -o /dev/null <(rows 0/10)
    converse gk-predict -m k.gk
    exchange 7 c1,cluster,distance/7,1,3
    exchange oops ""
    hang_up 3
}

@test "many batches give the same from a file, a pipe and gzip, at any thread count" {
    seq 0 199999 >in.csv
    awk 'NR == 1 { print "row,prediction" } { print $1 "," ($1 > 100000 ? "yes" : "no") }' \
        in.csv >expected.csv
    gk-predict -m two.gk -j 1 --proba in.csv >first.csv
    gk-predict -m two.gk -b --verify 50 in.csv | cut -d, -f1,2 | cmp - expected.csv
    awk '{ print; if (NR % 997 == 0) fflush() }' in.csv | gk-predict -m two.gk -j 7 --proba |
        cmp - first.csv
    gzip <in.csv | gk-predict -m two.gk -j 2 --proba | cmp - first.csv
}

@test "a fault in a late row is exit 3, and leaves the output file as it was" {
    { seq 150000 && echo inf; } >in.csv
    echo old >out.csv
    fails_with 3 "in.csv:150001" gk-predict -m two.gk -o out.csv in.csv
    assert_equal "$(cat out.csv) $(find . -type f | sort | xargs)" "old ./in.csv ./out.csv ./two.gk"
}

@test "a closed pipe ends an endless stream quietly, with the report written" {
    yes 1 | {
        gk-predict --report report.json -m two.gk 2>errors || echo $? >status
    } | head -n 1 >/dev/null
    assert_equal "$(cat status errors)" 141
    assert_contains "$(cat report.json)" '"classes": 2'
}

@test "an endless stream takes under 200 MB, with long rows or many classes" {
    ! grep -q __asan_init "$GK_BIN/gk-predict" || skip "AddressSanitizer holds on to freed memory"
    mapfile -t weights < <(seq -f '%g 0' 2000)
    classifier "$(seq -s ' ' 2000)" "${weights[@]}" >many.gk
    assert_near "$(yes 0 | peak_kilobytes gk-predict -j 16 -m many.gk --proba)" 0 200000
    assert_near "$({ echo x,note && yes "1,$(printf %09999d 0)"; } |
        peak_kilobytes gk-predict -j 16 -m two.gk)" 0 200000
}
