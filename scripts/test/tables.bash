# What the tests of reading and writing share. Load it after common.

# means [ARGUMENT]...: the features' names and means, joined by "/". It shows how a table was read.
means() {
    gk-kmeans -k 1 --centroids means.csv -o /dev/null "$@" && paste -sd / means.csv
}

# reads_as MEANS TEXT [FLAG]...: TEXT, with backslash escapes, has those means and draws no warning.
reads_as() {
    printf '%b' "$2" >in.csv
    succeeds means "${@:3}" in.csv || return
    # shellcheck disable=SC2154 # set by bats' run
    assert_equal "$output" "$1"
}

# refuses STATUS PART TEXT [FLAG]...
refuses() {
    printf '%b' "$3" >in.csv
    fails_with "$1" "$2" gk-kmeans -k 1 "${@:4}" in.csv
}

# writes OUTPUT TEXT [FLAG]...: one cluster turns TEXT into exactly these bytes.
writes() {
    printf '%b' "$2" >in.csv
    gk-kmeans -q -k 1 "${@:3}" in.csv >out.csv || return
    assert_equal "$(cat -A out.csv)" "$(printf '%b' "$1" | cat -A)"
}

# npy TYPE SHAPE BYTES: prints a .npy file whose data are BYTES, with backslash escapes.
npy() {
    printf '\x93NUMPY\x01\x00\x76\x00%-117s\n' "{'descr': '$1', 'fortran_order': False, 'shape': $2, }"
    printf '%b' "$3"
}
