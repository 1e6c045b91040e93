#!/usr/bin/env bats
# A search beyond --gpu-memory gives the CPU's bytes.

# shellcheck disable=SC2154 # `run` sets stderr, and scale.bash the jobs

load common
load lrtrain
load tables
load scale
load gpu-memory

@test "a search streams the reference" {
    agree same_bytes "partly_resident just_full" \
        "gk-knn -k 20 --ref in/large.npy in/queries.npy" \
        "gk-knn --radius 600 --ref in/large.npy in/queries.npy"
}

@test "a search runs under the limit that it asks for" {
    agree same_bytes barely "${searches[@]}"
}
