# Jobs whose answers must not depend on how their rows are cut up. Load it after common and lrtrain.

# shellcheck disable=SC2034 # for the tests

# Their inputs are in in/, and every file that they write is in out/.
clusterings=(
    "gk-kmeans -k 9 --id id -l class --max-iter 8 --restarts 2 --refine 2 --save out/model --plot out/plot.svg in/rows.csv"
    "gk-kmeans -k 5 -x id -l class --weight x1 --metric cosine --scale standard --init random --restarts 1 --refine 0 -b in/a.csv in/b.csv.gz"
    "gk-kmeans -k 40 -f f32 --width 21 --init first --max-iter 5 --centroids out/centroids.npy in/rows.f32"
    "gk-kmeans --init in/far.csv -c x1,x2 --max-iter 4 --refine 0 in/rows.csv"
)
searches=(
    "gk-knn -k 7 --id id -l class --ref in/rows.csv in/queries.csv"
    "gk-knn --radius 1.5 --id id -l class --scale standard --ref in/rows.csv in/queries.csv"
    "gk-knn -k 5 --vote -x id -l class --metric cosine --ref in/rows.csv in/queries.csv"
    "gk-knn --self -k 2 -c x1,x2,x3 --id id in/a.csv"
)
trainings=(
    "gk-lrtrain -x id -l class in/a.csv in/b.csv.gz"
    "gk-lrtrain -l 1 -f f32 --width 21 --class-weight balanced in/rows.f32"
)
descent="gk-lrtrain -x id -l class --scale standard --solver sgd --replicas 3 in/rows.csv"

# The rows are sorted by class, and some ids hold line breaks, so a careless cut shows.
make_scale_inputs() {
    local in=$BATS_RUN_TMPDIR/scale-inputs
    mkdir "$in"
    examples 24000 20 3 >"$in/plain.csv"
    {
        echo "id,class,$(seq -s, -f x%g 20)"
        awk '{ printf NR % 3 ? "r%d,%s\r\n" : "\"r%d\r\n0,\"\"\r\n\",%s\r\n", NR, $0 }' "$in/plain.csv"
    } | sed '1s/$/\r/' >"$in/rows.csv"
    head -n 10001 "$in/rows.csv" >"$in/a.csv"
    sed 2,10001d "$in/rows.csv" | gzip -1 >"$in/b.csv.gz"
    awk 'NR == 1 || (NR % 400 == 2 && /^r/)' "$in/rows.csv" >"$in/queries.csv"
    awk 'NR % 12 == 0' "$in/plain.csv" | float32 >"$in/part.f32"
    for _ in {1..16}; do cat "$in/part.f32"; done >"$in/rows.f32"
    rows x1,x2/5,20/9,30/1000,1000/2000,2000 >"$in/far.csv" # two clusters start empty
}

link_scale_inputs() {
    ln -s "$BATS_RUN_TMPDIR/scale-inputs" in
}

# least_budget FLAG COMMAND...: prints the size that it asks for when FLAG gives it next to nothing.
least_budget() {
    local message
    if message=$("${@:2}" "$1" 1K 2>&1) || [[ ! $message =~ needs\ $1\ ([0-9]+[KMG]), ]]; then
        fail "${*:2}" "did not ask for more $1, but said:" "$message"
        return
    fi
    echo "${BASH_REMATCH[1]}"
}

# write_into FOLDER COMMAND...
write_into() {
    rm -rf out "$1"
    mkdir out
    "${@:2}" -q --verify 50 --report report.json -o out/result 2>stderr </dev/null ||
        fail "${*:2}" "exit $?, with:" "$(<stderr)" || return
    assert_equal "$(<stderr)" ""
    [[ -s out/result ]] || fail "${*:2}" "wrote no result" || return
    mv out "$1"
}

same_bytes() {
    diff -rq plain other
}

# same_objective [SHARE]
same_objective() {
    assert_objective "$plain_objective" "${1:-1e-6}"
}

near_objective() {
    same_objective 1e-3
}

# agree CHECK 'WAY...' JOB...: runs each job plainly, and then as the arguments of each way, which
# is a function. CHECK compares the two.
agree() {
    local job way words plain_objective
    for job in "${@:3}"; do
        read -r -a words <<<"$job"
        write_into plain "${words[@]}" --device cpu
        plain_objective=$(reported objective)
        for way in $2; do
            echo "$way $job" # shown only if the test fails
            write_into other "$way" "${words[@]}"
            "$1"
        done
    done
}

# Lets Open MPI 4, Open MPI 5 and MPICH run more ranks than there are cores, through shared memory
# and as any user. Each ignores the settings of the others.
need_mpi() {
    built_with mpi || skip "built without MPI=1"
    command -v mpirun >/dev/null || skip "no mpirun"
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    export OMPI_MCA_mpi_yield_when_idle=1 OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    export MPIR_CVAR_POLLS_BEFORE_YIELD=1 MPIR_CVAR_ENABLE_HEAVY_YIELD=1
}

# on_ranks COUNT COMMAND...
on_ranks() {
    timeout 120 mpirun --bind-to none -n "$1" "${@:2}" --mpi -j 2
}
