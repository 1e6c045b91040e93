# gk-lrtrain as a command: what it reports, how it fails, and the nightly job.

# shellcheck disable=SC2154 # `run` sets stderr, start_held held, and lrtrain.bash customers

load common
load lrtrain
load metrics

# Splits the customers into train.csv and holdout.csv.
split_customers() {
    awk 'NR == 1 || NR % 4' "$GK_TESTDATA/customers.csv" >train.csv
    awk 'NR == 1 || NR % 4 == 0' "$GK_TESTDATA/customers.csv" >holdout.csv
}

nightly_job() {
    gk-lrtrain --label segment --ignore name --strict --checkpoint night.ckpt train.csv >new.gk &&
        rm night.ckpt &&
        gk-eval --model new.gk --min accuracy=0.9 holdout.csv &&
        mv new.gk live.gk
}

@test "the nightly job replaces the live model only with one that passes" {
    split_customers
    echo old >live.gk
    succeeds nightly_job
    assert_equal "$(gk-predict -b -m live.gk holdout.csv | cut -d, -f3 | sed -n 2,3p)" \
        "$(cut -d, -f6 holdout.csv | sed -n 2,3p)"
    cp live.gk passed.gk

    # An export that mixed up two segments, one that was cut off, and one that never came.
    cp train.csv whole.csv
    sed 's/,student$/,retired/; t; s/,retired$/,student/' whole.csv >train.csv
    fails_with 1 accuracy nightly_job
    head -c -20 whole.csv >train.csv
    fails_with 3 train.csv:181 nightly_job
    rm train.csv
    fails_with 4 train.csv nightly_job
    cmp passed.gk live.gk

    head -n 150 whole.csv >train.csv
    succeeds nightly_job
    run -1 cmp passed.gk live.gk
}

@test "the label is the column label unless a flag says otherwise" {
    train <(rows label,x/b,0/a,1/b,2/a,3)
    assert_contains "$(<model.gk)" 'classes "a" "b"'
    cp coefficients.csv expected.csv
    train --labels <(rows b/a/b/a) <(rows x/0/1/2/3)
    cmp expected.csv coefficients.csv
    fails_with 2 'no column "label"' gk-lrtrain <(rows x,y/1,2)
}

@test "classes sort as numbers only if all are" {
    train <(rows x,label/0,10/1,9/2,10.0/3,-1)
    assert_contains "$(<model.gk)" 'classes "-1" "9" "10"'
    train <(rows x,label/0,10/1,9/2,b/3,Z)
    assert_contains "$(<model.gk)" 'classes "10" "9" "Z" "b"'
}

@test "names in the coefficients are quoted, and guarded if asked" {
    rows '"x, cm",label/0,!/1,@1+1' >in.csv
    train in.csv
    assert_contains "$(<coefficients.csv)" $'\n@1+1,"x, cm",0.'
    train --escape-formulas in.csv
    assert_contains "$(<coefficients.csv)" $'\n\'@1+1,"x, cm",0.'
}

@test "labels that look like mistakes draw a warning" {
    warns "differ only in case" gk-lrtrain <(rows x,label/0,a/1,b/2,B)
    warns 'only one row has the label "retired."' \
        gk-lrtrain -l segment -x name <(sed '2s/$/./' "$GK_TESTDATA/customers.csv")
    warns "30 rows have 30 different labels" gk-lrtrain --labels <(seq 30) <(seq 2 2 60)
}

@test "an id is refused as the label, unless it is called categorical" {
    fails_with 3 'column "name" has 240 different labels in 240 rows' \
        gk-lrtrain -l name -x segment "$GK_TESTDATA/customers.csv"
    succeeds gk-lrtrain -l name --categorical name <(echo x,name && seq 30 | sed 's/.*/&,n&/')
    assert_contains "$output" '"n30"'
}

@test "the report, and a line of -v for each iteration" {
    warns "" gk-lrtrain -v --device cpu --report report.json "${customers[@]}"
    assert_equal "$(for name in device rows features skipped classes solver converged; do
        reported "$name"
    done | paste -sd' ')" "cpu 240 4 0 4 auto true"
    iterations=$(reported iterations)
    (($(reported evaluations) > iterations))
    assert_equal "$(history_of iteration)" "$(seq "$iterations")"
    assert_equal "$(history_of objective | tail -n 1)" "$(reported objective)"
    history_of objective | LC_ALL=C sort -grc
    assert_equal "${#stderr_lines[@]}" "$iterations"
    assert_contains "${stderr_lines[-1]}" "iteration $iterations: objective 10.9953671, log loss 0.04134"
    assert_contains "${stderr_lines[-1]}" ", 4 errors, "
}

