#!/usr/bin/env bats
# Binary formats and compression.

load common
load models
load tables

# Little-endian float32.
ONE='\0\0\x80\x3f'
THREE='\0\0\x40\x40'
NAN='\0\0\xc0\x7f'
INFINITY='\0\0\x80\x7f'

FLOATS="{'descr': '<f4', 'fortran_order': False, 'shape': (2,)}"

# npy_with VERSION DICTIONARY BYTES: prints a .npy file, whose header is 192 bytes long.
npy_with() {
    printf '%b' "\x93NUMPY\x0$1\0\xc0\0"
    (($1 == 1)) || printf '\0\0'
    printf '%-191s\n%b' "$2" "$3"
}

# gives MEANS FILE [FLAG]...: as a file and as a pipe, each plain and under both compressions.
gives() {
    local filter
    for filter in cat gzip zstd; do
        "$filter" <"$2" >filtered
        assert_equal "$filter $(means "${@:3}" filtered)" "$filter $1"
        assert_equal "$filter $(means "${@:3}" < <(cat filtered))" "$filter $1"
    done
}

# in_little_room COMMAND...: a small fraction of what the tests' headers promise.
in_little_room() {
    (ulimit -v 200000 && timeout 20 "$@" -j 1 --device cpu)
}

@test "every .npy version and spelling of the header is read" {
    for version in 1 2 3; do
        npy_with "$version" "$FLOATS" "$ONE$THREE" >a.npy
        gives c1/2 a.npy
    done
    npy_with 1 $'{"shape":\t(1L,\n2L), "fortran_order":False, "descr" : "<f4"}' "$ONE$THREE" >a.npy
    gives c1,c2/1,3 a.npy
    assert_equal "$(npy u1 '()' '\x07' | means)" c1/7
    assert_equal "$(npy '|b1' '(2,)' '\0\xff' | means)" c1/0.5
}

@test "a Fortran-order array of any dimensions has the columns that C order would give" {
    # The element at [row, i, 0, j, k] is 100 * row + 6 * i + 2 * j + k.
    local bytes='' i j k
    for k in 0 1; do
        for j in 0 1 2; do
            for i in 0 1; do
                bytes+=$(printf '\\x%02x' $((6 * i + 2 * j + k)) $((100 + 6 * i + 2 * j + k)))
            done
        done
    done
    npy_with 1 "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 2, 1, 3, 2)}" "$bytes" >a.npy
    gives "$(seq -s , -f c%g 12)/$(seq -s , 50 61)" a.npy
}

@test "every IDX type is read" {
    local case type bytes value
    for case in '08 \xfe 254' '09 \xfe -2' '0b \xfe\x01 -511' '0c \xff\xff\xfe\x01 -511' \
        '0d \xc0\x20\0\0 -2.5' '0e \xc0\x04\0\0\0\0\0\0 -2.5'; do
        read -r type bytes value <<<"$case"
        printf '%b' "\0\0\x$type\x01\0\0\0\x02$bytes$bytes" >a
        gives "c1/$value" a
    done
    fails_with 3 'not an IDX file' gk-kmeans -k 1 < <(printf '\0\0\x0a\x01\0\0\0\x01\x01')
}

@test "the vecs formats are read from pipes too" {
    printf '%b' "\x02\0\0\0$ONE$THREE\x02\0\0\0$THREE$THREE" >a
    gives c1,c2/2,3 a --format fvecs
    printf '\x02\0\0\0\x01\xff\x02\0\0\0\x03\xfd' >a
    gives c1,c2/2,254 a --format bvecs
    printf '\x01\0\0\0\xfe\xff\xff\xff' >a
    gives c1/-2 a --format ivecs
}

@test "an array that is cut off at any byte is exit 3, compressed or not" {
    printf '\0\0\x08\x02\0\0\0\x02\0\0\0\x02\x01\x02\x03\x04' >plain
    gzip <plain >with-gzip
    zstd <plain >with-zstd
    npy '<f4' '(2,)' "$ONE$THREE" >a.npy
    local file length status
    for file in plain with-gzip with-zstd a.npy; do
        for length in $(seq 0 $(($(wc -c <"$file") - 1)) | awk '$1 < 40 || $1 > 125'); do
            status=0
            head -c "$length" "$file" | gk-kmeans -k 1 &>/dev/null || status=$?
            assert_equal "$file $length: $status" "$file $length: 3"
        done
    done
}

@test "a header that promises more than there is costs no memory" {
    skip_under_sanitizers
    npy '<f8' '(999999999999, 1000)' "$ONE" >tall.npy
    npy '<f8' '(1, 16777216)' "$ONE" >wide.npy
    npy_with 2 "{'descr': '<f8', 'fortran_order': True, 'shape': (999999999, 9, 9)}" '' >fortran.npy
    printf '\0\0\x0e\x03\xff\xff\xff\xff\0\0\x10\0\0\0\x10\0' >images
    printf '\0\0\0\x01' >wide.fvecs
    local file
    for file in *; do
        head -c 300000 /dev/zero >>"$file"
        gzip -k "$file"
        fails_with 3 'cut off' in_little_room gk-kmeans -k 1 "$file"
        fails_with 3 'cut off' in_little_room gk-kmeans -k 1 "$file.gz"
        [[ $file == *.fvecs ]] || fails_with 3 'cut off' in_little_room gk-kmeans -k 1 < <(cat "$file")
    done
    fails_with 3 'header is damaged' in_little_room gk-kmeans -k 1 < <(printf '\x93NUMPY\2\0\xff\xff\xff\xff')
    npy '<U999999999' '(999999999,)' "$ONE" >labels.npy
    fails_with 3 'cut off after 0 labels' in_little_room gk-kmeans -k 1 --labels labels.npy <<<1
}

