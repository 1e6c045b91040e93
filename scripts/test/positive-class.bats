#!/usr/bin/env bats
# The positive class and thresholds, in gk-lrtrain, gk-predict and gk-eval.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load metrics
load models

# Fraud is first in byte order, and the rarer class. By p_fraud it ranks third of four.
fraud() {
    rows label,prediction,p_fraud,p_legit/fraud,legit,0.3,0.7/legit,fraud,0.6,0.4
    rows legit,legit,0.4,0.6/legit,legit,0.2,0.8
}

# p(stayed) is the sigmoid of x, so p(churned) is 0.88, 0.5, 0.27 and 0.12.
churn() {
    classifier 'churned stayed' '1 0' >churn.gk
    rows x,kind/-2,churned/0,stayed/1,churned/2,stayed >in.csv
}

predictions() {
    sed 1d <<<"$output" | cut -d, -f3 | xargs
}

@test "the only class with a p_ column is the positive one" {
    fraud | cut -d, -f1-3 >in.csv
    succeeds gk-eval in.csv
    assert_equal "$(metric average_precision) $(metric recall)" "0.333333333 0"
    fails_with 1 "average_precision is 0.333" gk-eval --min average_precision=0.5 in.csv
    succeeds gk-eval --positive legit in.csv
    assert_equal "$(metric recall)" 0.666666667
}

@test "an ungated figure takes the rarer class and says so" {
    warns 'taking "fraud", the rarer class' gk-eval <(fraud)
    assert_equal "$(metric average_precision)" 0.333333333
    warns 'taking "b", the rarer class' gk-eval <(rows label,prediction/a,a/a,b/b,b)
    assert_equal "$(metric precision) $(metric recall) $(metric f1)" "0.5 1 0.666666667"
    succeeds gk-eval --per-class <(fraud)
}

@test "a gate that depends on the positive class does not guess it" {
    fraud >in.csv
    for gate in average_precision precision recall f1; do
        fails_with 2 --positive gk-eval --min "$gate=0" in.csv
        assert_equal "$output" ""
        succeeds gk-eval --positive fraud --min "$gate=0" in.csv
    done
    fails_with 2 --positive gk-eval --threshold 0.3 in.csv
    succeeds gk-eval -q --min roc_auc=0.3 --max brier=0.3 --min accuracy=0.5 in.csv
}

@test "conventional pairs need no flag, whatever their byte order" {
    for pair in 0/1 -1/1 9/10 no/Yes No/yes false/TRUE N/Y f/t; do
        no=${pair%/*} yes=${pair#*/}
        succeeds gk-eval --min recall=0.5 <(rows "label,prediction/$yes,$yes/$yes,$no/$no,$no")
        assert_equal "$pair $(metric precision) $(metric recall)" "$pair 1 0.5"
    done
    fails_with 2 --positive gk-eval --min recall=0 <(rows label,prediction/F,F/M,M)
}

@test "a class that does not exist is refused, with those that do" {
    fails_with 2 'no class "fruad"; the classes are "fraud", "legit"' gk-eval --positive fruad <(fraud)
    fails_with 2 'no class "fruad"' gk-eval --min recall:fruad=0 <(fraud)
    churn
    fails_with 2 'no class "left"' gk-predict -m churn.gk --positive left in.csv
    fails_with 2 'no class "left"' gk-lrtrain -l kind --positive left in.csv
}

@test "a gate may name its class, among any number of them" {
    rows 'label,prediction/a,a/a,x=1/b,b/x=1,x=1' >in.csv
    succeeds gk-eval --min recall:a=0.5 --min f1:b=1 --max precision:x=1=0.5 in.csv
    assert_equal "$(metric recall)" ""
    fails_with 1 'recall of "a" is 0.5, which fails --min recall:a=0.75' gk-eval --min recall:a=0.75 in.csv
    fails_with 2 "there are 3" gk-eval --min recall=0 in.csv
    fails_with 2 "not about one class" gk-eval --min accuracy:a=0 in.csv
    succeeds gk-eval --positive a in.csv
    assert_equal "$(metric recall)" 0.5
    fails_with 1 "is 0.333" gk-eval --min average_precision:fraud=0.5 <(fraud)
}

@test "gk-predict --threshold flags the positive class, or asks for it" {
    churn
    fails_with 2 --positive gk-predict -m churn.gk --threshold 0.2 in.csv
    succeeds gk-predict -m churn.gk --threshold 0.2 --positive churned in.csv
    assert_equal "$(predictions)" "churned churned churned stayed"
    succeeds gk-predict -m churn.gk --threshold 0.2 --positive stayed in.csv
    assert_equal "$(predictions)" "churned stayed stayed stayed"
}

