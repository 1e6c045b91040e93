# What the tests of gk-knn share. Load it after common.

# bats' `run` sets output.
# shellcheck disable=SC2154

# for_each_search_kernel COMMAND...
for_each_search_kernel() {
    for_each_kernel unless_narrow "$@"
    echo GK_KERNEL=cpu-tree
    GK_KERNEL=cpu-tree "$@"
}

unless_narrow() {
    [[ $GK_KERNEL == cuda-narrow ]] || "$@"
}

# prints ROW/ROW/... ARGUMENT...: gk-knn writes exactly that, and nothing on standard error.
prints() {
    succeeds gk-knn "${@:2}" || return
    assert_equal "$output" "$(rows "$1")"
}

# lists ROW/ROW/... ARGUMENT...: the same, under the header of a neighbour list.
lists() {
    prints "query,rank,neighbor,distance${1:+/}$1" "${@:2}"
}

# finds REFERENCE QUERIES LISTS [FLAG]...: each is ROW/ROW/...
finds() {
    rows "$1" >ref.csv
    rows "$2" >in.csv
    lists "$3" -q --verify 100 "${@:4}" --ref ref.csv in.csv
}

# everywhere_gives FILE ARGUMENT...: every back end writes that file's bytes.
everywhere_gives() {
    for_each_search_kernel gives "$@"
}

gives() {
    gk-knn -q "${@:2}" >got.csv && cmp "$1" got.csv
}

# points SEED ROWS WIDTH SPAN: seeded integers from 0 to SPAN - 1, the same from every awk.
points() {
    awk -v state="$1" -v rows="$2" -v width="$3" -v span="$4" 'BEGIN {
        for (at = 1; at <= rows * width; at++) {
            state = state * 16807 % 2147483647
            printf "%d%s", int(state / 7) % span, at % width ? "," : "\n"
        }
    }'
}

# brute_force METRIC K RADIUS REFERENCE [QUERIES]: the neighbour list by awk and sort, for integers.
# With no queries it is that of --self.
brute_force() {
    echo query,rank,neighbor,distance
    LC_ALL=C awk -F, -v metric="$1" -v radius="$3" -v self="$(($# == 4))" '
        NR == FNR { for (j = 1; j <= NF; j++) ref[NR - 1, j] = $j; count = NR; next }
        {
            for (row = 0; row < count; row++) {
                sum = 0
                for (j = 1; j <= NF; j++) {
                    gap = $j - ref[row, j]
                    if (metric == "dot") sum -= $j * ref[row, j]
                    else if (metric == "euclidean") sum += gap * gap
                    else sum += gap < 0 ? -gap : gap
                }
                distance = metric == "euclidean" ? sqrt(sum) : sum
                if (distance <= radius && !(self && row == FNR - 1))
                    printf "%d,%d,%d,%.9g\n", FNR - 1, sum, row, distance
            }
        }' "$4" "${5:-$4}" | LC_ALL=C sort -t, -k1,1n -k2,2n -k3,3n |
        awk -F, -v OFS=, -v k="$2" '{ $2 = ++rank[$1] } $2 <= k'
}

# reported NAME: a member of report.json.
reported() {
    sed -n "s/^ *\"$1\": \"\{0,1\}\([^\",]*\).*/\1/p" report.json
}

# integers BYTES FILE [SKIP]: a binary file's signed integers of that size.
integers() {
    od -An -v -j "${3:-0}" -t "d$1" "$2" | xargs
}
