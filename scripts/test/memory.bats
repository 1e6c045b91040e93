#!/usr/bin/env bats
# Data beyond --memory. scripts/bench/scale.py measures what stays resident.

# shellcheck disable=SC2154 # `run` sets stderr, and scale.bash the jobs

load common
load lrtrain
load scale

setup_file() {
    make_scale_inputs
}

setup() {
    common_setup
    link_scale_inputs
    mkdir spool
    export TMPDIR=$PWD/spool
    # ASan keeps up to 256 MB of freed memory resident, which would count against the budget.
    export ASAN_OPTIONS=${ASAN_OPTIONS-}:quarantine_size_mb=4
}

# Runs it under the least budget that it asks for.
tightly() {
    local needed
    needed=$(least_budget --memory "$@" --device cpu) || return
    "$@" --device cpu --memory "$needed"
}

# Starts a job that has spooled its rows, and waits for more of them, as the process $held.
start_spooling() {
    mkfifo feed
    gk-kmeans -k 2 -x id --memory 4M -o out.csv feed 2>messages 3>&- &
    held=$!
    exec 8<>feed # so that the input stays open
    { cat in/rows.csv && tail -n +2 in/rows.csv; } >feed 3>&- 8>&- &
    await has_spool
}

has_spool() {
    [[ -n $(find "/proc/$held/fd" -lname "$TMPDIR/*") ]]
}

@test "k-means gives the same bytes under the budget that it asks for" {
    agree same_bytes tightly "${clusterings[@]}"
}

@test "so does a search" {
    agree same_bytes tightly "${searches[@]}"
}

@test "so does training" {
    agree same_bytes tightly "${trainings[@]}" "$descent"
}

@test "rows from a pipe are spooled, and come back byte for byte" {
    gk-kmeans -q -k 1 -x id --memory 4M < <(cat in/rows.csv) >out.csv
    sed -E 's/,(cluster,distance|0,[0-9.]+)\r$/\r/' out.csv | cmp - in/rows.csv
    assert_equal "$(ls -A spool)" ""
}

@test "a spool has no name, so even SIGKILL leaves nothing" {
    start_spooling
    assert_equal "$(ls -A spool)" ""
    kill -9 "$held"
    status=0
    wait "$held" || status=$?
    assert_equal "$status" 137
    assert_equal "$(ls -A spool)" ""
    [[ ! -e out.csv ]]
}

@test "a spool that cannot be made or has no room is exit 4, and the output stays" {
    echo earlier >out.csv
    TMPDIR=$PWD/absent fails_with 4 "cannot spool the rest to $PWD/absent: No such file" \
        gk-kmeans -k 2 -x id --memory 4M -o out.csv in/rows.csv
    limited() {
        ulimit -f 1000
        "$@"
    }
    fails_with 4 "File too large; see TMPDIR" \
        limited gk-kmeans -k 2 -x id --memory 4M -o out.csv in/rows.csv
    assert_equal "$(<out.csv)" earlier
}

@test "a job that fits needs no TMPDIR" {
    TMPDIR=$PWD/absent succeeds gk-kmeans -q -k 2 -x id --memory 1G -o out.csv in/rows.csv
    assert_equal "$(wc -l <out.csv)" "$(wc -l <in/rows.csv)"
}

@test "a budget that is too small says what would do, and that does" {
    job=(gk-kmeans -q -j 16 -k 9000 --init first --max-iter 1 -x id -b -o out.csv in/rows.csv)
    fails_with 5 "this job needs --memory " "${job[@]}" --memory 4M
    [[ ! -e out.csv && $stderr =~ --memory\ ([0-9]+)M,\ not\ 4M ]]
    needed=${BASH_REMATCH[1]}
    fails_with 5 "needs --memory ${needed}M" "${job[@]}" --memory "$((needed - 1))M"
    succeeds "${job[@]}" --memory "${needed}M"
}

@test "a size needs to be one" {
    for size in 0 -1G 1X lots ""; do
        fails_with 2 "--memory" gk-kmeans -k 2 --memory "$size" in/far.csv
        fails_with 2 "--gpu-memory" gk-kmeans -k 2 --gpu-memory "$size" in/far.csv
    done
}

@test "gk-predict and gk-eval take a budget too" {
    gk-lrtrain -x id -l class in/a.csv in/b.csv.gz >model.gk
    for tool in gk-predict gk-eval; do
        "$tool" -m model.gk in/rows.csv >expected
        "$tool" -m model.gk --memory 8M in/rows.csv | assert_same - expected
    done
}

@test "names that outgrow the budget end the job" {
    seq -f 'class%g,a' 200000 | sed 1ilabel,prediction >many.csv
    fails_with 5 "this job has outgrown --memory 4M; it needs at least" gk-eval --memory 4M many.csv
}
