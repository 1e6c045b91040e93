# gk-lrtrain --l1-ratio and --solver newton-cg. The objectives and the counts of coefficients that are
# not zero are those of scikit-learn 1.9's saga with tol=1e-10.

# shellcheck disable=SC2154 # lrtrain.bash sets customers

load common
load lrtrain

setup() {
    common_setup
    export GK_DEVICE=cpu
}

# fits RATIO OBJECTIVE NONZEROS OPTION...
fits() {
    train --l1-ratio "$1" "${@:4}"
    assert_objective "$2" 1e-8
    assert_equal "$(reported nonzero_coefficients)" "$3"
    assert_equal "$(grep -v '(intercept)' coefficients.csv | sed 1d | cut -d, -f3 | grep -cvx 0)" "$3"
}

@test "dense rows get scikit-learn's optimum and its zeros" {
    examples 200 8 2 >two.csv
    examples 300 8 4 >four.csv
    for GK_KERNEL in cpu ref; do
        export GK_KERNEL
        fits 1 94.62734924 8 -C 0.1 --scale standard -l 1 two.csv
        fits 0.5 83.53035699 8 -C 0.1 --scale standard -l 1 two.csv
        # With an even number of classes the lasso has many optima, which differ in their zeros.
        train --l1-ratio 1 -C 0.1 --scale standard -l 1 four.csv
        assert_objective 335.3440224 1e-8
        fits 0.5 310.7507521 25 -C 0.1 --scale standard -l 1 four.csv
    done
}

@test "so do sparse rows, whose model lists nothing else" {
    words 300 2 | sed 's/ 1:100.//' >two.svm
    words 300 3 | sed 's/ 1:100.//' >three.svm
    fits 0.5 88.68207808 161 two.svm
    fits 1 104.2525837 74 two.svm
    assert_equal "$(grep -c ^feature model.gk)" 74
    fits 0.5 167.5780659 377 three.svm
    fits 1 198.9427587 150 three.svm
    assert_equal "$(awk '/^sparse-weights/ { n += (NF - 2) / 2 } END { print n }' model.gk)" 150
    assert_close "$(gk-eval --verify 50 --model model.gk three.svm | sed -n 's/^log_loss,//p')" \
        "$(history_of log_loss | tail -n 1)" 1e-8
}

@test "a penalty that leaves no coefficient gives the classes' frequencies" {
    words 300 2 >two.svm
    train --l1-ratio 1 -C 1e-4 two.svm
    assert_equal "$(reported nonzero_coefficients)" 0
    share=$(awk '{ n += $1 } END { print (n > NR / 2 ? n : NR - n) / NR }' two.svm)
    assert_close "$(gk-predict --model model.gk two.svm | sed -n '2s/.*,//p')" "$share" 1e-5
}

@test "Newton-CG reaches the default solver's optimum, and knows when there is none" {
    train --solver newton-cg "${customers[@]}"
    assert_objective 10.99536707
    warns separable gk-lrtrain --solver newton-cg --l2 0 <(rows x,label/-1,a/1,b)
}

@test "what cannot take an L1 penalty says so" {
    fails_with 2 "a share from 0 to 1" gk-lrtrain --l1-ratio 1.5 "${customers[@]}"
    for solver in lbfgs sgd; do
        fails_with 2 "--l1-ratio needs" gk-lrtrain --l1-ratio 1 --solver "$solver" "${customers[@]}"
    done
    gk-lrtrain --l1-ratio 1 --checkpoint job.ckpt "${customers[@]}" >model.gk
    fails_with 3 "with other flags" gk-lrtrain --l1-ratio 0.9 --checkpoint job.ckpt "${customers[@]}"
}
