#!/usr/bin/env bats
# A column that has gone blank, or been recoded, since a model was made.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load models

# table ROWS MISSING UNSEEN: x is NA in the first MISSING rows, and colour is new in the last UNSEEN.
table() {
    awk -v rows="$1" -v missing="$2" -v unseen="$3" 'BEGIN { print "x,colour,label"
        for (i = 0; i < rows; i++)
            print (i < missing ? "NA" : i % 7) "," (i >= rows - unseen ? "rouge" : i % 3 ? "red" : "blue") \
                "," i % 2 }'
}

fit() {
    gk-lrtrain --missing mean --categorical colour -o model.gk "$1"
}

@test "a feature that is always missing, or a category always unseen, is exit 3 in every tool" {
    table 200 0 0 >train.csv
    fit train.csv
    gk-kmeans -q -k 2 --missing mean --categorical colour --save clusters.gk train.csv >/dev/null
    table 100 100 0 >blank.csv
    table 100 0 100 >recoded.csv
    for command in 'gk-predict -m model.gk' 'gk-predict -m clusters.gk' 'gk-eval -m model.gk' \
        'gk-eval --internal -m clusters.gk' 'gk-knn --missing mean --categorical colour --ref train.csv'; do
        read -ra words <<<"$command"
        fails_with 3 'column "x" is missing in 100 of 100 rows' "${words[@]}" -o out.csv blank.csv
        assert_contains "$stderr" --max-drift
        fails_with 3 'column "colour" is of a category that was never seen in 100' \
            "${words[@]}" -o out.csv <recoded.csv
        [[ ! -e out.csv ]]
        succeeds "${words[@]}" -q --max-drift 1 blank.csv
    done
}

@test "drift is a share of at least 100 rows, above the training file's" {
    fit <(table 200 60 0)
    succeeds gk-predict -m model.gk <(table 99 99 0)
    succeeds gk-predict -m model.gk <(table 100 79 0)
    fails_with 3 "81 of 100 rows, against 30% when" gk-predict -m model.gk <(table 100 81 0)
    fails_with 3 "41 of 100" gk-predict -m model.gk --max-drift 0.1 <(table 100 41 0)
    succeeds gk-predict -q -m model.gk <(table 100 0 50)
    fails_with 3 "51 of 100" gk-predict -m model.gk <(table 100 0 51)
}

@test "drift is judged on the whole stream, so sorted input and skipped rows pass" {
    fit <(table 200 0 0)
    succeeds gk-predict -m model.gk <(table 150 150 0) <(table 200 0 0)
    assert_equal "${#lines[@]}" 351
    succeeds gk-predict -m model.gk --missing skip <(table 400 300 0)
}

@test "a model of format 1, which does not know its share, refuses only a wholly blank column" {
    fit <(table 200 0 0)
    edited model.gk 's/model 2/model 1/; /^imputed/d' >old.gk
    succeeds gk-predict -m old.gk <(table 100 99 0)
    fails_with 3 "100 of 100" gk-predict -m old.gk <(table 100 100 0)
}

@test "the report counts each column's missing values and unseen categories" {
    fit <(table 200 0 0)
    for tool in gk-predict gk-eval; do
        "$tool" -q -m model.gk --report report.json <(table 100 7 9) >/dev/null
        assert_equal "$(jq -c .drift report.json)" \
            '[{"column":"x","missing":7,"unseen":0},{"column":"colour","missing":0,"unseen":9}]'
    done
}
