#!/usr/bin/env bats
# Processes that a launcher started, but that are not the ranks of one job.

# Inner shells expand their own arguments, and `run` sets stderr.
# shellcheck disable=SC2016,SC2154

load common
load scale

setup() {
    common_setup
    rows x,label/1,a/2,a/8,b/9,b >in.csv
    gk-lrtrain in.csv >model.gk
    jobs=("gk-kmeans -k 2" "gk-knn --self -k 1" gk-lrtrain "gk-predict -m model.gk" "gk-eval -m model.gk")
}

launched() {
    timeout 120 mpirun --bind-to none -n 2 "$@" </dev/null
}

@test "without --mpi, every tool refuses to write to a launcher's output, unless --no-mpi" {
    for variable in OMPI_COMM_WORLD_SIZE PMI_SIZE SLURM_STEP_NUM_TASKS; do
        for job in "${jobs[@]}"; do
            read -r -a words <<<"$job in.csv"
            fails_with 2 "3 processes were started" env "$variable=3" "${words[@]}" </dev/null
            [[ $stderr == *" --mpi"*" --no-mpi"* && -z $output ]]
            env "$variable=3" "${words[@]}" --no-mpi | assert_same - <(env "$variable=1" "${words[@]}")
        done
    done
}

@test "a batch script's own process is not one of many" {
    succeeds env SLURM_NTASKS=8 SLURM_PROCID=0 gk-kmeans -k 2 in.csv </dev/null
    assert_equal "${#lines[@]}" 5
}

@test "so it is under a real mpirun, through a script too" {
    need_mpi
    fails_with 2 "--no-mpi" launched gk-kmeans -k 2 in.csv
    fails_with 2 "--no-mpi" launched sh -c 'gk-kmeans -k 2 in.csv | timeout 60 gk-eval'
    succeeds launched gk-kmeans --no-mpi -k 2 in.csv
    assert_equal "${#lines[@]}" 10
}

@test "each process may run jobs of its own, into files and pipes" {
    need_mpi
    gk-kmeans -k 2 in.csv >expected
    succeeds launched sh -ec 'cd "$(mktemp -d -p .)"; job="gk-kmeans -k 2 ../in.csv"
        $job -o named; $job >redirected; $job >/dev/null; timeout 60 $job | cat >piped
        rows=$($job); echo "$rows" >captured'
    files=(tmp.*/*)
    assert_equal "${#files[@]}" 8
    for file in "${files[@]}"; do
        assert_same "$file" expected
    done
}

@test "--mpi is refused under another MPI's launcher" {
    need_mpi
    foreign=PMI_SIZE
    [[ $(mpirun --version) != *HYDRA* ]] || foreign=OMPI_COMM_WORLD_SIZE
    fails_with 2 "3 processes were started, but they cannot find each other" \
        env "$foreign=3" gk-kmeans --mpi -k 2 -o out in.csv
    [[ ! -e out ]]
}

@test "--mpi needs a file for every output, since a launcher hides a failed write" {
    need_mpi
    to_full() {
        launched "$@" >/dev/full
    }
    for job in "${jobs[@]:0:3}"; do
        read -r -a words <<<"$job --mpi in.csv"
        fails_with 2 "under --mpi, give -o a file" to_full "${words[@]}"
    done
    fails_with 2 "give --save a file" to_full gk-kmeans -k 2 --mpi -o out --save /dev/stdout in.csv
    fails_with 2 "not both" launched gk-kmeans -k 2 --mpi --no-mpi -o out in.csv
}
