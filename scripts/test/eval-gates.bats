#!/usr/bin/env bats
# Inputs on which a careless metric would flatter the results, or a gate pass.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load metrics
load models

# answered RIGHT UNANSWERED
answered() {
    echo label,prediction
    awk -v right="$1" -v blank="$2" 'BEGIN {
        for (i = 0; i < right + blank; i++) print i % 2 "," (i < right ? i % 2 : "") }'
}

list() {
    rows "query,rank,neighbor,distance/$1"
}

@test "a gate fails when over 5% of the labelled rows have no answer" {
    rows label,prediction/a,a/b,b/a,/b,/a,/b, >in.csv
    fails_with 1 "4 of 6 rows have no answer" gk-eval --min accuracy=0.9 in.csv
    assert_equal "$(metric accuracy)" 1
    succeeds gk-eval -q in.csv
    succeeds gk-eval -q --min accuracy=0.9 --max skipped=4 in.csv
    fails_with 1 "skipped is 4" gk-eval --min accuracy=0.9 --max skipped=3 in.csv
    succeeds gk-eval -q --min accuracy=1 <(answered 95 5)
    fails_with 1 "6 of 100" gk-eval --min accuracy=1 <(answered 94 6)
}

@test "rows without a label are not unanswered, but those that a model or a search skips are" {
    succeeds gk-eval -q --min accuracy=1 <(rows label,prediction/0,0/1,1/,1/,0)
    classifier 'no yes' '1 0' >two.gk
    fails_with 1 "1 of 3 rows have no answer" \
        gk-eval -m two.gk --missing skip --min accuracy=1 <(rows x,kind/-1,no/1,yes/NA,no/NA,)
    fails_with 1 "1 of 2 rows have no answer" \
        gk-eval --truth <(list 0,1,5,0/1,1,6,0) --min recall=1 <(list 0,1,5,0/1,,,)
}

@test "a truth that is shallower than the input is refused, and -k settles it" {
    list 0,1,5,1 >truth.csv
    list 0,1,3,2/0,2,4,3/0,3,5,4 >found.csv
    fails_with 3 "stops at rank 1 and the input at 3" gk-eval --truth truth.csv found.csv
    succeeds gk-eval -q --truth truth.csv -k 1 found.csv
    assert_equal "$(metric recall)" 0
    fails_with 3 "stops at rank 1 and -k is 2" gk-eval --truth truth.csv -k 2 found.csv

    # An index that gives too few neighbours misses the rest.
    succeeds gk-eval --truth found.csv -k 3 <(list 0,1,3,2)
    assert_equal "$(metric recall)" 0.333333333
    fails_with 2 "needs --truth" gk-eval -k 3 found.csv
}

@test "a neighbour that ties with the true k-th is a hit" {
    list 0,1,a,1/0,2,b,2 >truth.csv
    while read -r found recall; do
        succeeds gk-eval -q --truth truth.csv <(list "$found")
        assert_equal "$found $(metric recall)" "$found $recall"
    done <<'END'
0,1,a,1/0,2,c,2 1
0,1,a,1/0,2,c,2.001 0.5
0,1,a,1/0,2,c,1.5 0.5
0,1,a,1/0,2,c, 0.5
0,1,c,2/0,2,c,2 0.5
0,1,b,2/0,2,b,2 0.5
0,1,a,0.5/0,2,c,2 0.5
END
    # A deeper truth knows the tie itself, and overrules what the input claims.
    list 0,1,a,1/0,2,b,2/0,3,c,2/0,4,d,3 >truth.csv
    succeeds gk-eval --truth truth.csv <(rows query,rank,neighbor/0,1,a/0,2,c)
    assert_equal "$(metric recall)" 1
    succeeds gk-eval --truth truth.csv <(list 0,1,a,1/0,2,d,2)
    assert_equal "$(metric recall)" 0.5
}

@test "an exact search of a shuffled reference has recall 1, whichever ties it takes" {
    awk 'BEGIN { for (i = 0; i < 64; i++) print "r" i "," i % 8 "," int(i / 8) }' >grid
    { echo id,x,y && cat grid; } >ref.csv
    { echo id,x,y && tac grid; } >reversed.csv
    gk-knn -k 3 --id id --ref ref.csv ref.csv >truth.csv
    gk-knn -k 3 --id id --ref reversed.csv ref.csv >found.csv
    succeeds gk-eval --truth truth.csv --min recall=1 found.csv
    fails_with 1 "recall is 0." gk-eval --truth truth.csv --min recall=1 <(cut -d, -f1-3 found.csv)
}

