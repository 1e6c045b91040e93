# Public data sets whose optimum is known from scikit-learn, on every back end.

load common
load lrtrain
load metrics

# reaches OBJECTIVE CLASSES OPTION...: these are so small that the default solver takes Newton steps
# in float64, so L-BFGS is asked for too. It is what uses low precision.
reaches() {
    local solver
    if ! kernel_takes "$2"; then
        fails_with 5 "GK_KERNEL=$GK_KERNEL cannot train $2 classes" gk-lrtrain "${@:3}"
        return
    fi
    for solver in auto lbfgs; do
        train --solver "$solver" "${@:3}"
        assert_equal "$(reported classes)" "$2"
        assert_objective "$1"
    done
}

@test "iris" {
    need_data iris.csv
    for_each_kernel reaches 28.886317 3 --label species "$GK_DATA/iris.csv"
}

@test "breast cancer, whose columns differ in size by five orders" {
    need_data breast_cancer.csv
    for_each_kernel reaches 53.794611 2 --label diagnosis "$GK_DATA/breast_cancer.csv"
}

@test "digits, which has constant columns and is all but separable" {
    need_data digits.csv
    for_each_kernel reaches 17.032352 10 --label digit "$GK_DATA/digits.csv"
}

@test "red wine, which has a column far from the origin" {
    need_data winequality-red.csv
    for_each_kernel reaches 1517.383985 6 --label quality "$GK_DATA/winequality-red.csv"
}

wine_with_decimal_commas() {
    train --label quality --id Id "$GK_DATA/winequality-red-decimal-comma.csv"
    assert_objective 1517.383985
}

@test "red wine as a spreadsheet saved it" {
    need_data winequality-red-decimal-comma.csv
    for_each_kernel wine_with_decimal_commas
}

@test "Telco's churn, with text columns and gaps, scores as scikit-learn's model does" {
    need_data telco-churn.csv.gz
    gk-lrtrain --label Churn --id customerID --categorical auto --missing skip -o model.gk \
        "$GK_DATA/telco-churn.csv.gz"
    warns "skipped 11 of 7043 rows" gk-eval --model model.gk "$GK_DATA/telco-churn.csv.gz"
    assert_near "$(metric accuracy)" 0.806598 1e-6
    assert_near "$(metric log_loss)" 0.414314 1e-6
    assert_near "$(metric roc_auc)" 0.848146 1e-6
}