@test "a large file that is cut off is refused before any row is answered" {
    npy '<f4' '(2,)' "$ONE$THREE" | gk-kmeans -k 1 --save model.gk >/dev/null
    { npy '<f4' '(100001,)' '' && head -c 400000 /dev/zero; } >a.npy
    fails_with 3 'holds 100000 of the 100001 rows' gk-predict -m model.gk a.npy
    assert_equal "$output" ''
}

@test "counts in a model or a checkpoint cost no memory" {
    skip_under_sanitizers
    local huge=999999999999999999 key
    classifier 'a b' '1 0' >model.gk
    edited model.gk "s/^columns 2/columns $huge/; s/^feature 1/feature $huge/" >wide.gk
    succeeds in_little_room gk-predict -m wide.gk <<<$'x\n1'
    fails_with 3 'not the 1 expected' in_little_room gk-predict -m wide.gk <<<'1,2'
    edited wide.gk 's/^missing/libsvm 1\n&/' >sparse.gk
    fails_with 3 'bad model' in_little_room gk-predict -m sparse.gk <<<'1 1:1'
    for key in iterations precision hessian-rows hessian-iteration pairs; do
        edited "$GK_TESTDATA/checkpoint-newton-v1.ckpt" "s/^$key .*/$key $huge/" >job.ckpt
        fails_with 3 job.ckpt in_little_room gk-lrtrain --checkpoint job.ckpt -l segment -x name \
            "$GK_TESTDATA/customers.csv"
    done
}

@test "each row of a vecs file of labels must have one value" {
    printf '\x01\0\0\0\x07\x06\0\0\0\x08\x01\0\0\0\x09' >labels.bvecs
    fails_with 3 'row 1 does not have one value' gk-kmeans -k 1 --labels labels.bvecs <<<$'1\n2\n3'
}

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
    fails_with 3 'limit of 16777216 columns' gk-kmeans -k 1 < <(npy '<f4' '(1, 16777217)' "$ONE")
    fails_with 3 'impossibly large' gk-kmeans -k 1 < <(npy '<f4' '(9999999999999999, 9999)' "$ONE")
    fails_with 3 'header is damaged' gk-kmeans -k 1 < <(npy '<f4' '(-1,)' "$ONE")
    fails_with 3 '"<c8" is not supported' gk-kmeans -k 1 < <(npy '<c8' '(1,)' "$ONE$ONE")
    fails_with 3 '"<f4,<f4" is not supported' gk-kmeans -k 1 < <(npy '<f4,<f4' '(1,)' "$ONE$ONE")
    fails_with 3 'holds long doubles' gk-kmeans -k 1 < <(npy '<f16' '(1,)' "$ONE$ONE$ONE$ONE")
    fails_with 3 'holds records' gk-kmeans -k 1 < <(npy_with 1 "{'descr': [('x', '<f4')],
        'fortran_order': False, 'shape': (1,)}" "$ONE")
    fails_with 3 'header is damaged' gk-kmeans -k 1 < <(npy_with 1 "{'descr': '<f4',
        'fortran_order': 1, 'shape': (1,)}" "$ONE")
    fails_with 3 'version 4.0' gk-kmeans -k 1 < <(npy_with 4 "$FLOATS" "$ONE")
    printf '\x01\0\0\0\x01\x02\0\0\0\x03\x04' >a.bvecs
    fails_with 3 'row 1: 2 values, but the first row has 1' gk-kmeans -k 1 a.bvecs
}

@test "other formats are recognised and refused" {
    refuses 3 'give --format libsvm' '+1 1:0.5 3:1\n-1 2:4\n'
    refuses 3 'such as .xlsx; export it as CSV' 'PK\x03\x04rest'
    refuses 3 'an Excel workbook; export it as CSV' '\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1'
    refuses 3 'through xzcat' '\xfd7zXZ\0'
    refuses 3 'through bzcat' 'BZh91AY&SY'
    refuses 3 'through lz4cat' '\x04\x22\x4d\x18'
    fails_with 3 'through xzcat' gk-kmeans -k 1 < <(printf '\xfd7zXZ\0' | gzip)
    reads_as PAR1,PK/1,2 'PAR1,PK\n1,2\n'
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

@test "zstd's skippable frames are passed over wherever they are" {
    local first frame='\x28\xb5\x2f\xfd\x20\x04\x21\x00\x00'
    for first in 50 5e 5f; do
        local skippable="\x$first\x2a\x4d\x18\x02\0\0\x009\n"
        reads_as x/4 "$skippable${frame}x\n1\n$skippable${frame}4\n7\n$skippable"
    done
    refuses 3 'cut off' "${frame}x\n1\n\x50\x2a\x4d\x18\x02\0\0\x009"
    refuses 3 'zstd data is damaged' "${frame}x\n1\nmore text\n"
    fails_with 3 'zstd data is damaged' gk-kmeans -k 1 < <(seq 9 | zstd | head -c -4 && printf 1234)
}

@test "zstd's longest window is read, and is exit 5 where it does not fit" {
    skip_under_sanitizers
    # The sixth byte asks for 2 GiB.
    printf '\x28\xb5\x2f\xfd\0\xa8\x21\0\0x\n1\n' >a.zst
    assert_equal "$(means a.zst)" x/1
    fails_with 5 'cannot decompress' in_little_room gk-kmeans -k 1 a.zst
}