@test "probabilities that round to 1 or to 0 do not tie" {
    gk-lrtrain -o model.gk <(rows x,label/-2,0/-1,0/1,1/2,1)
    for test in 22,0/24,0/26,1/28,1 42,0/44,0/46,1/48,1 -48,0/-46,0/-44,1/-42,1; do
        rows "x,label/$test" >in.csv
        succeeds gk-eval -q -m model.gk in.csv
        assert_equal "$(metric roc_auc) $(metric average_precision)" "1 1"
        succeeds gk-eval -q --min roc_auc=1 <(gk-predict --proba -m model.gk in.csv)
        succeeds gk-eval -q --min roc_auc=1 --positive 0 <(gk-predict --proba -m model.gk in.csv)
    done
    succeeds gk-eval -q --min roc_auc=1 -m model.gk <(rows x,label/2200,0/2400,0/2600,1/2800,1)
    succeeds gk-eval -q --min roc_auc=1 -m model.gk <(rows x,label/-2800,0/-2600,0/-2400,1/-2200,1)
    classifier 'a b c' '1 0' '0 0' '-1 0' >three.gk
    for x in 5 500; do
        succeeds gk-eval -q --min roc_auc:a=1 -m three.gk <(rows "x,kind/${x}1,b/${x}2,c/${x}3,a")
    done
}

@test "scores are not predictions" {
    rows label,score/0,0.1/0,0.4/1,0.35/1,0.8 >in.csv
    fails_with 2 --score gk-eval --predicted score in.csv
    fails_with 2 --score gk-eval <(sed 1s/score/prediction/ in.csv)
    succeeds gk-eval --score score in.csv
    assert_equal "$output" "$(rows metric,value/rows,4/skipped,0/roc_auc,0.75/average_precision,0.833333333)"
    succeeds gk-eval <(rows label,prediction/0.5,0.5/1.5,1.5)
}

@test "--score takes numbers of any sign and notation, and a threshold" {
    rows 'label;margin/no;-2,5/no;0,5/yes;-0,5/yes;7/yes;NA' >in.csv
    warns "skipped 1 of 5" gk-eval --score margin --threshold -1 in.csv
    assert_equal "$(metric roc_auc) $(metric recall) $(metric precision)" "0.75 1 0.666666667"
    succeeds gk-eval -q --score margin --thresholds in.csv
    assert_equal "$(cut -d, -f1 <<<"$output" | xargs)" "threshold 7 0.5 -0.5 -2.5"
    fails_with 2 "--threshold makes" gk-eval --score margin --confusion in.csv
    fails_with 2 '--score: ' gk-eval --score margni in.csv
    rows label,s/0,1/1,high >in.csv
    fails_with 3 in.csv:3 gk-eval --score s in.csv
}

@test "a score does not say which class it is high for, unless its name does" {
    rows label,p_fraud,risk/fraud,0.9,0.9/legit,0.1,0.1/legit,0.2,0.2 >in.csv
    fails_with 2 --positive gk-eval --score risk --min roc_auc=0.9 in.csv
    succeeds gk-eval --score p_fraud --min roc_auc=1 in.csv
}

@test "probabilities that add up to more than 1 have no log loss" {
    fails_with 1 "log_loss is nan" gk-eval --max log_loss=0.1 <(rows label,prediction,p_0,p_1/0,0,1,1/1,1,1,1)
}

@test "centroids that coincide but for rounding are passed over" {
    rows x,y,cluster/2,0,0/1,0,1/1,2,2/2,1,1/0,2,0/2,1,0/1,2,1 >in.csv
    for offset in 0 0.1 1000000; do
        awk -F, -v by="$offset" 'NR == 1 { print; next } { printf "%.1f,%s,%s\n", $1 + by, $2, $3 }' in.csv >moved.csv
        succeeds gk-eval --internal moved.csv
        assert_near "$(metric davies_bouldin)" 1.0378 1e-4
    done
}

@test "--report holds the metrics and the gates, also when one fails" {
    fails_with 1 "recall is 0.5" gk-eval --report report.json --min recall=0.6 --min precision:0=0.5 \
        <(rows label,prediction/1,1/1,0/0,0)
    report=$(tr -d ' \n' <report.json)
    assert_contains "$report" '"tool":"gk-eval"'
    assert_contains "$report" '"unanswered":0,"positive":"1","metrics":{"rows":3,'
    assert_contains "$report" '"gates":[{"metric":"recall","min":0.6,"value":0.5,"passed":false},'
    assert_contains "$report" '{"metric":"precision","class":"0","min":0.5,"value":0.5,"passed":true}],"passed":false}'
}
