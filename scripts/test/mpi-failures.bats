#!/usr/bin/env bats
# Whatever goes wrong on one rank ends the whole job, with one message and no partial file.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load lrtrain
load scale
load tables

setup() {
    common_setup
    need_mpi
    export GK_DEVICE=cpu
    mkdir out
    echo earlier >out/result
}

assert_untouched() {
    assert_equal "$(ls -A out) $(<out/result)" "result earlier"
}

# ends_with STATUS PART COMMAND...
ends_with() {
    fails_with "$1" "$2" on_ranks 3 "${@:3}" -o out/result
    # Open MPI 5's launcher adds notices of its own, between rules.
    if [[ $stderr == *prterun* ]]; then
        stderr=$(sed '/^-----/,/^-----/d' <<<"$stderr")
    fi
    assert_equal "$(wc -l <<<"$stderr") line: $stderr" "1 line: $stderr"
    assert_untouched
}

@test "bad data in the last rank's piece of a file is named by its line in the file" {
    examples 20000 10 3 | sed '19000s/,[^,]*$/,oops/' >in.csv
    for tool in "gk-kmeans -k 3" "gk-knn --self" gk-lrtrain; do
        # shellcheck disable=SC2086 # the command's words
        ends_with 3 'in.csv:19000: column "c11": "oops" is not a number' $tool -l 1 in.csv
    done
}

@test "so is a file that is cut off, lacks a column, or is absent" {
    rows x,y/1,2/3,4 >good.csv
    rows x,z/1,2 >other.csv
    seq -f %g,1 10000 | sed 1ix,y | gzip >cut.gz
    truncate -s 9000 cut.gz
    ends_with 3 cut.gz gk-kmeans -k 1 good.csv good.csv cut.gz
    ends_with 3 other.csv gk-kmeans -k 1 good.csv other.csv good.csv
    ends_with 4 "cannot open absent.csv" gk-kmeans -k 1 good.csv absent.csv
}

@test "a mistake that every rank makes is reported once" {
    rows x,y/1,2/3,4 >in.csv
    ends_with 2 "-k" gk-kmeans -k 0 in.csv
    ends_with 2 "standard input is not one" gk-kmeans -k 1
    mkfifo pipe
    ends_with 2 "pipe is not one" gk-kmeans -k 1 --labels pipe in.csv
    ends_with 2 "pipe is not one" gk-kmeans --init pipe in.csv
    ends_with 5 "needs --memory" gk-kmeans -k 1 --memory 1K in.csv
}

@test "a file of labels that does not fit the table is refused" {
    examples 20000 10 3 >in.csv
    seq 19999 >few
    { npy '|u1' '(20001,)' '' && head -c 20001 in.csv; } >many.npy
    { npy '|u1' '(20000,)' '' && head -c 9000 in.csv; } >cut.npy
    { npy '|u1' '(20000,)' '' && head -c 20001 in.csv; } >long.npy
    ends_with 3 "few has 19999 labels, but the table has 20000" gk-lrtrain --labels few in.csv
    ends_with 3 "many.npy has 20001 labels" gk-lrtrain --labels many.npy in.csv
    ends_with 3 "cut off after 9000 labels" gk-lrtrain --labels cut.npy in.csv
    ends_with 3 "goes on after the 20000 labels" gk-lrtrain --labels long.npy in.csv
}

@test "a failed write is exit 4" {
    examples 20000 10 3 >in.csv
    fails_with 4 "No space left" on_ranks 3 gk-kmeans -q -k 2 -o /dev/full in.csv
}

@test "a killed rank ends the job" {
    examples 3000 10 3 >in.csv
    for rank in 0 2; do
        rm -f messages
        # shellcheck disable=SC2016 # the rank's shell expands them
        on_ranks 3 sh -c 'echo $$ >"pid${OMPI_COMM_WORLD_RANK-$PMI_RANK}"; exec "$@"' sh gk-lrtrain \
            -v -l 1 --solver sgd --epochs 100000000 --tol 0 -o out/result in.csv &>messages 3>&- &
        held=$!
        await grep -qs epoch messages
        kill -9 "$(<"pid$rank")"
        status=0
        wait "$held" || status=$?
        # Open MPI ends as a shell would, and MPICH with the signal's number.
        [[ $status == 137 || $status == 9 ]] || fail "exit $status"
        assert_contains "$(<messages)" Killed
        assert_untouched
    done
}

@test "a run without --mpi loads nothing of MPI" {
    LD_DEBUG=files gk-kmeans -k 1 <<<$'1\n2' >/dev/null 2>plain
    rows 1/2 >in.csv
    on_ranks 1 env LD_DEBUG=files gk-kmeans -k 1 in.csv -o /dev/null 2>joined
    grep -q 'file=libmpi' joined
    run -1 grep -E 'file=\S*mpi' plain
}

@test "--mpi says how to get it where it was not built" {
    cp "$GK_BIN/gk-kmeans" .
    fails_with 2 "make MPI=1" ./gk-kmeans -k 1 --mpi in.csv
}
