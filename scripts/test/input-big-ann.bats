#!/usr/bin/env bats
# The .fbin family, which begins with its numbers of rows and columns.

load common
load tables

# Little-endian float32.
ONE='\0\0\x80\x3f'
THREE='\0\0\x40\x40'

# integers N...: little-endian int32, of 0 to 255.
integers() {
    printf '%b' "$(printf '\\x%02x\\0\\0\\0' "$@")"
}

@test "each type is read, from a file or a compressed pipe" {
    { integers 2 1 && printf '%b' "$ONE$THREE"; } >a.fbin
    integers 2 2 1 10 3 30 >a.ibin
    { integers 2 1 && printf '\xfe\x04'; } | tee a.u8bin >a.i8bin
    assert_equal "$(means a.fbin)" c1/2
    assert_equal "$(means -q a.ibin)" c1,c2/2,20
    assert_equal "$(means a.u8bin)" c1/129
    assert_equal "$(means a.i8bin)" c1/1
    assert_equal "$(gzip <a.fbin | means --format fbin)" c1/2
}

@test "the distances that follow true neighbours are passed over, but nothing else is" {
    { integers 2 1 7 9 && printf '%b' "$ONE$THREE"; } >truth.ibin
    integers 1 7 1 8 >found.ivecs
    assert_contains "$(gk-eval --truth truth.ibin found.ivecs | grep recall)" 0.5
    head -c -1 truth.ibin >short.ibin
    { cat truth.ibin && echo; } >long.ibin
    cp truth.ibin truth.fbin
    for file in short.ibin long.ibin truth.fbin; do
        fails_with 3 "$file goes on after the 2 rows" gk-kmeans -k 1 "$file"
    done
}

@test "a header that promises too much is exit 3" {
    printf '\xff\xff\xff\x7f\x01\0\0\0%b' "$ONE" >rows.fbin
    fails_with 3 'holds 1 of the 2147483647 rows' gk-kmeans -k 1 rows.fbin
    printf '\x01\0\0\0\xff\xff\xff\x7f%b' "$ONE" >columns.fbin
    fails_with 3 'more than the limit' gk-kmeans -k 1 columns.fbin
    integers 1 >cut.fbin
    fails_with 3 'cut off in its header' gk-kmeans -k 1 cut.fbin
}
