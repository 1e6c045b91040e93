# What the gk-kmeans tests share. Load it after common.

# member NAME: its value in report.json.
member() {
    sed -n "s/^ *\"$1\": \(.*\)/\1/p" report.json | sed 's/,$//; s/"//g'
}

# cluster OPTION...: runs gk-kmeans into out.csv, centroids.csv and report.json, checking every row
# against the reference code. Warnings go to warnings.txt.
cluster() {
    gk-kmeans --verify 1000 --centroids centroids.csv --report report.json -o out.csv "$@" \
        2>warnings.txt || fail "gk-kmeans $*: exit $?" "$(<warnings.txt)"
}

# body FILE: the lines after the header, joined by "/".
body() {
    tail -n +2 "$1" | paste -sd/
}

# The last columns but one, and the last, of out.csv.
clusters() {
    awk -F, 'NR > 1 { print $(NF - 1) }' out.csv | paste -sd' '
}

distances() {
    awk -F, 'NR > 1 { print $NF }' out.csv | paste -sd' '
}

# blobs ROWS WIDTH GROUPS [OFFSET [SPREAD]]: row i is group i % GROUPS's centre plus noise. The
# generator is written out because every awk has another rand().
blobs() {
    LC_ALL=C awk -v rows="$1" -v width="$2" -v groups="$3" -v offset="${4:-0}" -v spread="${5:-1}" '
        function draw() { state = state * 16807 % 2147483647; return state / 2147483647 }
        BEGIN {
            state = 20011
            for (i = 0; i < groups * width; i++) centre[i] = 2 * draw()
            for (i = 0; i < rows; i++)
                for (j = 0; j < width; j++)
                    printf "%.6f%s", offset + centre[i % groups * width + j] + spread * draw(),
                        j + 1 < width ? "," : "\n"
        }'
}

# same_everywhere OPTION...: every back end and thread count writes the same rows and model.
same_everywhere() {
    local kernel threads
    rm -f first.*
    for kernel in $(kernels); do
        for threads in 1 2 7; do
            [[ $kernel == cpu || $threads == 2 ]] || continue
            echo "GK_KERNEL=$kernel -j $threads"
            GK_KERNEL=$kernel cluster -j "$threads" --save model.gk "$@"
            cat out.csv model.gk warnings.txt >this.txt
            grep -E '"(inertia|iterations|converged|sizes)"' report.json >>this.txt
            [[ -e first.txt ]] || cp this.txt first.txt
            cmp first.txt this.txt
        done
    done
}
