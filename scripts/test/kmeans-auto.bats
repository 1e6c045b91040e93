# --init auto on jobs that are too large for restarts. annealing_test.c judges its clusters.

load common
load kmeans
load lrtrain
load scale

setup_file() {
    local in=$BATS_FILE_TMPDIR
    blobs 16000 20 50 >"$in/wide.csv"
    blobs 70000 3 40 >"$in/long.csv"
}

setup() {
    common_setup
    ln -s "$BATS_FILE_TMPDIR" in
}

# The first rounds every row to int8. The second takes a weighted sample, in float32.
large_jobs=(
    "gk-kmeans -k 110 --max-iter 2 --metric cosine -b --save out/model in/wide.csv"
    "gk-kmeans -k 66 --max-iter 0 --weight 3 -b --save out/model in/long.csv"
)

@test "every back end that takes 20 columns gives the same bytes" {
    wide_kernels=$(kernels | grep -v narrow)
    # shellcheck disable=SC2317 # same_everywhere calls it
    kernels() { echo "$wide_kernels"; }
    same_everywhere -k 110 --max-iter 1 --brief in/wide.csv
}

tightly() {
    local needed
    needed=$(least_budget --memory "$@" --device cpu) || return
    ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=4 "$@" --device cpu --memory "$needed"
}

@test "so does the least memory" {
    agree same_bytes tightly "${large_jobs[@]}"
}

three_ranks() {
    on_ranks 3 "$@" && assert_equal "$(reported ranks)" 3
}

@test "so do three ranks" {
    need_mpi
    agree same_bytes three_ranks "${large_jobs[@]}"
}

on_card() {
    "$@" --device gpu
}

barely_on_card() {
    local needed
    needed=$(least_budget --gpu-memory "$@" --device gpu) || return
    "$@" --device gpu --gpu-memory "$needed"
}

@test "so does a card, with room or without, and from several starts" {
    need_gpu
    agree same_bytes "on_card barely_on_card" "${large_jobs[@]}" \
        "gk-kmeans -k 110 --max-iter 2 --restarts 2 --refine 1 -b in/wide.csv"
}

@test "a small job is seeded by kmeans++, and a large one better" {
    head -n 2000 in/wide.csv >small.csv
    assert_same <(gk-kmeans -k 20 small.csv) <(gk-kmeans -k 20 --init kmeans++ small.csv)
    cluster -k 110 --init kmeans++ --brief in/wide.csv
    converged=$(member inertia)
    cluster -k 110 --init auto --max-iter 0 --brief in/wide.csv
    assert_equal "$(member iterations) $(<warnings.txt)" "0 "
    awk -v start="$(member inertia)" -v other="$converged" 'BEGIN { exit !(start < other) }'
    body centroids.csv | tr / '\n' | LC_ALL=C sort -c -t, -k1,1g
}

@test "Lloyd's algorithm stops once it gains little, unless --tol is given" {
    blobs 30000 24 1 >uniform.csv
    cluster -k 50 --tol 1e-4 --brief uniform.csv
    iterations=$(member iterations) limit=$(member inertia)
    cluster -k 50 --brief uniform.csv
    assert_equal "$(member converged)" true
    (($(member iterations) < iterations))
    awk -v found="$(member inertia)" -v limit="$limit" 'BEGIN { exit !(found < 1.0001 * limit) }'
}

@test "as many clusters as distinct rows leave no inertia" {
    head -n 300 in/wide.csv >distinct.csv
    for _ in {1..20}; do cat distinct.csv; done >in.csv
    cluster -k 300 --brief in.csv
    assert_equal "$(member k) $(member inertia)" "300 0"
}
