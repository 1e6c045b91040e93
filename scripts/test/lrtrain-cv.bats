# gk-lrtrain's cross-validation. With as many groups as folds, each group is a fold, so the figures
# can be those of a scikit-learn 1.9 pipeline under LeaveOneGroupOut: SimpleImputer, StandardScaler,
# OneHotEncoder(handle_unknown="ignore") and LogisticRegression(tol=1e-10).

# shellcheck disable=SC2154 # `run` sets stderr, and lrtrain.bash customers

load common
load lrtrain
load scale

setup() {
    common_setup
    export GK_DEVICE=cpu
}

# sites TOWNS: the sites differ in x, which has holes, and only site 0 has the town "rare".
sites() {
    examples 1400 2 3 | LC_ALL=C awk -F, -v towns="$1" '
        BEGIN { print "site,x,y,town,w,label" }
        {
            site = NR * 7 % 11 % 4
            town = site == 0 && NR % 5 == 0 ? "rare" : "t" int(NR * towns / 1401)
            print site "," (NR % 9 == 0 ? "NA" : $2 + 3 * site) "," $3 "," town "," 1 + NR % 3 "," $1
        }'
}

by_site=(-q --tol 1e-10 --cv 4 --cv-group site --categorical town --missing mean --scale standard)

# assert_candidates NAME NUMBER...
assert_candidates() {
    local found at expected=("${@:2}")
    mapfile -t found < <(candidates "$1")
    assert_equal "${#found[@]}" "${#expected[@]}"
    for at in "${!found[@]}"; do
        assert_near "${found[at]}" "${expected[at]}" 2e-5
    done
}

@test "the folds' scores are those of a pipeline that is fitted to each" {
    train "${by_site[@]}" -C 10,0.01,0.3 -x w --cv-metric roc_auc <(sites 5)
    assert_equal "$(reported folds) $(reported sparse)" "4 false"
    assert_candidates C 0.01 0.3 10
    assert_candidates log_loss 0.632246 0.316552 0.284744
    assert_candidates accuracy 0.839658 0.850434 0.850114
    assert_candidates balanced_accuracy 0.840361 0.851052 0.850632
    assert_candidates f1_macro 0.836443 0.846539 0.848220
    assert_candidates roc_auc 0.958510 0.968322 0.967567
    assert_candidates log_loss_sd 0.039272 0.067613 0.073102
}

@test "so they are with weights, on sparse rows" {
    train "${by_site[@]}" -C 0.01,0.3,10 --weight w <(sites 650)
    assert_equal "$(reported sparse)" true
    assert_candidates log_loss 0.994072 0.904353 0.665123
    assert_candidates accuracy 0.480398 0.563856 0.689623
    assert_candidates balanced_accuracy 0.481457 0.564782 0.690254
    assert_candidates f1_macro 0.421724 0.525431 0.681677
    assert_candidates log_loss_sd 0.030350 0.041644 0.072703
}

@test "the default tolerance leaves the scores within 1e-3 of those" {
    train -q --cv 4 --cv-group site --categorical town --missing mean --scale standard -x w \
        -C 0.01,0.3,10 <(sites 5)
    rough=$(candidates log_loss | tail -n 1)
    train "${by_site[@]}" -C 10 -x w <(sites 5)
    assert_close "$rough" "$(candidates log_loss)" 1e-3
}

@test "the model is that of the best C on all the rows" {
    examples 120 30 2 >in.csv
    train -l 1 --scale standard -C 0.001,0.1,1,1000 in.csv
    best=$(paste <(candidates log_loss) <(candidates C) | LC_ALL=C sort -g | sed -n '1s/.*\t//p')
    assert_equal "$(reported C) $(reported folds)" "$best 5"
    gk-lrtrain -l 1 --scale standard -C "$best" in.csv | assert_same - model.gk
}

@test "the bytes depend on the seed, and not on the threads" {
    words 400 3 >in.svm
    train -q -j 1 -C 0.1,1 --l1-ratio 0.5 in.svm
    first=$(candidates log_loss)
    assert_equal "$(reported sparse)" true
    mv model.gk one.gk # of folds that took turns with the rows, where these will have copies
    train -q -j 3 -C 0.1,1 --l1-ratio 0.5 in.svm
    assert_equal "$(candidates log_loss)" "$first"
    cmp model.gk one.gk
    train -q --seed 1 -C 0.1,1 --l1-ratio 0.5 in.svm
    [[ $(candidates log_loss) != "$first" ]]
}

