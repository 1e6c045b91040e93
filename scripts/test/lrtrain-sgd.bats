# gk-lrtrain --solver sgd. Optima are scikit-learn's, as in lrtrain-answers.bats.

# shellcheck disable=SC2154 # `run` sets stderr, and lrtrain.bash customers

load common
load lrtrain

setup() {
    common_setup
    examples 600 6 3 >in.csv
    optimum=480.7447509
}

# descend OPTION...: like train, for runs that are too short to converge.
descend() {
    train -q --solver sgd "$@"
}

# from_class_files ROWS CLASSES OPTIMUM
from_class_files() {
    kernel_takes "$2" || return 0
    train --solver sgd --width 7 --label 1 "$2"-classes/*.f32
    assert_equal "$(reported rows) $(reported classes)" "$1 $2"
    assert_objective "$3" 1e-3
}

@test "the defaults train well from a raw file for each class" {
    for classes in 2 3; do
        mkdir "$classes-classes"
        for ((class = 0; class < classes; class++)); do
            examples $((200 * classes)) 6 "$classes" | grep "^$class," | float32 \
                >"$classes-classes/$class.f32"
        done
    done
    for_each_kernel from_class_files 400 2 212.2810962
    for_each_kernel from_class_files 600 3 "$optimum"
}

same_descent() {
    descend -l 1 --epochs 5 --replicas 3 --batch 7 --class-weight balanced in.csv
    [[ $GK_KERNEL != ref ]] || expected=$(reported objective)
    assert_objective "$expected" 1e-6
}

@test "every back end takes the reference code's steps" {
    sed -i 1,77d in.csv
    for_each_kernel same_descent
}

@test "the defaults come near the optimum on separated, unscaled and many classes" {
    train --solver sgd "${customers[@]}"
    assert_objective 10.99536707 0.012
    train --solver sgd -l 1 <(examples 900 8 17)
    assert_objective 1761.631716 1e-3
    train --solver sgd -l 1 -C 0.001 in.csv
    assert_objective 529.7047029 1e-3
}

# With x = -1 and 1 in a single batch and no penalty, the mean gradient at w is -1 / (1 + exp(w)).
@test "--step is a learning rate on standardised columns, and --decay shrinks it" {
    for unit in 1 1000; do
        rows "x,label/-$unit,a/$unit,b" >two.csv
        descend --l2 0 --epochs 1 --step 3 two.csv
        assert_coefficients b "$(calculate "1.5 / $unit")" 0
        descend --l2 0 --epochs 2 --step 3 --decay 0.25 two.csv
        assert_coefficients b "$(calculate "(1.5 + 0.75 / (1 + exp(1.5))) / $unit")" 0
    done
}

# Whichever of those rows a step takes, its gradient is the same.
@test "--batch sets the steps in an epoch, and --replicas take theirs side by side" {
    rows x,label/-1,a/1,b/-1,a/1,b >four.csv
    flags=(--l2 0 --no-intercept --epochs 1 --step 3 four.csv)
    one=1.5
    two=$(calculate "$one + 3 / (1 + exp($one))")
    three=$(calculate "$two + 3 / (1 + exp($two))")
    four=$(calculate "$three + 3 / (1 + exp($three))")
    for case in "4 1 $one" "2 1 $two" "1 1 $four" "1 2 $two" "1 4 $one"; do
        read -r batch replicas expected <<<"$case"
        descend --batch "$batch" --replicas "$replicas" "${flags[@]}"
        assert_coefficients b "$expected" 0
    done
}

@test "replicas of rows that are sorted by class still come near the optimum" {
    train --solver sgd -l 1 --replicas 3 in.csv
    assert_objective "$optimum" 1e-3
}

@test "the report gives the settings, which repeat the run" {
    train --solver sgd -l 1 --epochs 30 in.csv
    assert_equal "$(reported solver) $(reported iterations)" "sgd 30"
    (($(reported evaluations) > 61 && $(reported evaluations) < 70)) # a few check the result
    assert_close "$(calculate "$(reported decay) ^ 30")" 0.01 1e-9
    gk-lrtrain --solver sgd -l 1 --max-iter 30 --step "$(reported step)" --decay "$(reported decay)" \
        --batch "$(reported batch)" --replicas "$(reported replicas)" in.csv | cmp - model.gk
}

@test "--seed decides the shuffle" {
    descend -l 1 --epochs 2 --seed 7 in.csv
    gk-lrtrain -q --solver sgd -l 1 --epochs 2 --seed 7 in.csv | cmp - model.gk
    gk-lrtrain -q --solver sgd -l 1 --epochs 2 in.csv >other.gk
    run -1 cmp other.gk model.gk
}

@test "--stop-errors ends at the first epoch below it" {
    train --solver sgd --stop-errors 9 --step 0.02 "${customers[@]}"
    (($(reported iterations) > 1))
    assert_equal "$(history_of errors | awk '$1 < 9 { print NR }')" "$(reported iterations)"
    warns "errors, not below --stop-errors 1" \
        gk-lrtrain --solver sgd --stop-errors 1 --epochs 3 -l 1 in.csv
}

@test "--tol ends at the first epoch that changes less" {
    descend --tol 0.01 --step 0.02 "${customers[@]}"
    assert_equal "$(history_of objective |
        LC_ALL=C awk 'NR > 1 && (last - $1) ^ 2 <= (0.01 * last) ^ 2 { print NR } { last = $1 }')" \
        "$(reported iterations)"
    warns "above --tol 1e-12" gk-lrtrain --solver sgd --tol 1e-12 --epochs 3 -l 1 in.csv
}

@test "not converging says which flag to change" {
    warns "raise --epochs" gk-lrtrain --solver sgd --epochs 1 "${customers[@]}"
    warns "--epochs 0 allows no training" gk-lrtrain --solver sgd --epochs 0 -l 1 in.csv
    fails_with 6 "overflowed in epoch 1" gk-lrtrain --solver sgd --step 1e308 --l2 0 -l 1 in.csv
    assert_equal "$output" ""
}

@test "-v gives each epoch's loss, errors, time and speed" {
    warns "" gk-lrtrain -v --solver sgd --epochs 3 -l 1 --test in.csv in.csv
    number='[0-9.e+]+'
    assert_equal "$(grep -cE "^gk-lrtrain: epoch [123]: objective $number, log loss $number, \
[0-9]+ errors, $number ms, $number GB/s$" <<<"$stderr")" 3
    assert_equal "$(grep -c "epoch [123]: test log loss" <<<"$stderr")" 3
}
