# gk-lrtrain --init. Optima are scikit-learn's, as in lrtrain-answers.bats.

# shellcheck disable=SC2154 # lrtrain.bash sets customers

load common
load lrtrain
load metrics

# starts_as_scored FILE OPTION...: before any iteration, the loss is that which gk-eval gives
# start.gk on the file.
starts_as_scored() {
    succeeds gk-eval -q -m start.gk "$1"
    local expected
    expected=$(metric log_loss)
    succeeds gk-lrtrain -q --init start.gk --max-iter 0 --report report.json "${@:2}" "$1"
    assert_close "$(history_of log_loss)" "$expected" 1e-8
}

@test "the same rows need almost no iterations" {
    examples 1500 40 8 >in.csv
    for solver in auto lbfgs; do
        for classes in 2 8; do
            grep "^[0-$((classes - 1))]," in.csv >some.csv
            train -l 1 --solver "$solver" some.csv
            cold=$(reported iterations) objective=$(reported objective)
            train -l 1 --solver "$solver" --init model.gk some.csv
            (($(reported iterations) <= cold / 4))
            assert_objective "$objective" 1e-9
        done
    done
}

@test "a model with another scaling gives the same scores, and then this problem's optimum" {
    gk-lrtrain --scale minmax "${customers[@]}" >start.gk
    for scale in none standard; do
        starts_as_scored "$GK_TESTDATA/customers.csv" -l segment -x name --scale "$scale"
    done
    train --init start.gk --scale standard "${customers[@]}"
    assert_objective 27.96573402
}

@test "features are matched by name, on rows with another centre" {
    gk-lrtrain "${customers[@]}" >start.gk
    awk -F, -v OFS=, 'NR < 100 { print $6, $5, $3, $4, $2 }' "$GK_TESTDATA/customers.csv" >in.csv
    starts_as_scored in.csv -l segment
}

@test "new classes start from zero" {
    grep -vE ',(family|retired)$' "$GK_TESTDATA/customers.csv" |
        gk-lrtrain -l segment -x name >start.gk
    warns 'lacks 2 of the classes, such as "family"' \
        gk-lrtrain --init start.gk --report report.json "${customers[@]}"
    assert_objective 10.99536707
}

@test "classes that have gone are dropped" {
    rows x,label/0,a/1,a/2,b/3,a/4,b/5,c/6,b/7,c >three.csv
    gk-lrtrain --coefficients three.txt three.csv >start.gk
    grep -v ',a$' three.csv | gk-lrtrain -q --init start.gk --max-iter 0 \
        --coefficients coefficients.csv >model.gk
    mapfile -t old < <(cut -d, -f3 three.txt)
    assert_coefficients c "$(calculate "${old[5]} - (${old[3]})")" \
        "$(calculate "${old[6]} - (${old[4]})")"
}

@test "a new category starts from zero" {
    rows x,colour,label/0,red,a/1,blue,a/2,red,b/3,blue,a/4,red,b/5,blue,b >in.csv
    gk-lrtrain --categorical colour in.csv >start.gk
    rows 1,green,b/4,green,b >>in.csv
    starts_as_scored in.csv --categorical colour
    train --categorical colour in.csv
    objective=$(reported objective)
    warns 'lacks 1 of the features, such as "colour=green"' \
        gk-lrtrain --init start.gk --categorical colour --report report.json in.csv
    assert_objective "$objective"
}

@test "--no-intercept drops the model's" {
    gk-lrtrain "${customers[@]}" >start.gk
    train --init start.gk --no-intercept "${customers[@]}"
    assert_objective 30.59656011
}

@test "SGD goes on from the model" {
    gk-lrtrain "${customers[@]}" >start.gk
    train --init start.gk --solver sgd --epochs 1 --step 1e-3 "${customers[@]}"
    assert_objective 10.99536707 1e-4
}

@test "a model that has nothing to offer is exit 3" {
    fails_with 3 "needs a classifier" gk-lrtrain --init "$GK_TESTDATA/kmeans-v1.gk" "${customers[@]}"
    fails_with 3 "none of the features" \
        gk-lrtrain --init "$GK_TESTDATA/logistic-v1.gk" "${customers[@]}"
    sed '1!s/$/s/' "$GK_TESTDATA/customers.csv" | gk-lrtrain -l segment -x name >start.gk
    fails_with 3 "none of the classes" gk-lrtrain --init start.gk "${customers[@]}"
}

@test "only the new model may replace the one that it starts from" {
    gk-lrtrain "${customers[@]}" >start.gk
    for flag in --coefficients --report; do
        fails_with 2 "$flag would replace the input of --init" \
            gk-lrtrain --init start.gk "$flag" ./start.gk "${customers[@]}"
    done
    succeeds gk-lrtrain --init start.gk -o start.gk "${customers[@]}"
}
