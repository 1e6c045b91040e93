# gk-lrtrain's optimum under each flag that changes the problem. Unless a test derives its answer,
# that is from scikit-learn 1.9's LogisticRegression, by Newton's method with tol=1e-13.

# shellcheck disable=SC2154 # lrtrain.bash sets customers

load common
load lrtrain
load metrics

# Writes shop.csv: the customers with some visits missing, a region, and weights from 0 to 3.
write_shop() {
    awk -F, -v OFS=, '
        NR == 1 { print $0, "region", "w"; next }
        NR % 11 == 0 { $3 = "NA" }
        { print $0, ($2 > 50 || NR % 5 == 0 ? "north" : NR % 2 ? "east" : "west"), NR % 4 }
    ' "$GK_TESTDATA/customers.csv" >shop.csv
}

# Writes weighted.csv: the customers with those weights.
write_weighted() {
    awk '{ print $0 "," (NR == 1 ? "w" : NR % 4) }' "$GK_TESTDATA/customers.csv" >weighted.csv
}

separable() {
    kernel_takes 2 || return 0
    train -l 2 --no-header in.csv
    GK_KERNEL=ref succeeds gk-predict -m model.gk --proba --no-header in.csv
    assert_near "${lines[2]##*,}" 0.66258419 1e-8

    warns "not converged: the classes are separable" \
        gk-lrtrain -l 2 --no-header --l2 0 -o model.gk in.csv
    GK_KERNEL=ref succeeds gk-eval -m model.gk --positive b --no-header in.csv
    assert_equal "$(metric accuracy)" 1
}

@test "separable rows have an optimum only with a penalty, and a finite model without" {
    rows -1,a/1,b >in.csv
    for_each_kernel separable
}

weighted() {
    train -l segment -x name --weight w --class-weight balanced --solver lbfgs weighted.csv
    assert_objective 12.30249759
}

@test "every back end weighs rows and classes" {
    write_weighted
    for_each_kernel weighted
}

seventeen_classes() {
    if kernel_takes 17; then
        train -l 1 in.csv
        assert_objective 1761.631716
    else
        fails_with 5 "cannot train 17 classes on 8 features" gk-lrtrain -l 1 in.csv
    fi
}

@test "more classes than the fused pass takes" {
    examples 900 8 17 >in.csv
    for_each_kernel seventeen_classes
}

hundreds_of_classes() {
    [[ $GK_KERNEL == cpu || $GK_KERNEL == cuda-* ]] && kernel_takes 300 || return 0
    train -l 1 --scale standard in.csv
    assert_objective 5921.416242
}

@test "hundreds of classes" {
    examples 3000 30 300 >in.csv
    for_each_kernel hundreds_of_classes
}

far_from_the_origin() {
    kernel_takes "$1" || return 0
    train -l 1 --solver lbfgs "far-$1.csv"
    assert_objective "$2"
}

@test "an offset that float32 cannot hold changes only the intercept" {
    for classes in 2 3; do
        examples $((200 * classes)) 6 "$classes" |
            LC_ALL=C awk -F, -v OFS=, '{ $2 = sprintf("%.4f", $2 + 1700000000); print }' \
                >"far-$classes.csv"
    done
    for_each_kernel far_from_the_origin 2 212.2810962
    for_each_kernel far_from_the_origin 3 480.7447509
}

@test "the defaults, and the layout of the coefficients" {
    train "${customers[@]}"
    assert_objective 10.99536707 1e-9
    assert_coefficients student -0.08799676 -0.07610512 -0.1684837 0.001090104 16.80093
    assert_equal "$(head -n 1 coefficients.csv)" class,feature,coefficient,per_sd
    assert_equal "$(tail -n +2 coefficients.csv | cut -d, -f1,2)" \
        "$(printf '%s\n' {family,professional,retired,student},{age,visits,basket,discount_share,\(intercept\)})"
}

@test "of two classes the second is listed" {
    sed '1!s/,family$/,yes/; t; 1!s/,[a-z]*$/,no/' "$GK_TESTDATA/customers.csv" >in.csv
    train -l segment -x name in.csv
    assert_objective 114.2529961
    assert_coefficients yes -0.06063943 0.1070214 0.01761554 3.926227 -4.699082
    assert_coefficients no
}

