#!/usr/bin/env bats
# .npz, safetensors and HDF5, whose arrays are named as FILE:NAME. make_array_files.py wrote them.

load common
load tables

setup() {
    common_setup
    cp "$GK_TESTDATA"/arrays/* .
}

# hold_the_rows PATH...: as they are read whole, and as a stream.
hold_the_rows() {
    local path
    rows 1,2,3/2,2,4/4,5,8/5,7,9 >rows.csv
    for path in "$@"; do
        assert_equal "$path $(means "$path")" "$path c1,c2,c3/3,4,6"
        assert_equal "$(gk-knn -k 1 --ref rows.csv "$path" | tail -n +2)" \
            "$(rows 0,1,0,0/1,1,1,0/2,1,2,0/3,1,3,0)"
    done
}

# spoil FILE OFFSET
spoil() {
    printf '\x55' | dd "of=$1" bs=1 "seek=$2" conv=notrunc status=none
}

# refuses_every_cut FILE [:NAME]
refuses_every_cut() {
    local size length
    size=$(stat -c %s "$1")
    for length in 0 5 40 $((size / 2)) $((size - 1)); do
        head -c "$length" "$1" >"cut.$1"
        fails_with 3 "cut.$1" gk-kmeans -k 1 "cut.$1${2-}"
    done
}

@test ".npz members are read, stored or deflated" {
    need_plugin zip
    hold_the_rows one.npz one.npz:arr_0 several.npz:{half,fortran} deflated.npz:rows
    assert_equal "$(means -q deflated.npz:long)" c1,c2,c3/49.5,4.5,1
    assert_equal "$(means <one.npz)" c1,c2,c3/3,4,6
}

@test "safetensors are read in each type" {
    need_plugin simdjson
    hold_the_rows {one,bfloat16}.safetensors \
        several.safetensors:{float16,float64,int8,uint8,int64,layer:0.cube}
}

@test "HDF5 datasets are read, in one piece or in chunks" {
    need_plugin hdf5
    hold_the_rows one.h5 one.h5:/group/rows several.hdf5:{half,link,group/big-endian,chunked,gzip}
    assert_equal "$(means -q lzf.h5)" c1,c2,c3/49.5,4.5,1
    assert_equal "$(means -q several.hdf5:long)" c1,c2,c3/49.5,4.5,1
    assert_equal "$(means -q --memory 24M -j 1 several.hdf5:long)" c1,c2,c3/49.5,4.5,1
}

@test "members of different files are one table, and give its labels" {
    need_plugin zip
    need_plugin hdf5
    assert_equal "$(means one.npz several.hdf5:chunked one.h5)" c1,c2,c3/3,4,6
    local vote=(gk-knn -k 1 --vote --ref one.npz one.h5 --ref-labels)
    assert_contains "$("${vote[@]}" several.npz:names)" '"cricket, mole"'
    assert_same <("${vote[@]}" several.npz:names) <("${vote[@]}" several.hdf5:names)
    assert_same <("${vote[@]}" several.npz:classes) <("${vote[@]}" several.hdf5:flags)
}

@test "a name that is needed, wrong or out of place is exit 2, with the choices" {
    need_plugin zip
    need_plugin hdf5
    need_plugin simdjson
    fails_with 2 'holds 4 arrays ("half", "fortran", "names", "classes")' gk-kmeans -k 1 several.npz
    fails_with 2 '"group/big-endian"' gk-kmeans -k 1 several.hdf5
    fails_with 2 'no array of that name, only "rows"' gk-kmeans -k 1 one.safetensors:row
    fails_with 2 'only "group/rows"' gk-kmeans -k 1 one.h5:group
    rows 1/3 >a.csv
    fails_with 2 'take a :NAME' gk-kmeans -k 1 a.csv:x
    fails_with 2 'take a :NAME' gk-lrtrain --labels a.csv:x a.csv
    fails_with 4 'cannot open absent.npz:x' gk-kmeans -k 1 absent.npz:x
}

@test "a file whose own name has the colon comes first" {
    rows 1/3 >one.npz:arr_0
    assert_equal "$(means one.npz:arr_0)" c1/2
}

@test "no output may replace the file that a member is read from" {
    cp one.npz rows
    fails_with 2 'would replace the input' gk-kmeans -k 1 --save rows rows:arr_0
    ln one.h5 link
    fails_with 2 'would replace the input' gk-knn --ref one.h5:group/rows -o link one.npz
}

@test "a cut or damaged .npz is exit 3" {
    need_plugin zip
    refuses_every_cut one.npz
    spoil one.npz 200
    fails_with 3 'checksum is wrong' gk-kmeans -k 1 one.npz
    spoil deflated.npz 3000
    fails_with 3 'deflated.npz:long' gk-kmeans -k 1 deflated.npz:long
}

# tensor TYPE SHAPE OFFSETS: prints a file with eight bytes of data.
tensor() {
    printf '\x64\0\0\0\0\0\0\0%-100s12345678' \
        "{\"x\": {\"dtype\": \"$1\", \"shape\": [$2], \"data_offsets\": [$3]}}"
}

@test "a safetensors file that is cut, or whose header lies, is exit 3" {
    need_plugin simdjson
    refuses_every_cut several.safetensors :int8
    tensor U8 2,4 0,8 >a.safetensors
    assert_equal "$(means a.safetensors)" c1,c2,c3,c4/51,52,53,54
    local lie
    for lie in 'U8 2000000000,4 0,8 disagree' 'U8 0,4 8,0 long' 'U8 2000000000,4 0,8000000000 cut' \
        'U8 4294967296,4294967296 0,8 large' 'U8 -2,-4 0,8 damaged' 'U8 2,4 8 damaged' \
        'F8_E4M3 2,4 0,8 supported'; do
        # shellcheck disable=SC2086 # several words
        tensor $lie >a.safetensors
        fails_with 3 "${lie##* }" gk-kmeans -k 1 a.safetensors
    done
}

@test "HDF5 that is cut, or whose values are not all there, is exit 3" {
    need_plugin hdf5
    refuses_every_cut several.hdf5 :half
    fails_with 3 'refused.h5:unwritten has values that were never' gk-kmeans -k 1 refused.h5:unwritten
    fails_with 3 'never written' gk-kmeans -k 1 refused.h5:partly
    fails_with 3 'in other files' gk-kmeans -k 1 refused.h5:virtual
    fails_with 3 'HDF5_PLUGIN_PATH: number 300' gk-kmeans -k 1 refused.h5:unknown
    fails_with 3 'not a plain array' gk-kmeans -k 1 refused.h5:records
    fails_with 2 'no array of that name' gk-kmeans -k 1 refused.h5:elsewhere
    spoil lzf.h5 $(($(wc -c <lzf.h5) - 3)) # the start of its last token
    fails_with 3 'lzf.h5 is cut off, damaged' gk-kmeans -k 1 lzf.h5
    spoil several.hdf5 20000 # in one of its chunks
    fails_with 3 'several.hdf5:long is cut off, damaged' gk-kmeans -k 1 several.hdf5:long
}

@test "they cannot come through a pipe or a decompressor" {
    fails_with 3 'only from a plain file, not from a pipe' gk-kmeans -k 1 <(cat one.npz)
    gzip one.h5
    fails_with 3 'not a compressed one' gk-kmeans -k 1 one.h5.gz
}

@test "a build without the library says how to get it, and gzip needs none" {
    cp "$GK_BIN/gk-kmeans" .
    fails_with 3 'install libzip-dev' ./gk-kmeans -k 1 one.npz
    fails_with 3 'install libhdf5-dev' ./gk-kmeans -k 1 one.h5
    fails_with 3 'install libsimdjson-dev' ./gk-kmeans -k 1 one.safetensors
    { seq 50000 | gzip && seq 7 | gzip; } >a.gz
    assert_same <(./gk-kmeans -k 1 a.gz) <(gk-kmeans -k 1 <(seq 50000 && seq 7))
    spoil a.gz 3000
    fails_with 3 a.gz ./gk-kmeans -k 1 a.gz
}