@test "a model keeps its positive class and threshold, for both tools" {
    churn
    fails_with 2 --positive gk-lrtrain -l kind --threshold 0.2 in.csv
    gk-lrtrain -l kind --positive churned --threshold 0.3 -o model.gk in.csv
    assert_equal "$(grep -E '^(positive|threshold)' model.gk)" "$(rows 'positive "churned"/threshold 0.3')"

    edited churn.gk 's/model 1/model 2/; /^classes/a positive "churned"\nthreshold 0.2' >kept.gk
    succeeds gk-predict -m kept.gk in.csv
    assert_equal "$(predictions)" "churned churned churned stayed"
    succeeds gk-predict -m kept.gk --threshold 0.6 in.csv
    assert_equal "$(predictions)" "churned stayed stayed stayed"
    succeeds gk-eval -m kept.gk --min recall=1 in.csv
    assert_equal "$(metric precision)" 0.666666667
    succeeds gk-eval -m kept.gk --confusion in.csv
    assert_equal "$output" "$(rows kind,churned,stayed/churned,2,0/stayed,1,1)"

    # The threshold was chosen for churned, so asking about the other class does not move it.
    succeeds gk-eval -m kept.gk --positive stayed in.csv
    assert_equal "$(metric precision) $(metric recall)" "1 0.5"
}

@test "a positive class and a threshold need a model of two classes, and format 2" {
    rows x,kind/1,a/2,b/3,c >in.csv
    fails_with 2 "needs two classes" gk-lrtrain -l kind --positive a in.csv
    classifier 'a b' '1 0' >two.gk
    edited two.gk '/^classes/a positive "a"' >old.gk
    fails_with 3 old.gk:9 gk-predict -m old.gk in.csv
    edited two.gk 's/model 1/model 2/; /^classes/a positive "c"' >bad.gk
    fails_with 3 "one of the classes" gk-predict -m bad.gk in.csv
    edited two.gk 's/model 1/model 2/; /^classes/a positive "a"\nthreshold 2' >bad.gk
    fails_with 3 "a probability" gk-predict -m bad.gk in.csv
}

@test "gk-eval --threshold scores what gk-predict --threshold predicts" {
    churn
    flags=(--positive churned --threshold 0.5)
    expected=$(gk-predict -m churn.gk "${flags[@]}" in.csv | gk-eval -l kind --confusion)
    assert_equal "$expected" "$(rows kind,churned,stayed/churned,1,1/stayed,1,1)"
    assert_equal "$(gk-eval -m churn.gk "${flags[@]}" --confusion in.csv)" "$expected"
    assert_equal "$(gk-predict -m churn.gk --proba in.csv | gk-eval -l kind "${flags[@]}" --confusion)" \
        "$expected"
    fails_with 2 "--threshold needs a classifier" gk-eval --threshold 0.5 <(rows label,prediction/0,1)
    fails_with 2 "from 0 to 1" gk-eval --threshold 2 <(fraud)
}

@test "--thresholds has a row for each distinct probability" {
    succeeds gk-eval --thresholds <(rows label,prediction,p_1/0,0,0.1/1,0,0.4/0,0,0.4/1,1,0.8)
    assert_equal "$output" "threshold,flagged,precision,recall,f1,false_positive_rate
0.8,1,1,0.5,0.666666667,0
0.4,3,0.666666667,1,0.8,0.5
0.1,4,0.5,1,0.666666667,1"
    fails_with 2 "there are 7" gk-eval --thresholds -m "$GK_TESTDATA"/metrics/logistic-7.{gk,csv}
}

@test "each threshold of the table gives its row's figures back" {
    model=("$GK_TESTDATA"/metrics/logistic-2.{gk,csv})
    positive=$(sed -n 's/^classes "\([^"]*\)".*/\1/p' "${model[0]}")
    gk-eval --thresholds --positive "$positive" -m "${model[@]}" | sed -n '10~20p' >table.csv
    assert_equal "$(wc -l <table.csv)" 5
    while IFS=, read -r threshold _ precision recall f1 _; do
        succeeds gk-eval --threshold "$threshold" --positive "$positive" -m "${model[@]}"
        assert_equal "$(metric precision) $(metric recall) $(metric f1)" "$precision $recall $f1"
    done <table.csv
}