@test "-C and --l2" {
    train -C 0.05 "${customers[@]}"
    assert_objective 14.62558474
    assert_coefficients student -0.05152478 -0.04422976 -0.1169108 0.000604623 11.39805
    gk-lrtrain --l2 20 "${customers[@]}" | cmp - model.gk

    train --l2 0 -l 1 <(examples 600 6 3)
    assert_objective 480.5994107
}

@test "a weight counts as so many rows" {
    write_weighted
    awk -F, 'NR == 1; NR > 1 { for (i = 0; i < $NF; i++) print }' weighted.csv >repeated.csv
    for arguments in "--weight w weighted.csv" "--ignore w repeated.csv"; do
        # shellcheck disable=SC2086 # several words
        train -l segment -x name $arguments
        assert_objective 13.98969225
        assert_coefficients student -0.07257864 -0.06592487 -0.1712248 0.000861249 15.40197
    done
}

@test "--class-weight balanced" {
    train --class-weight balanced "${customers[@]}"
    assert_objective 10.38937731
    assert_coefficients student -0.08836399 -0.07638927 -0.1662097 0.001082856 16.67684
}

@test "--no-intercept, in the input's units and in scaled ones" {
    train --no-intercept "${customers[@]}"
    assert_objective 30.59656011
    assert_coefficients student 0.4069187 -0.1071281 -0.183894 3.027482 0

    train --no-intercept --scale standard "${customers[@]}"
    assert_objective 63.01567647
    assert_coefficients student -0.05850574 -0.06321713 -0.03099429 1.324604 6.531026
}

@test "--scale changes the penalty, and coefficients stay in the input's units" {
    train --scale standard "${customers[@]}"
    assert_objective 27.96573402
    assert_coefficients student -0.08304826 -0.07756562 -0.02887125 7.376277 5.350286

    train --scale minmax "${customers[@]}"
    assert_objective 113.728182
    assert_coefficients student -0.04101061 -0.03467551 -0.01422851 2.971769 2.734651
    succeeds gk-eval -m model.gk "$GK_TESTDATA/customers.csv"
    assert_near "$(metric log_loss)" 0.27215756 1e-6
}

@test "--categorical" {
    write_shop
    train -l segment -x name,visits,w --categorical region shop.csv
    assert_objective 15.0445411
    assert_coefficients student -0.1361415 -0.1943028 0.001394803 \
        -0.0005367805 0.002773535 -0.002236755 18.06257
    assert_contains "$(<coefficients.csv)" "student,region=north,0.00277"
    succeeds gk-eval -m model.gk shop.csv
    assert_near "$(metric log_loss)" 0.054610573 1e-6
}

@test "--missing" {
    write_shop
    fails_with 3 'shop.csv:11: column "visits"' gk-lrtrain -l segment -x name,region,w shop.csv

    train -q -l segment -x name,region,w --missing skip shop.csv
    assert_equal "$(reported rows) $(reported skipped)" "219 21"
    assert_objective 10.83185837
    assert_coefficients student -0.08865707 -0.07728922 -0.1674794 0.001089343 16.69263

    train -l segment -x name,region,w --missing mean shop.csv
    assert_objective 11.39133094
    assert_coefficients student -0.09370369 -0.06719341 -0.1740387 0.001144993 17.20587
    succeeds gk-eval -m model.gk shop.csv
    assert_near "$(metric log_loss)" 0.043124701 1e-6
}

@test "rows that --missing skip leaves out for their label take their weights with them" {
    write_weighted
    sed -i -e '5i Nobody,99,1,5,0.5,,7' -e '9i Nobody,NA,1,5,0.5,student,7' weighted.csv
    warns "skipped 1 row with a missing label" gk-lrtrain -l segment -x name --weight w \
        --missing skip --report report.json weighted.csv
    assert_equal "$(reported rows) $(reported skipped)" "240 2"
    assert_objective 13.98969225
}