@test "--test gives what gk-eval gives the model of each iteration, and changes nothing" {
    examples 1200 4 9 >all.csv
    awk 'NR % 3' all.csv >train.csv
    awk 'NR % 3 == 0' all.csv >holdout.csv
    flags=(-l 1 --solver lbfgs train.csv)
    succeeds gk-lrtrain -q --max-iter 5 --test holdout.csv --test-every 2 --report report.json \
        -o tested.gk "${flags[@]}"
    assert_equal "$(history_of test_accuracy | wc -l)" 3
    place=1
    for iteration in 2 4 5; do
        gk-lrtrain -q --max-iter "$iteration" "${flags[@]}" >model.gk
        succeeds gk-eval -q -m model.gk holdout.csv
        for name in log_loss accuracy top5_accuracy; do
            assert_close "$(history_of "test_$name" | sed -n "${place}p")" "$(metric "$name")" 1e-8
        done
        place=$((place + 1))
    done
    cmp tested.gk model.gk
}

@test "--test under -v, every ten iterations and at the end" {
    warns "" gk-lrtrain -v --solver lbfgs --max-iter 12 --test "$GK_TESTDATA/customers.csv" \
        "${customers[@]}"
    assert_equal "$(grep -o '[0-9]*: test' <<<"$stderr")" "$(rows "10: test/12: test")"
    warns "test log loss 0.04134" gk-lrtrain -v --test "$GK_TESTDATA/customers.csv" "${customers[@]}"
    assert_contains "$stderr" "top-1 0.983333, top-5 1"
    warns "only under -v or in a --report" \
        gk-lrtrain --test "$GK_TESTDATA/customers.csv" "${customers[@]}"
}

@test "a bad --test file stops the run before it trains" {
    fails_with 4 absent.csv gk-lrtrain -v --test absent.csv "${customers[@]}"
    cut -d, -f1-5 "$GK_TESTDATA/customers.csv" >test.csv
    fails_with 2 "--test-labels" gk-lrtrain -v --test test.csv "${customers[@]}"
    cut -d, -f3- "$GK_TESTDATA/customers.csv" >test.csv
    fails_with 3 'lacks the feature column "age"' gk-lrtrain -v --test test.csv "${customers[@]}"
    assert_equal "${#stderr_lines[@]}" 1
}

@test "a loose --tol stops sooner, within that share of the optimum" {
    for solver in auto lbfgs; do
        train --solver "$solver" "${customers[@]}"
        iterations=$(reported iterations)
        train --solver "$solver" --tol 1e-3 "${customers[@]}"
        (($(reported iterations) < iterations))
        assert_objective 10.99536707 1e-3
    done
}

@test "not converging is a warning, or under --strict exit 6 with nothing written" {
    files=(-o model.gk --coefficients coefficients.csv --report report.json)
    fails_with 6 "--max-iter 2 was reached" \
        gk-lrtrain --strict --max-iter 2 "${files[@]}" "${customers[@]}"
    fails_with 6 "separable" gk-lrtrain --strict --l2 0 "${files[@]}" <(rows x,label/-1,a/1,b)
    fails_with 6 "raise --epochs" \
        gk-lrtrain --strict --solver sgd --epochs 1 "${files[@]}" "${customers[@]}"
    assert_equal "$(ls -A)" ""

    warns "not converged: --max-iter 2" gk-lrtrain --max-iter 2 "${files[@]}" "${customers[@]}"
    assert_equal "$(reported converged) $(reported iterations)" "false 2"
    succeeds gk-eval -m model.gk "$GK_TESTDATA/customers.csv"
}

@test "flags that are wrong or contradict each other are exit 2" {
    for flag in -C0 -C-1 --l2=-1 --solver=adam --class-weight=auto --max-iter=-1 --tol=nan \
        --test-every=0 --step=0 --decay=0 --decay=1.5 --batch=0 --replicas=0 --stop-errors=0; do
        name=${flag%%=*}
        fails_with 2 "${name/-C*/-C}: " gk-lrtrain --solver sgd "$flag" "${customers[@]}"
    done
    for flag in --step --decay --batch --epochs --replicas --stop-errors; do
        fails_with 2 "$flag needs --solver sgd" gk-lrtrain "$flag" 1 "${customers[@]}"
    done
    for flag in --test-labels --test-every; do
        fails_with 2 "$flag needs --test" gk-lrtrain "$flag" 1 "${customers[@]}"
    done
    for flag in --coefficients --report; do
        fails_with 2 "$flag and the model cannot both" gk-lrtrain "$flag" - "${customers[@]}"
    done
    fails_with 2 "not both" gk-lrtrain -C 1 --l2 1 "${customers[@]}"
    fails_with 2 "--test needs --test-labels" gk-lrtrain --labels y --test x2 x
    fails_with 2 "only one input" gk-lrtrain --init - </dev/null
    fails_with 2 "--checkpoint needs a file" gk-lrtrain --checkpoint - "${customers[@]}"
}

