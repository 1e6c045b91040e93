#!/usr/bin/env bats
# Ranks that share a card give the answers of one process on the CPU.

# shellcheck disable=SC2154 # `run` sets stderr, and scale.bash the jobs

load common
load lrtrain
load tables
load scale
load gpu-memory

ranks_share_the_card() {
    on_ranks 3 "$@" --device gpu && [[ $(reported kernel) == cuda-* ]]
}

ranks_stream() {
    on_ranks 2 "$@" --device gpu --gpu-memory 30M && (($(reported streamed_rows) > 0))
}

# A compressed file is not cut, so in the last job two ranks have no rows.
@test "k-means and a search give the same bytes" {
    need_mpi
    agree same_bytes ranks_share_the_card "${clusterings[@]:0:2}" "${searches[0]}" \
        "gk-knn --self -k 2 -c x1,x2,x3 --id id in/b.csv.gz"
}

@test "training reaches the same objective" {
    need_mpi
    agree same_objective ranks_share_the_card "${trainings[0]}"
    agree near_objective ranks_share_the_card "$descent"
}

# These kernels need a float64 pass at the end, for which one rank is far later than the other.
@test "so does training that starts in low precision" {
    need_mpi
    examples 24000 40 5 >all.csv
    head -n 22000 all.csv >most.csv
    tail -n 2000 all.csv >rest.csv
    job=(gk-lrtrain -l 1 --report report.json -o model.gk most.csv rest.csv)
    "${job[@]}" --device cpu
    optimum=$(reported objective)
    for kernel in cuda-tf32 cuda-mma; do
        GK_KERNEL=$kernel on_ranks 2 "${job[@]}" --device gpu
        assert_equal "$(reported kernel)" "$kernel"
        assert_objective "$optimum"
    done
}

@test "each rank may stream as well" {
    need_mpi
    agree same_bytes ranks_stream "gk-kmeans -k 30 --init first --max-iter 3 in/large.npy"
}
