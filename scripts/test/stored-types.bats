#!/usr/bin/env bats
# Rows that stay in float16, int8 or uint8 give what the same numbers give from text.

load common
load scale
load tables

# make_rows NAME TYPE ROWS SEED: NAME.npy, and NAME.csv with the same 7 columns worked out here.
make_rows() {
    local bytes
    bytes=$(awk -v csv="$1.csv" -v type="$2" -v rows="$3" -v seed="$4" 'BEGIN {
        srand(seed)
        for (at = 1; at <= 7 * rows; at++) {
            low = int(256 * rand())
            printf "\\x%02x", low
            value = type == "|i1" && low > 127 ? low - 256 : low
            if (type == "<f2") {
                negative = rand() < 0.5; exponent = 13 + int(4 * rand()); high = int(4 * rand())
                printf "\\x%02x", 128 * negative + 4 * exponent + high
                value = (negative ? -1 : 1) * (1024 + 256 * high + low) * 2 ^ (exponent - 25)
            }
            printf "%.17g%s", value, at % 7 ? "," : "\n" >csv
        }
    }')
    npy "$2" "($3, 7)" "$bytes" >"$1.npy"
}

devices() {
    echo cpu
    ! have_gpu || echo gpu
}

# agrees_with_text 'NAME...' COMMAND...: on each device, with those files as operands.
agrees_with_text() {
    local device names
    read -r -a names <<<"$1"
    for device in $(devices); do
        "${@:2}" -q --device "$device" "${names[@]/%/.npy}" >from-array
        "${@:2}" -q --device "$device" --precision 32 --no-header "${names[@]/%/.csv}" >from-text
        assert_same <(grep -E "$RESULTS" from-array) <(grep -E "$RESULTS" from-text)
    done
}

# Rows of results, and a model's weights.
RESULTS='^([0-9]|weights)'

@test "every tool gives the results of the widened values" {
    seq 300 | awk '{ print $1 % 3 }' >labels.txt
    for type in '<f2' '|i1' '|u1'; do
        make_rows a "$type" 300 1
        agrees_with_text a gk-kmeans -k 5 --brief --metric cosine
        agrees_with_text a gk-knn -k 3 --self --scale standard
        agrees_with_text a gk-knn --self --radius 0.02 --metric cosine --groups --brief
        agrees_with_text a gk-lrtrain --labels labels.txt
        gk-lrtrain -q --labels labels.txt -o model.gk a.npy
        agrees_with_text a gk-predict -m model.gk --brief --proba
    done
}

@test "shards of one type or of several make one table" {
    make_rows a '<f2' 9000 1
    make_rows b '<f2' 3 2
    make_rows c '|i1' 100 3
    make_rows d '|u1' 100 4
    for names in 'a b a' 'a c' 'c d'; do
        agrees_with_text "$names" gk-kmeans -k 4 --init first --brief
    done
}

@test "ranks whose files differ in type agree on one" {
    need_mpi
    make_rows a '|i1' 100 1
    make_rows b '|u1' 100 2
    on_ranks 2 gk-kmeans -q -k 4 --brief -o ranks.csv a.npy b.npy
    assert_same ranks.csv <(gk-kmeans -q -k 4 --brief a.npy b.npy)
}

@test "a value that is not finite is named on every device, or replaced at full precision" {
    make_rows a '<f2' 9000 1
    npy '<f2' '(2, 7)' "$(printf '\\0\\x3c%.0s' {1..9})\\0\\x7e$(printf '\\0\\x3c%.0s' {1..4})" >b.npy
    rows 1,1,1,1,1,1,1/1,1,nan,1,1,1,1 >b.csv
    for device in $(devices); do
        fails_with 3 'b.npy: row 1: column "c3"' gk-kmeans -k 2 --device "$device" a.npy b.npy
    done
    agrees_with_text 'a b' gk-kmeans -k 4 --init first --brief --missing mean
    agrees_with_text 'a b' gk-kmeans -k 4 --init first --brief --missing skip
}
