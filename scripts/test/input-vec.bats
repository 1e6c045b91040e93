#!/usr/bin/env bats
# Word vectors, as word2vec, fastText and GloVe write them.

load common
load scale
load tables

# means_are MEANS TEXT [FLAG]...
means_are() {
    printf '%b' "$2" >in.vec
    succeeds means "${@:3}" in.vec
    assert_equal "${output#*/}" "$1"
}

# refused PART TEXT: whether it is read whole or as a stream.
refused() {
    printf '%b' "$2" >in.vec
    echo 'a 1 2' >one.vec
    fails_with 3 "$1" gk-kmeans -k 1 in.vec
    fails_with 3 "$1" gk-knn -k 1 --ref one.vec in.vec
}

@test "the line of counts and the space at the end of a line may be there or not" {
    means_are 2,-3 '2 2\na 1 -2 \nb 3.0 -4e0 \n'
    means_are 2,-3 'a 1 -2\r\n\r\nb\t3  -4.00000000000000000000'
    means_are 2,-3 '\xef\xbb\xbf2 2\n1 1 -2\n2 3 -4\n'
    means_are 2,-3 '9 2\na 1 -2\nb 3 -4\n' --skip 1
    means_are 1,2 'a 1 2\nb nan 4\n' --missing skip -q
}

@test "any word is the row's id, and stays text" {
    printf '%s\n' '6 1' '" 1' ', 2' '# 4' 'NA 8' '007 16' $'no\xc2\xa0break 32' >in.vec
    succeeds gk-kmeans -k 1 in.vec
    assert_equal "${output//,0,/ }" "$(printf '%s\n' word,cluster,distance '"""" 9.5' '"," 8.5' \
        '# 6.5' 'NA 2.5' '007 5.5' $'no\xc2\xa0break 21.5')"
}

@test "they are searched by, and search, an array" {
    rows 'left 0 0/right 8 0' >words.vec
    npy '|u1' '(1, 2)' '\x05\x04' >point.npy
    assert_equal "$(gk-knn -k 1 --ref words.vec point.npy | tail -n +2)" 0,1,right,5
    assert_equal "$(gk-knn -k 1 --ref point.npy words.vec | tail -n 1)" right,1,0,5
}

@test "a large file gives what its numbers give as CSV, from a file or a pipe" {
    awk 'BEGIN { print 6000, 9; for (i = 0; i < 6000; i++) {
        printf "w%d", i; for (j = 0; j < 9; j++) printf " %." 3 + 2 * j "g", sin(i * 9 + j); print " " } }' >in.vec
    { echo word,a,b,c,d,e,f,g,h,i && sed '1d; s/ $//; s/ /,/g' in.vec; } >in.csv
    gk-kmeans -k 3 --id word --brief in.csv >expected
    assert_same expected <(gk-kmeans -k 3 in.vec)
    assert_same expected <(gzip <in.vec | gk-kmeans -k 3 --format vec)
}

@test "a cut file, a ragged line and counts that lie are exit 3" {
    refused 'has 2 words, but its first line gives 3' '3 2\na 1 2\nb 3 4\n'
    refused 'has 2 words, but its first line gives 1' '1 2\na 1 2\nb 3 4\n'
    refused 'in.vec:2: the word has 2 values, but' '1 2000000000\na 1 2\n'
    refused 'in.vec:3: column "vector": the list has 1 value' '2 2\na 1 2\nb 3'
    refused 'in.vec:2: column "vector": the list has 3 values' 'a 1 2\nb 3 4 5\n'
    refused '"york" is not a number' 'a 1 2\nnew york 3 4\n'
    refused 'in.vec:2: column' 'a 1 2\nb 3 inf\n'
    refused 'has no words' '5 2\n'
}

@test "ranks that share a file count its words together" {
    need_mpi
    { echo 40000 1 && seq 40000 | sed 's/.*/w& &/'; } >in.vec
    on_ranks 2 gk-kmeans -k 2 -o shared.csv in.vec
    assert_same shared.csv <(gk-kmeans -k 2 in.vec)
    sed -i '$d' in.vec
    fails_with 3 'has 39999 words' on_ranks 2 gk-kmeans -k 2 -o out in.vec
}
