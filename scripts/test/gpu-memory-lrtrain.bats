#!/usr/bin/env bats
# Training beyond --gpu-memory reaches the CPU's objective.

# shellcheck disable=SC2154 # `run` sets stderr, and scale.bash the jobs

load common
load lrtrain
load tables
load scale
load gpu-memory

@test "training streams what does not fit, with few classes and with many" {
    agree same_objective partly_resident "gk-lrtrain --labels in/"{2,5,40}".labels in/large.npy"
}

@test "so does SGD" {
    agree near_objective partly_resident \
        "gk-lrtrain --solver sgd --scale standard --labels in/5.labels in/large.npy"
}

@test "training streams rows that would fit only by themselves" {
    agree same_objective just_full "gk-lrtrain --labels in/5.labels in/large.npy"
}

@test "training runs under the limit that it asks for" {
    agree same_objective barely "${trainings[0]}"
}

@test "so does scoring" {
    gk-lrtrain -x id -l class in/rows.csv >model.gk
    gk-kmeans -q -k 50 -x id -l class --save clusters.gk in/rows.csv >/dev/null
    for model in model.gk clusters.gk; do
        gk-predict -m "$model" --device cpu in/rows.csv >expected
        barely gk-predict -m "$model" in/rows.csv | cmp - expected
    done
}
