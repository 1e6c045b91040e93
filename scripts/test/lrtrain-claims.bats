# gk-lrtrain says "converged" only where that is true, and writes no model that was not asked for.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load lrtrain

digits_optimum=17.03 # scikit-learn's

@test "SGD does not claim to have converged far above the optimum" {
    need_data digits.csv
    flags=(--solver sgd -l digit --report report.json -o model.gk "$GK_DATA/digits.csv")
    fails_with 6 "not within 1% of its optimum; raise --epochs" gk-lrtrain --strict "${flags[@]}"
    assert_equal "$(ls -A)" ""
    warns "not within 1% of its optimum; lower --tol" gk-lrtrain --tol 1e-3 "${flags[@]}"
    assert_equal "$(reported converged)" false
    assert_equal "$(calculate "$(reported objective) > 1.01 * $digits_optimum")" 1
}

@test "SGD's verdict changes where its objective crosses 1% above the optimum" {
    examples 600 6 3 >in.csv
    optimum=480.7447509
    verdicts=
    for epochs in 1 2 3 5 8 13 21 34; do
        gk-lrtrain -q --solver sgd --step 0.1 --decay 0.95 --epochs "$epochs" -l 1 in.csv \
            --report report.json >model.gk
        is_near=$(calculate "$(reported objective) <= 1.01 * $optimum")
        assert_equal "$(reported converged)" "$( ((is_near)) && echo true || echo false)"
        verdicts+=$is_near
    done
    assert_contains "$verdicts" 01
}

@test "a stalled solver is exit 6, and leaves the old model" {
    need_data digits.csv
    awk -F, -v OFS=, 'NR == 10 { $20 = 1e30 } NR == 500 { $30 = 1e30 } NR == 900 { $44 = 1e30 } 1' \
        "$GK_DATA/digits.csv" >far.csv
    echo old >model.gk
    for limit in "" --max-iter=500; do
        fails_with 6 "no step that float64 can resolve" gk-lrtrain ${limit:+"$limit"} -l digit -o model.gk far.csv
        assert_contains "$stderr" 'column "pixel_2_3" runs from 0 to 1e+30'
        assert_equal "$(cat model.gk)" old
    done
}

@test "SGD that ends higher than it began is exit 6" {
    fails_with 6 "ended higher than it began; lower --step from 1000" \
        gk-lrtrain --solver sgd --step 1000 --epochs 3 --decay 1 -l 1 <(examples 600 6 3)
    assert_equal "$output" ""
}
