# gk-lrtrain --checkpoint.

# shellcheck disable=SC2154 # start_held sets held, and lrtrain.bash customers

load common
load lrtrain
load models

setup() {
    common_setup
    examples 1500 40 8 >in.csv
    newton=("${customers[@]}")
    lbfgs=(--solver lbfgs -l 1 in.csv)
    sgd=(-q --solver sgd --decay 0.8 --replicas 3 --max-iter 30 -l 1 in.csv)
}

saved_iterations() {
    if [[ -s job.ckpt ]]; then
        sed -n 's/^iterations //p' job.ckpt
    else
        echo 0
    fi
}

has_saved_more_than() {
    (($(saved_iterations) > $1))
}

# unbroken OPTION...: writes unbroken.gk, and sets $total to its iterations.
unbroken() {
    rm -f job.ckpt model.gk
    succeeds gk-lrtrain --report report.json -o unbroken.gk "$@"
    total=$(reported iterations)
}

# finishes OPTION...: it resumes where the checkpoint is, and ends as the unbroken run did.
finishes() {
    local saved
    saved=$(saved_iterations)
    ((saved > 0 && saved < total))
    succeeds gk-lrtrain --checkpoint job.ckpt --report report.json -o model.gk "$@"
    assert_equal "$(history_of iteration)" "$(seq "$((saved + 1))" "$total")"
    cmp unbroken.gk model.gk
}

# survives_kills KILLS OPTION...: each run is held within three iterations, so it cannot finish.
survives_kills() {
    local kills saved ended
    unbroken "${@:2}"
    for ((kills = 0; kills < $1; kills++)); do
        saved=$(saved_iterations)
        start_held 200 --checkpoint job.ckpt -o model.gk "${@:2}"
        await has_saved_more_than "$saved"
        kill -9 "$held"
        ended=0
        wait "$held" || ended=$?
        assert_equal "$ended" 137
        [[ ! -e model.gk ]]
    done
    finishes "${@:2}"
}

# goes_further STOPS OPTION...: stops at --max-iter up to so many times on the way. That reaches the
# states of the solver that come later than any kill above.
goes_further() {
    local limit stride
    unbroken "${@:2}"
    stride=$((1 + total / ($1 + 1)))
    for ((limit = stride; limit < total; limit += stride)); do
        gk-lrtrain -q --checkpoint job.ckpt -o model.gk "${@:2}" --max-iter "$limit"
        assert_equal "$(saved_iterations)" "$limit"
    done
    finishes "${@:2}"
}

@test "kill -9 on the CPU" {
    survives_kills 3 --device cpu "${newton[@]}"
    survives_kills 8 --device cpu "${lbfgs[@]}"
    survives_kills 8 --device cpu "${sgd[@]}"
}

@test "kill -9 on the GPU" {
    need_gpu
    survives_kills 2 --device gpu "${newton[@]}"
    survives_kills 2 --device gpu "${lbfgs[@]}"
    survives_kills 2 --device gpu "${sgd[@]}"
    GK_KERNEL=cuda-mma survives_kills 2 "${lbfgs[@]}"
}

@test "raising the limit goes on as one run, on the CPU" {
    goes_further 20 --device cpu "${newton[@]}"
    goes_further 30 --device cpu "${lbfgs[@]}"
    goes_further 3 --device cpu "${sgd[@]}"
}

@test "raising the limit goes on as one run, from low precision on the GPU" {
    need_gpu
    GK_KERNEL=cuda-mma goes_further 5 "${lbfgs[@]}"
}

# moves_between KERNEL KERNEL
moves_between() {
    GK_KERNEL=$1 gk-lrtrain -q --checkpoint job.ckpt --max-iter 5 -o model.gk "${lbfgs[@]}"
    GK_KERNEL=$2 warns "made by the kernel \"$1\"" \
        gk-lrtrain --strict --checkpoint job.ckpt --report report.json "${lbfgs[@]}"
    assert_equal "$(history_of iteration | head -n 1)" 6
    assert_objective 131.4011797
    rm job.ckpt
}

@test "another kernel resumes with a warning, and reaches the optimum" {
    moves_between ref cpu
}

@test "so does another device" {
    need_gpu
    moves_between cpu cuda-mma
    moves_between cuda-mma cpu
}

@test "threads, instruction sets, file names and what is written may change" {
    unbroken --device cpu "${lbfgs[@]}"
    GK_KERNEL=cpu-baseline gk-lrtrain -q --checkpoint job.ckpt --max-iter 7 -j 7 -l 1 \
        --solver lbfgs --coefficients coefficients.csv --test in.csv < <(gzip <in.csv) >model.gk
    finishes --device cpu -j 1 "${lbfgs[@]}"
}

@test "a finished job only writes its model again" {
    for solver in auto lbfgs sgd; do
        unbroken --solver "$solver" --checkpoint job.ckpt "${customers[@]}"
        succeeds gk-lrtrain --solver "$solver" --checkpoint job.ckpt --report report.json \
            -o model.gk "${customers[@]}"
        cmp unbroken.gk model.gk
        assert_equal "$(reported iterations)" "$total"
        # SGD measures again how near the optimum it is.
        [[ $solver == sgd ]] || assert_equal "$(reported evaluations)" 0
    done
}

