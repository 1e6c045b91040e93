#!/usr/bin/env bats
# Text that is above a limit is refused at once, and in little memory.

load common
load tables

# bounded COMMAND...
bounded() (
    ulimit -v 1000000
    timeout 60 "$@" -j 2
)

setup() {
    skip_under_sanitizers
    common_setup
    rows x,label/1,a/2,b >small.csv
    gk-lrtrain -l label small.csv -o model.gk
}

endless() {
    printf '%b' "$1"
    yes "$2" | tr -d '\n'
}

@test "an endless line is refused" {
    local long='the row is longer than the limit of 64 MiB'
    fails_with 3 "standard input:1: $long" bounded gk-kmeans -k 1 < <(endless '' 1,)
    fails_with 3 "standard input:1: $long" bounded gk-kmeans -k 1 </dev/zero
    fails_with 3 "standard input:3: $long" bounded gk-lrtrain -l label < <(endless 'x,label\n1,a\n' 1,)
    fails_with 3 "standard input:3: $long" bounded gk-predict -m model.gk < <(endless 'x\n1\n' 1)
    fails_with 3 "standard input:3: $long" bounded gk-knn -l label -k 1 --ref small.csv < <(endless 'x\n1\n' 1)
    fails_with 3 "standard input:2: $long" bounded gk-eval < <(endless 'label,prediction\n' a)
    fails_with 3 "standard input:2: $long" bounded gk-kmeans -k 1 -x 2 --labels - small.csv < <(endless 'a\n' b)
    fails_with 3 "standard input:2: $long" bounded gk-lrtrain < <(endless '1 1:1\n0' ' 1:1')
    fails_with 3 "standard input:2: $long" bounded gk-predict -m model.gk < <(endless '1 1:1\n0' ' 1:1')
}

@test "a quote that is never closed is refused, from a pipe or a file" {
    opened() {
        echo x,n && yes 1,a | head -n 5000 && echo '1,"a' && yes 1,a
    }
    local message=':5002: the row is longer than the limit of 64 MiB, or a quote is never closed'
    fails_with 3 "$message" bounded gk-kmeans -k 1 -x n < <(opened)
    fails_with 3 "$message" bounded gk-predict -m model.gk < <(opened)
    head -c 70M <(opened) >in.csv
    truncate -s 1200M in.csv
    fails_with 3 "$message" bounded gk-kmeans -k 1 -x n in.csv
}

@test "a row of exactly the limit is read, and one byte more is not" {
    long_row() {
        printf 'x,n\n1,a\n3,' && head -c $(((64 << 20) - 3 + $1)) /dev/zero | tr '\0' a && echo
    }
    long_row 0 >in.csv
    succeeds means -b -x n in.csv
    assert_equal "$output" x/2
    fails_with 3 ':3: the row is longer' means -b -x n < <(long_row 1)
}

@test "a million columns are read, and no more" {
    yes 1 | head -n 1000000 | paste -sd , >in.csv
    succeeds bounded gk-kmeans -k 1 -b -c last in.csv
    fails_with 3 'input:1: the row is above the limit of 1000000 columns' \
        bounded gk-kmeans -k 1 < <(sed 's/^/1,/' in.csv)
    fails_with 3 'limit of 1000000 columns' bounded gk-kmeans -k 1 < <(endless '' 1, | head -c 40M)
}

@test "an id is refused as categories" {
    { echo id && seq 10001; } >in.csv
    fails_with 3 'column "id" is above the limit of 10000 categories for 10001 rows; if it is an id' \
        bounded gk-kmeans -k 1 --categorical id in.csv
    { echo id && seq 100001 && seq 100001 && seq 100001; } >in.csv
    fails_with 3 'limit of 100000 categories' bounded gk-kmeans -k 1 --categorical id in.csv
}

@test "a one-hot table that would be too large is refused" {
    { echo c && seq 70000 && seq 70000; } >in.csv
    fails_with 3 '70000 columns would take 73 GiB, above the limit of 2^33 values; --categorical' \
        bounded gk-kmeans -k 1 --categorical c in.csv
}

@test "an id is refused as classes, where they would cost the square of the rows" {
    { echo x,label && seq 40000 | sed 's/^/1,/'; } >in.csv
    fails_with 3 '40000 different labels are above the limit of 20000 classes for 40000 rows' \
        bounded gk-lrtrain -l label in.csv
    { echo label,prediction && seq 40000 | sed 's/.*/&,&/'; } >in.csv
    fails_with 3 'above the limit of 1000000000 cells' bounded gk-eval --confusion in.csv
    succeeds bounded gk-eval in.csv
}
