#!/usr/bin/env bats
# k-means beyond --gpu-memory gives the CPU's bytes.

# shellcheck disable=SC2154 # `run` sets stderr, and scale.bash the jobs

load common
load lrtrain
load tables
load scale
load gpu-memory

@test "k-means streams what does not fit" {
    agree same_bytes "partly_resident just_full" \
        "gk-kmeans -k 100 --max-iter 6 --restarts 1 --refine 1 --save out/model in/large.npy" \
        "gk-kmeans -k 7 --init first --max-iter 4 --metric cosine --weight 1 in/large.npy"
}

@test "k-means runs under the limit that it asks for" {
    agree same_bytes barely "${clusterings[@]}"
}

@test "under a limit that is too small, auto warns and uses the CPU" {
    seq 25000 >in.csv
    job=(gk-kmeans -k 25000 --init first -j 1 in.csv)
    "${job[@]}" --device cpu >expected
    warns "not 1K, so it runs on the CPU" "${job[@]}" --gpu-memory 1K -o out.csv
    cmp expected out.csv
}
