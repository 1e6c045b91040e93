# gk-knn on queries that arrive bit by bit, in bulk, or with a fault late among them.

load common
load coprocess
load knn

ask_for_lists() {
    converse gk-knn -k 2 -l kind --ref ref.csv
    exchange 0,0 query,rank,neighbor,distance/0,1,0,0/0,2,1,5
    exchange 6,8 1,1,2,0/1,2,1,5
    exchange 3,4/0,0 2,1,1,0/2,2,0,5/3,1,0,0/3,2,1,5
    hang_up 0
}

@test "a coprocess gets each query's neighbours before it sends the next" {
    rows x,y,kind/0,0,a/3,4,b/6,8,b >ref.csv
    for_each_search_kernel ask_for_lists
}

@test "a coprocess may send a header, and ask for votes" {
    rows x,y,kind/0,0,a/3,4,b/6,8,b >ref.csv
    converse gk-knn -k 1 --vote -l kind --missing skip --ref ref.csv
    exchange y,x/8,6 y,x,prediction,confidence/8,6,b,1
    exchange NA,1 NA,1,,
    exchange 1,0 1,0,a,1
    hang_up 0
}

@test "a bad query ends a coprocess after the answers before it" {
    rows 0/3 >ref.csv
    converse gk-knn --radius 1 --ref ref.csv
    exchange 1 query,rank,neighbor,distance/0,1,0,1
    exchange oops ""
    hang_up 3
}

@test "many batches give the same from a file, a pipe and gzip" {
    seq 0 10 990 >ref.csv
    points 1 70000 1 995 >in.csv
    awk 'NR == 1 { print "query,rank,neighbor,distance" }
        { row = int(($1 + 4) / 10); gap = $1 - 10 * row; print NR - 1 ",1," row "," (gap < 0 ? -gap : gap) }' \
        in.csv >expected.csv
    for_each_search_kernel from_file
    awk '{ print; if (NR % 97 == 0) fflush() }' in.csv | gk-knn -k 1 --verify 50 --ref ref.csv |
        cmp - expected.csv
    gzip <in.csv | gk-knn -k 1 --ref ref.csv | cmp - expected.csv
    gk-knn -k 1 --ref ref.csv -o out.npy in.csv
    gk-eval --truth out.npy --min recall=1 expected.csv >/dev/null

    seq 0 99 >ref.labels
    gk-knn -k 1 --vote -b --ref ref.csv --ref-labels ref.labels in.csv | tail -n +2 | cut -d, -f1,2 |
        cmp - <(tail -n +2 expected.csv | cut -d, -f1,3)
}

from_file() {
    gk-knn -k 1 --ref ref.csv in.csv | cmp - expected.csv
}

@test "a fault in a late query is exit 3, and leaves the output file as it was" {
    seq 5 >ref.csv
    { seq 50000 && echo inf; } >in.csv
    for out in out.csv out.npy; do
        echo old >"$out"
        fails_with 3 "in.csv:50001" gk-knn --ref ref.csv -o "$out" in.csv
        assert_equal "$(cat "$out")" old
    done
    assert_equal "$(find . -type f | sort | xargs)" "./in.csv ./out.csv ./out.npy ./ref.csv"
}

@test "a closed pipe ends an endless stream quietly, with the report written" {
    seq 5 >ref.csv
    yes 1 | {
        gk-knn --report report.json --ref ref.csv 2>errors || echo $? >status
    } | head -n 1 >/dev/null
    assert_equal "$(cat status errors) $(reported rows)" "141 5"
}