# With a constant feature a model is the classes' frequencies, so any unevenness would show.
@test "folds are stratified, although the rows are sorted" {
    awk 'BEGIN { print "x,label"; for (i = 0; i < 100; i++) print "1," (i < 10 ? "a" : "b") }' >in.csv
    train --cv 5 in.csv
    assert_candidates log_loss "$(calculate '-0.1 * log(0.1) - 0.9 * log(0.9)')"
    assert_candidates log_loss_sd 0
    assert_candidates accuracy 0.9
}

# Each person's label is arbitrary, so only a leak between folds can predict it.
@test "--cv-group keeps a group's rows together, and is no feature" {
    awk 'BEGIN {
        print "person,who,label"
        for (i = 0; i < 400; i++) print (i % 2 ? i % 40 ".0" : i % 40) ",p" i % 40 "," i % 40 % 3 % 2
    }' | sed '2,41s/\.0//' >in.csv
    train --cv 5 -C 100 --categorical who -x person in.csv
    assert_candidates accuracy 1
    train --cv-group person -C 100 --categorical who in.csv
    assert_candidates balanced_accuracy 0.5
    run -1 grep -c person model.gk
}

@test "-C auto brackets the best value, whatever the columns' units" {
    examples 120 30 2 >in.csv
    train -l 1 -C "$(awk 'BEGIN { for (i = -14; i < 8; i++) printf "1e%d,3e%d,", i, i; print 1e8 }')" in.csv
    best=$(reported C)
    train -l 1 -C auto in.csv
    assert_equal "$(reported C)" "$best"
    words 400 2 >in.svm
    train -C auto --l1-ratio 1 in.svm
    assert_equal "$(candidates nonzero_coefficients | sed -n 1p)" 0
    (($(reported nonzero_coefficients) > 0))
}

@test "a best value at an edge draws a warning, -v prints the table and --plot draws it" {
    warns "the best C, 0.001, is the greatest that was tried" \
        gk-lrtrain -v -C 1e-5,1e-4,1e-3 --scale standard --plot plot.svg "${customers[@]}"
    assert_equal "$(grep -cE '^gk-lrtrain: +(1e-05|0.0001|0.001)( +[0-9.]+){5}$' <<<"$stderr")" 3
    assert_contains "$(<plot.svg)" "5 folds, 3 values of C"
    warns "only under -v" gk-lrtrain --cv 3 "${customers[@]}"
}

@test "-C auto does not warn where it has stopped by itself" {
    seq 40 | awk '{ print $1 + 100 * ($1 > 20) "," ($1 > 20) }' >in.csv
    succeeds gk-lrtrain -l 2 -C auto --report r.json in.csv
    assert_equal "$(jq '.C == .candidates[-1].C' r.json)" true
}

@test "what cannot be cross-validated is refused" {
    for list in 1,,2 1,0 1,auto 1,inf; do
        fails_with 2 "-C: " gk-lrtrain -C "$list" "${customers[@]}"
    done
    fails_with 2 "--cv: " gk-lrtrain --cv 1 "${customers[@]}"
    fails_with 3 "5 folds need as many groups, but there are 3" gk-lrtrain -C 1,2 --cv-group g \
        <(rows g,x,label/a,1,0/b,2,1/c,3,0/a,4,1/b,5,0/c,6,1)
    fails_with 3 'every row of class "1" is in one fold' gk-lrtrain -C 1,2 --cv 2 <(rows x,label/1,0/2,1/3,0)
    fails_with 3 'column "g": the group is empty' gk-lrtrain -C 1,2 --cv-group g <(rows g,x,label/a,1,0/,2,1)
    warns 'class "c" is in one fold, whose model cannot learn' gk-lrtrain -C 1,2 --cv 2 \
        <(rows x,label/1,a/2,b/3,a/4,b/5,c)
    fails_with 6 "no value of C converged" gk-lrtrain -C 1,2 --strict --max-iter 1 "${customers[@]}"
}

@test "ranks make the same folds" {
    need_mpi
    sites 650 >in.csv
    for flags in "--cv-group site --cv 4" "-x site"; do
        read -r -a job <<<"-q --tol 1e-10 -C 0.01,1 --categorical town --missing mean --cv-metric roc_auc $flags in.csv"
        train "${job[@]}"
        mapfile -t losses < <(candidates log_loss)
        mapfile -t areas < <(candidates roc_auc)
        on_ranks 3 gk-lrtrain --report report.json -o model.gk "${job[@]}"
        assert_equal "$(reported ranks)" 3
        assert_candidates log_loss "${losses[@]}"
        assert_candidates roc_auc "${areas[@]}"
    done
}
