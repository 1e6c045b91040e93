# gk-kmeans finds every cluster of sets on which a plain run seldom does.

load common
load kmeans

# scatter SIDE GAP BIG_COUNT BIG_SIZE SIZE: 50 normal clusters of deviation 1 into in.csv, and their
# centres, at least GAP apart in a square, into centres.csv.
scatter() {
    LC_ALL=C awk -v side="$1" -v gap="$2" -v big="$3" -v big_size="$4" -v size="$5" '
        function draw() { state = state * 16807 % 2147483647; return state / 2147483647 }
        BEGIN {
            state = 20011
            for (n = 0; n < 50; n += (i == n)) {
                x[n] = side * draw(); y[n] = side * draw()
                for (i = 0; i < n && (x[i] - x[n])^2 + (y[i] - y[n])^2 >= gap^2; i++) continue
            }
            for (n = 0; n < 50; n++) {
                print x[n] "," y[n] >"centres.csv"
                for (i = 0; i < (n < big ? big_size : size); i++) {
                    radius = sqrt(-2 * log(draw())); angle = 6.283185307 * draw()
                    printf "%.4f,%.4f\n", x[n] + radius * cos(angle), y[n] + radius * sin(angle)
                }
            }
        }' >in.csv
}

# found SEEDS OPTION...: from how many seeds every centre gets a centroid within one deviation.
found() {
    local seed
    for seed in $(seq "$1"); do
        gk-kmeans -k 50 -j 1 --seed "$seed" --centroids "found-$seed.csv" "${@:2}" in.csv >/dev/null
        LC_ALL=C awk -F, '
            NR == FNR { x[NR] = $1; y[NR] = $2; next }
            FNR > 1 { for (n in x) if (($1 - x[n])^2 + ($2 - y[n])^2 < 1) near[n] = 1 }
            END { for (n in near) count++; print count }' centres.csv "found-$seed.csv"
    done | awk '$1 == 50 { count++ } END { print count + 0 }'
}

finds_every_cluster() {
    local count
    count=$(found 3 --restarts 1 --refine 0)
    ((count < 3))
    assert_equal "$(found 2)" 2
    # A fraction of the default effort, so that twenty seeds are quick.
    count=$(found 20 --restarts 1 --refine 10)
    ((count >= 19))
}

@test "swaps find 50 clusters that overlap" {
    scatter 42 4 0 0 150
    finds_every_cluster
}

@test "swaps find 45 small clusters beside 5 large ones" {
    scatter 75 8 5 1050 50
    finds_every_cluster
}

@test "swaps have nothing to do with one cluster" {
    cluster -k 1 --refine 9 <<<$'0\n2\n7'
    assert_equal "$(member inertia)" 26
}