@test "no output may replace an input or another output" {
    split_customers
    for flag in --output --checkpoint --coefficients --report; do
        for file in train.csv holdout.csv; do
            fails_with 2 "would replace the input" \
                gk-lrtrain -l segment -x name "$flag" "$file" --test holdout.csv train.csv
        done
    done
    fails_with 2 "name the same file" gk-lrtrain -o job --checkpoint job "${customers[@]}"
}

# refuses_rows PART ROWS OPTION...
refuses_rows() {
    rows "$2" >in.csv
    fails_with 3 "$1" gk-lrtrain -o model.gk "${@:3}" in.csv
    [[ ! -e model.gk ]]
}

@test "rows that cannot be trained on are exit 3" {
    refuses_rows "no rows" x,label
    refuses_rows 'every label is "a"' x,label/1,a/2,a
    refuses_rows 'in.csv:3: column "label": the label is missing' x,label/1,a/2,/3,b
    refuses_rows "no row has a label" x,label/1,/2, --missing skip
    refuses_rows 'in.csv:3: column "x": "nan"' x,label/1,a/nan,b
    refuses_rows 'in.csv:2: column "x": "inf"' x,label/inf,a/1,b
    refuses_rows "negative weight" x,w,label/1,1,a/2,-1,b --weight w
    refuses_rows "only one has any weight" x,w,label/1,1,a/2,0,b --weight w
    refuses_rows 'column "x": with values from' x,label/-1e300,a/1e300,b
    refuses_rows "label" x/1/2/3 --labels <(rows a/b)
}

@test "a mapped file that changes during the run is exit 4" {
    examples 60 3 2 | float32 >in.f32
    start_held 1 --checkpoint job.ckpt -o model.gk --width 4 -l 1 in.f32
    await test -s job.ckpt
    rows 0,1,2,3 | float32 >>in.f32
    exec 9<messages 8>&-
    assert_contains "$(tr -d '\0' <&9)" "in.f32 changed while it was being read"
    ended=0
    wait "$held" || ended=$?
    assert_equal "$ended" 4
    [[ ! -e model.gk ]]
}

@test "a failed write is exit 4, and leaves the old model" {
    for flag in --output --coefficients --report --checkpoint; do
        fails_with 4 "/dev/full: cannot write" gk-lrtrain "$flag" /dev/full "${customers[@]}"
        fails_with 4 "absent/file: cannot write" gk-lrtrain "$flag" absent/file "${customers[@]}"
    done
    fails_with 4 "standard output: cannot write" \
        bash -c 'gk-lrtrain "$@" >/dev/full' - "${customers[@]}"

    examples 200 20 10 >in.csv
    echo old >model.gk
    for flag in --seed=0 --coefficients=coefficients.csv --checkpoint=job.ckpt; do
        fails_with 4 "File too large" \
            bash -c 'ulimit -f 1; gk-lrtrain "$@"' - -l 1 -o model.gk "$flag" in.csv
        assert_equal "$(ls -A) $(<model.gk)" "$(rows "in.csv/model.gk old")"
    done
}

# into_closed_pipe OPTION...: prints the exit status.
into_closed_pipe() {
    rm -f pipe
    mkfifo pipe
    # shellcheck disable=SC2094 # the first lets the second open without waiting for a reader
    gk-lrtrain "$@" 8<>pipe >pipe 8<&- || echo $?
}

@test "a closed pipe ends the tool quietly, with its files safe" {
    train "${customers[@]}"
    succeeds into_closed_pipe --coefficients kept.csv --report first.json "${customers[@]}"
    assert_equal "$output $(tail -n 1 first.json)" "141 }"
    cmp coefficients.csv kept.csv

    succeeds into_closed_pipe --coefficients - -o kept.gk --report second.json "${customers[@]}"
    assert_equal "$output $(tail -n 1 second.json)" "141 }"
    cmp model.gk kept.gk
}
