# The methods that the cost model chooses for larger jobs give the answers of a plain search, also
# in blocks and on ranks. src/algo/knn/shortcuts_test.c forces each of them on hard data.

load common
load knn
load scale

# wide.csv lies near a subspace, and has a crowd of near copies and some rows of zeros.
setup_file() {
    points 7 30000 2 2000 >"$BATS_FILE_TMPDIR/flat.csv"
    points 8 12000 8 40 | awk -F, '{
        for (j = 0; j < 64; j++) {
            value = NR % 997 == 0 ? 0 : (NR % 40 == 0 ? j % 8 : $(1 + j % 8)) + (j == $1)
            printf "%d%s", value, j < 63 ? "," : "\n"
        }
    }' >"$BATS_FILE_TMPDIR/wide.csv"
    head -n 8000 "$BATS_FILE_TMPDIR/wide.csv" >"$BATS_FILE_TMPDIR/less.csv"
}

setup() {
    common_setup
    ln -s "$BATS_FILE_TMPDIR"/{flat,wide,less}.csv .
    export GK_DEVICE=cpu
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=4
}

# plain_lists K FILE FLAG...: those of --self, from a scan that does not know that it is one.
plain_lists() {
    GK_KERNEL=cpu gk-knn -q -k "$(($1 + 1))" "${@:3}" --ref "$2" "$2" |
        awk -F, -v OFS=, -v k="$1" 'NR == 1 { print } NR > 1 && $1 != $3 && ($2 = ++rank[$1]) <= k'
}

# The connected components of such lists, for this many rows.
groups_of() {
    awk -F, -v rows="$1" '
        function root(row) { while (row in parent) row = parent[row]; return row }
        NR > 1 { a = root($1 + 0); b = root($3 + 0); if (a != b) parent[a > b ? a : b] = a > b ? b : a }
        END { print "row,group"; for (row = 0; row < rows; row++) print row "," root(row) }'
}

# Between them they take each shortcut.
jobs=(
    "gk-knn --self -k 4 flat.csv"
    "gk-knn --self --radius 9 --groups -b flat.csv"
    "gk-knn --self -k 2 --metric manhattan less.csv"
    "gk-knn --self -k 1 --metric cosine wide.csv"
    "gk-knn --self --radius 30 wide.csv"
    "gk-knn --self --radius 0.008 --metric cosine --groups -b wide.csv"
)

@test "few columns go to the tree, and a single query does not" {
    plain_lists 4 flat.csv >expected.csv
    gives expected.csv --self -k 4 --verify 20 --report report.json flat.csv
    assert_equal "$(reported kernel)" cpu-tree
    assert_near "$(reported rechecked)" 0 0.01
    gk-knn --report report.json --ref flat.csv <<<7,7 >out.csv
    [[ $(reported kernel) == cpu-* && $(reported kernel) != cpu-tree ]]
}

@test "a tree that many threads build gives the same bytes" {
    points 9 140000 2 300 >in.csv
    sort -n in.csv >sorted.csv
    for file in in.csv sorted.csv; do
        gk-knn --self -k 1 -j 1 --verify 20 -o one.npy $file
        gk-knn --self -k 1 -j 8 --report report.json -o many.npy $file
        assert_same one.npy many.npy
        assert_near "$(reported rechecked)" 0 0.001
    done
}

@test "a self-join measures each pair once" {
    plain_lists 2 less.csv --metric manhattan >expected.csv
    gives expected.csv --self -k 2 --metric manhattan --verify 20 --report report.json less.csv
    assert_near "$(reported rechecked)" 0.5 0.02
    gives expected.csv --self -k 2 --metric manhattan --memory 4M --report report.json less.csv
    assert_near "$(reported rechecked)" 0.5 0.02
    (($(reported streamed_rows) > 0))
}

# Each row is nearer to all the later ones than the last was. Every thread measures a block of pairs
# before a screen that is too coarse is given up, so their number is fixed.
@test "a self-join of a time series measures few pairs" {
    seq 8000 | awk '{ for (j = 0; j < 200; j++) printf "%d%s", ($1 + j) / 8, j < 199 ? "," : "\n" }' >in.csv
    plain_lists 1 in.csv >expected.csv
    gives expected.csv --self -k 1 -j 2 --report report.json in.csv
    assert_near "$(reported rechecked)" 0 0.05
}

@test "lists and groups within a radius are those of a plain search" {
    for setting in flat.csv:30000:9 wide.csv:12000:30; do
        IFS=: read -r file count radius <<<"$setting"
        plain_lists 99999 "$file" --radius "$radius" >expected.csv
        gives expected.csv --self --radius "$radius" --verify 20 "$file"
        groups_of "$count" <expected.csv >groups.csv
        gives groups.csv --self --radius "$radius" --groups -b --verify 20 "$file"
        gives groups.csv --self --radius "$radius" --groups -b --verify 200 --plot plot.svg "$file"
    done
}

@test "groups do not measure the pairs of a crowd" {
    seq 8000 | awk '{ for (j = 0; j < 20; j++) printf "%s%s", j ? $1 % 2 * (j % 3) : $1 / 1e5, j < 19 ? "," : "\n" }' >in.csv
    seq 0 7999 | awk 'BEGIN { print "row,group" } { print $1 "," $1 % 2 }' >expected.csv
    gives expected.csv --self --radius 1 --groups -b --report report.json in.csv
    assert_near "$(reported rechecked)" 0 0.002
    GK_KERNEL=cpu-tree gives expected.csv --self --radius 1 --groups -b -c 1,2,3 --report report.json in.csv
    assert_near "$(reported rechecked)" 0 0.01
}

in_blocks() {
    "$@" --memory 6M
}

on_three_ranks() {
    on_ranks 3 "$@"
}

@test "each shortcut gives the same bytes in little memory" {
    agree same_bytes in_blocks "${jobs[@]}"
}

@test "and on ranks" {
    need_mpi
    agree same_bytes on_three_ranks "${jobs[@]}"
}