@test "--strict keeps the checkpoint, and an empty file is a fresh start" {
    unbroken "${newton[@]}"
    touch job.ckpt
    fails_with 6 "not converged" gk-lrtrain --strict --checkpoint job.ckpt --max-iter 2 "${newton[@]}"
    finishes "${newton[@]}"
}

# refuses PART OPTION...: and leaves the checkpoint as it was.
refuses() {
    cp job.ckpt before.ckpt
    fails_with 3 "$1" gk-lrtrain --checkpoint job.ckpt -o refused.gk "${@:2}"
    [[ ! -e refused.gk ]]
    cmp before.ckpt job.ckpt
}

@test "other data is refused" {
    rows x,y,w,label/0,5,1,a/1,3,2,b/2,4,1,a/3,1,1,b >in.csv
    succeeds gk-lrtrain --checkpoint job.ckpt --weight w in.csv
    # shellcheck disable=SC2016 # for sed
    for change in 's/^3,/3.0000000001,/' '2s/a$/b/' 's/b$/c/' 's/,2,b/,3,b/' 1s/x/z/ '$d' '2{h;d};3G'; do
        refuses "job.ckpt: the checkpoint was made from other data" --weight w <(sed "$change" in.csv)
    done
    refuses "other data" --ignore w in.csv
    refuses "other data" --weight w --ignore y in.csv
}

@test "other flags are refused" {
    gk-lrtrain -C 2 "${customers[@]}" >start.gk
    succeeds gk-lrtrain --checkpoint job.ckpt "${customers[@]}"
    for flag in -C2 --solver=lbfgs --solver=sgd --tol=1e-3 --no-intercept --class-weight=balanced \
        --scale=standard --missing=mean --init=start.gk --max-iter=1; do
        refuses "the checkpoint was made with other flags" "$flag" "${customers[@]}"
    done

    rm job.ckpt
    succeeds gk-lrtrain -q --checkpoint job.ckpt --solver sgd --epochs 3 "${customers[@]}"
    for flag in --epochs=4 --step=1 --decay=0.5 --batch=5 --replicas=2 --stop-errors=1 --seed=1; do
        refuses "with other flags" --solver sgd --epochs 3 "$flag" "${customers[@]}"
    done
}

@test "a cut or altered checkpoint, a model and any other file are refused" {
    gk-lrtrain --checkpoint whole.ckpt "${customers[@]}" >model.gk
    head -c -20 whole.ckpt >job.ckpt
    refuses "cut" "${customers[@]}"
    sed 's/^errors /errors 1/' whole.ckpt >job.ckpt
    refuses "checksum" "${customers[@]}"
    edited whole.ckpt 's/^parameters [^ ]*/parameters/' >job.ckpt
    refuses "job.ckpt:11: " "${customers[@]}"
    cp model.gk job.ckpt
    refuses "this is a model, not a checkpoint" "${customers[@]}"
    cp in.csv job.ckpt
    refuses "not a gk model" "${customers[@]}"
    fails_with 3 "is a checkpoint, not a model" gk-lrtrain --init whole.ckpt "${customers[@]}"
}

@test "what a kill left of this job's saves is removed, and nothing else" {
    mkdir saves
    gk-lrtrain --checkpoint other.ckpt -C 2 "${customers[@]}" >model.gk
    gk-lrtrain --checkpoint saves/job.ckpt "${customers[@]}" >model.gk
    gone=99999999 # above any process id
    printf '%s' "$(head -n 5 saves/job.ckpt)" >"saves/.gk-$gone-0.tmp"
    cp saves/job.ckpt "saves/.gk-$gone-1.tmp"
    cp other.ckpt "saves/.gk-$gone-2.tmp"
    cp saves/job.ckpt "saves/.gk-$$-3.tmp"
    cp saves/job.ckpt saves/copy.ckpt
    succeeds gk-lrtrain --checkpoint saves/job.ckpt "${customers[@]}"
    assert_equal "$(find saves -type f | sort)" \
        "$(printf 'saves/%s\n' ".gk-$gone-2.tmp" ".gk-$$-3.tmp" copy.ckpt job.ckpt | sort)"
}

# resumes_fixture NAME ITERATIONS OPTION...: gk-lrtrain made the fixture with those options and that
# --max-iter. Users have such files, so never make them again to pass this test.
resumes_fixture() {
    cp "$GK_TESTDATA/checkpoint-$1-v1.ckpt" job.ckpt
    chmod u+w job.ckpt
    train --device cpu --checkpoint job.ckpt "${@:3}" "${customers[@]}"
    assert_equal "$(history_of iteration | head -n 1)" "$(($2 + 1))"
}

@test "checkpoints of the first release resume" {
    resumes_fixture newton 4
    assert_objective 10.99536707
    resumes_fixture lbfgs 8 --solver lbfgs
    assert_objective 10.99536707

    flags=(-q --solver sgd --step 2 --decay 0.8 --batch 16 --replicas 2 --epochs 30)
    train --device cpu "${flags[@]}" "${customers[@]}"
    expected=$(reported objective)
    resumes_fixture sgd 4 "${flags[@]}"
    assert_objective "$expected"
}
