#!/usr/bin/env bats
# gk-eval --truth.

load common

# int32s N...: little-endian.
int32s() {
    local n escapes
    for n in "$@"; do
        printf -v escapes '\\x%02x' $((n & 255)) $((n >> 8 & 255)) $((n >> 16 & 255)) $((n >> 24 & 255))
        printf '%b' "$escapes"
    done
}

# int32_npy ROWS WIDTH N...
int32_npy() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' \
        "{'descr': '<i4', 'fortran_order': False, 'shape': ($1, $2), }"
    int32s "${@:3}"
}

# list ROW/ROW/...
list() {
    rows "query,rank,neighbor,distance/$1"
}

# assert_scores ROWS SKIPPED RECALL
assert_scores() {
    assert_equal "$output" "$(rows "metric,value/rows,$1/skipped,$2/recall,$3")"
}

@test "every form of input against every form of truth" {
    # Query 0 finds its first two in the other order; query 1 finds its first and its third.
    list 0,1,7,0.1/0,2,5,0.2/1,1,2,0.1/1,2,4,0.3 >found.csv
    int32s 2 7 5 2 2 4 >found.ivecs
    int32_npy 2 2 7 5 2 4 >found.npy
    list 1,3,4,3/0,1,5,1/0,2,7,2/0,3,9,3/1,1,2,1/1,2,3,2 >truth.csv
    int32s 3 5 7 9 3 2 3 4 >truth.ivecs
    int32_npy 2 3 5 7 9 2 3 4 | gzip >truth.npy.gz
    for found in found.*; do
        for truth in truth.*; do
            succeeds gk-eval --truth "$truth" "$found"
            assert_scores 2 0 0.75
        done
    done
    succeeds gk-eval --truth truth.csv -f ivecs < <(cat found.ivecs)
    assert_scores 2 0 0.75
    succeeds gk-eval --truth - found.npy <truth.csv
    assert_scores 2 0 0.75
    fails_with 1 "recall is 0.75" gk-eval --truth truth.csv --min recall=0.9 found.csv
}

@test "a .npy matrix is known by its first bytes, from a pipe too" {
    int32_npy 1 2 7 5 >found
    succeeds gk-eval --truth <(int32_npy 1 2 5 9 | gzip) <found
    assert_scores 1 0 0.5
}

@test "the column may be spelled neighbour" {
    succeeds gk-eval --truth <(list 0,1,5,0) <(rows query,rank,neighbour/0,1,5)
    assert_scores 1 0 1
}

@test "neighbours that never match are warned of" {
    warns 'such as "5.0"' gk-eval --truth <(list 0,1,5,0/0,2,6,0) <(list 0,1,5.0,1/0,2,6.0,2)
    assert_scores 1 0 0
}

@test "row numbers beyond float32 stay distinct" {
    int32s 2 16777216 2147483647 >truth.ivecs
    int32_npy 1 2 16777217 2147483647 >found.npy
    succeeds gk-eval --truth truth.ivecs found.npy
    assert_scores 1 0 0.5
}

@test "padding is a miss in the input, and is not expected in the truth" {
    int32s 2 1 2 2 3 -1 2 -1 -1 2 8 9 >truth.ivecs
    int32s 2 1 -1 2 3 -1 2 -1 -1 2 -1 -1 >found.ivecs
    warns "skipped 1 of 4 queries" gk-eval --truth truth.ivecs found.ivecs
    assert_scores 3 1 0.4
}

@test "ids are text, and a repeated neighbour counts once" {
    succeeds gk-eval --truth <(list a,1,007,0/a,2,x,1/a,3,y,1) <(list a,1,7,0/a,2,x,1/a,3,x,1)
    assert_scores 1 0 0.333333333
    # 2^64 + 1 is not 1, and 00 is not 0.
    succeeds gk-eval --truth <(list a,1,18446744073709551617,0/a,2,00,1/a,3,18446744073709551618,2) \
        <(list a,1,1,5/a,2,0,5/a,3,18446744073709551618,2)
    assert_scores 1 0 0.333333333
}

@test "a query left out of the search is skipped, but one that is absent is missed" {
    list 0,1,5,0/1,1,6,0 >truth.csv
    warns "skipped 1 of 2 queries" gk-eval --truth truth.csv <(list 0,1,5,0/1,,,)
    assert_scores 1 1 1
    warns "count as missed" gk-eval --truth truth.csv <(list 0,1,5,0)
    assert_scores 2 0 0.5
}

@test "bad neighbours" {
    list 0,1,5,0 >truth.csv
    fails_with 3 'no query "sku-1"' gk-eval --truth truth.csv <(list sku-1,1,5,0)
    list 0,1,5,0/0,0,6,0 >found.csv
    fails_with 3 'found.csv:3: column "rank"' gk-eval --truth truth.csv found.csv
    int32s 1 -2 >found.ivecs
    fails_with 3 "not a row number" gk-eval --truth truth.csv found.ivecs
    fails_with 2 query gk-eval --truth truth.csv <(rows label,cluster/a,0)
    fails_with 4 absent.ivecs gk-eval --truth absent.ivecs truth.csv
    fails_with 2 "standard input" gk-eval --truth -
    fails_with 2 "does not apply" gk-eval --truth truth.csv --confusion truth.csv
}
