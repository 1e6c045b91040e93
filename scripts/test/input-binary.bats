#!/usr/bin/env bats
# Binary formats and compression.

load common
load tables

# Little-endian float32.
ONE='\0\0\x80\x3f'
THREE='\0\0\x40\x40'
NAN='\0\0\xc0\x7f'
INFINITY='\0\0\x80\x7f'

@test "formats are found by magic bytes, then by extension" {
    npy '<f4' '(2, 1)' "$ONE$THREE" >misnamed.csv
    printf '\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x01\x01\x03' >images
    printf '%b' "\x01\0\0\0$ONE\x01\0\0\0$THREE" | gzip >a.fvecs.gz
    printf '\x01\0\0\0\x01\x01\0\0\0\x03' >a.bvecs
    for file in misnamed.csv images a.fvecs.gz a.bvecs; do
        succeeds gk-kmeans -k 1 "$file"
        assert_equal "$output" "$(rows row,cluster,distance/0,0,1/1,0,1)"
    done
}

@test "raw floats need a width, which counts the label" {
    printf '%b' "$ONE$THREE$THREE$ONE" >a.f32
    succeeds gk-kmeans -k 1 --format f32 --width 2 -l last <a.f32
    assert_equal "$output" "$(rows row,label,cluster,distance/0,3,0,1/1,1,0,1)"
    fails_with 2 'need --width' gk-kmeans -k 1 a.f32
    fails_with 3 'cut off in row 1' gk-kmeans -k 1 --width 3 a.f32
    fails_with 3 'raw floats need --format' gk-kmeans -k 1 <a.f32
}

@test "NaN and infinity in an array are named by row and column" {
    npy '<f4' '(2, 2)' "$ONE$ONE$THREE$NAN" >a.npy
    fails_with 3 'a.npy: row 1: column "c2": "nan" is a missing value' gk-kmeans -k 1 a.npy
    assert_equal "$(means --missing mean a.npy)" c1,c2/2,1
    assert_equal "$(means --missing skip a.npy)" c1,c2/1,1
    assert_equal "$(means -x 2 a.npy)" c1/2
    { npy '<f4' '(100000, 4)' '' && head -c 1000004 /dev/zero && printf '%b' "$INFINITY" &&
        head -c 599992 /dev/zero; } >large.npy
    fails_with 3 'row 62500: column "c2": "inf" is infinite' gk-kmeans -k 1 large.npy
}

@test "damaged arrays are errors" {
    npy '<f4' '(3,)' "$ONE$ONE" >a.npy
    fails_with 3 'holds 2 of the 3 rows' gk-kmeans -k 1 a.npy
    fails_with 3 'cut off in its header' gk-kmeans -k 1 < <(head -c 40 a.npy)
    fails_with 3 'goes on after' gk-kmeans -k 1 < <(npy '<f4' '(1,)' "$ONE$ONE")
    fails_with 3 'is empty' gk-kmeans -k 1 < <(npy '<f4' '(0, 3)' '')
    fails_with 3 'cut off' gk-kmeans -k 1 < <(npy '<f4' '(1, 999999999999)' "$ONE")
    fails_with 3 'impossibly large' gk-kmeans -k 1 < <(npy '<f4' '(99999999999, 99999999999)' "$ONE")
    fails_with 3 'header is damaged' gk-kmeans -k 1 < <(npy '<f4' '(-1,)' "$ONE")
    fails_with 3 '"<c8" is not supported' gk-kmeans -k 1 < <(npy '<c8' '(1,)' "$ONE$ONE")
    printf '\x01\0\0\0\x01\x02\0\0\0\x03\x04' >a.bvecs
    fails_with 3 'row 1: 2 values, but the first row has 1' gk-kmeans -k 1 a.bvecs
}

@test "other formats are recognised and refused" {
    refuses 3 'give --format libsvm' '+1 1:0.5 3:1\n-1 2:4\n'
    refuses 3 'such as .xlsx' 'PK\x03\x04rest'
    npy '<f4' '(1,)' "$ONE" >a.npy
    refuses 2 'only one of them is text' '1\n' a.npy
}

@test "gzip members are joined, and damage is found" {
    { rows x/1 | gzip && rows 3 | gzip && head -c 100 /dev/zero; } >a.gz
    assert_equal "$(means <a.gz)" x/2
    seq 200000 | gzip >long.gz
    assert_equal "$(means long.gz)" c1/100000.5
    fails_with 3 'cut off' gk-kmeans -k 1 < <(head -c 100000 long.gz)
    fails_with 3 'cut off' gk-kmeans -k 1 < <(head -c -1 long.gz)
    fails_with 3 'damaged' gk-kmeans -k 1 < <(head -c -8 long.gz && printf 12345678)
    fails_with 3 'cut off' gk-kmeans -k 1 < <(npy '<f4' '(1,)' "$ONE" | gzip | head -c -1)
}

@test "zstd frames are joined, and truncation is found" {
    # Each frame holds one uncompressed block of four bytes.
    local frame='\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00'
    reads_as x/4 "${frame}x\n1\n${frame}4\n7\n"
    refuses 3 'cut off' "${frame}x\n1\n${frame}4\n"
}
