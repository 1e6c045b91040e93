# Sparse rows, L1, Newton-CG and cross-validation on a card give what they give on the CPU, which
# the other files compare with scikit-learn.

load common
load lrtrain
load scale

setup() {
    common_setup
    need_gpu
    words 300 2 >two.svm
    words 300 5 >five.svm
    examples 400 8 3 >dense.csv
}

# same_on_card OPTION...: the objective, and any candidates' log losses.
same_on_card() {
    local objective losses found at
    train -q --device cpu "$@"
    objective=$(reported objective)
    mapfile -t losses < <(candidates log_loss)
    train -q --device gpu "$@"
    [[ $(reported kernel) == cuda-* ]]
    assert_objective "$objective" 1e-8
    mapfile -t found < <(candidates log_loss)
    assert_equal "${#found[@]}" "${#losses[@]}"
    for at in "${!found[@]}"; do
        assert_near "${found[at]}" "${losses[at]}" 2e-5
    done
}

@test "sparse rows, with weights, scaling and categories" {
    same_on_card --weight f1 two.svm
    assert_equal "$(reported sparse)" true
    same_on_card --scale standard --no-intercept five.svm
    towns with holes >towns.csv
    same_on_card --categorical town --missing mean --weight w towns.csv
    assert_equal "$(reported sparse)" true
}

@test "L1 has the same zeros, and a second run the same bytes" {
    sed 's/ 1:100.//' two.svm >in.svm
    same_on_card --l1-ratio 1 in.svm
    assert_equal "$(reported nonzero_coefficients)" 74
    gk-lrtrain --device gpu -j 3 --l1-ratio 1 in.svm | cmp - model.gk
    same_on_card --l1-ratio 0.5 -C 0.1 five.svm
}

@test "dense rows take L1 and Newton-CG" {
    same_on_card --l1-ratio 1 -C 0.01 --scale standard -l 1 dense.csv
    same_on_card --solver newton-cg --precision 32 -l 1 dense.csv
}

@test "cross-validation, for each solver and with imputed cells" {
    same_on_card --tol 1e-10 -C 0.001,0.01,1 --cv 3 --scale standard -l 1 dense.csv
    same_on_card --tol 1e-10 -C 0.01,1 --cv 2 --l1-ratio 0.5 --scale standard -l 1 dense.csv
    same_on_card --tol 1e-10 -C 0.1,1 --cv 2 two.svm
    sed '5~7s/,[^,]*$/,NA/' dense.csv >holes.csv
    same_on_card --tol 1e-10 --cv 2 --missing mean -l 1 holes.csv
}

@test "too low a limit on the card's memory names one that does" {
    job=(gk-lrtrain --device gpu --cv 2 two.svm)
    needed=$(least_budget --gpu-memory "${job[@]}")
    "${job[@]}" --gpu-memory "$needed" | assert_same - <("${job[@]}")
}

@test "a checkpoint resumes to the same bytes, and --verify passes" {
    gk-lrtrain -q --device gpu --max-iter 2 --checkpoint job.ckpt two.svm >early.gk
    train --device gpu --verify 50 two.svm
    gk-lrtrain --device gpu --checkpoint job.ckpt two.svm | assert_same - model.gk
}

@test "hashed features are trained on and scored under --device gpu" {
    sed 's/:/000000:/g' two.svm >hashed.svm
    same_on_card hashed.svm
    assert_same <(gk-predict --device gpu -m model.gk hashed.svm) <(gk-predict -m model.gk hashed.svm)
}

@test "ranks share the card" {
    need_mpi
    train --device cpu --l1-ratio 0.5 five.svm
    objective=$(reported objective)
    on_ranks 2 gk-lrtrain --device gpu --l1-ratio 0.5 --report report.json -o model.gk five.svm
    assert_equal "$(reported kernel)" cuda-direct
    assert_objective "$objective" 1e-8
}
