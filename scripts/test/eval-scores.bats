#!/usr/bin/env bats
# gk-eval on probabilities, with a model, and with --internal.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load metrics
load models

@test "every metric equals scikit-learn's on seeded random cases" {
    cd "$GK_TESTDATA/metrics"
    checked=0
    while IFS=$'\t' read -r command expected; do
        echo "gk-eval $command"
        read -ra arguments <<<"$command"
        succeeds gk-eval -q --json "${arguments[@]}"
        output=$(sed -n 's/^ *"\(.*\)": \([^,]*\),*$/\1,\2/p' <<<"$output")
        assert_equal "$(cut -d, -f1 <<<"$output" | xargs)" \
            "rows skipped $(tr " " "\n" <<<"$expected" | cut -d= -f1 | xargs)"
        for pair in $expected; do
            assert_near "$(metric "${pair%=*}")" "${pair#*=}" 1e-9
        done
        checked=$((checked + 1))
    done <cases.txt
    assert_equal "$checked" 10
}

@test "no digit depends on the order of the rows or on the threads" {
    awk 'BEGIN { srand(1); for (i = 0; i < 30000; i++) {
        p = int(rand() * 999) / 1000
        print int(rand() * 3) "," int(rand() * 3) "," p "," (1 - p) / 4 "," (1 - p) * 0.75
    } }' >rows.csv
    { echo label,prediction,p_0,p_1,p_2 && cat rows.csv; } >a.csv
    { echo label,prediction,p_0,p_1,p_2 && sort rows.csv; } >b.csv
    succeeds gk-eval --json -j 1 a.csv
    assert_contains "$output" roc_auc
    assert_equal "$(gk-eval --json -j 7 b.csv)" "$output"
}

@test "a probability of 0 is clipped" {
    succeeds gk-eval -q <(rows label,prediction,p_a,p_b/a,a,1,0/b,a,1,0)
    assert_equal "$(metric log_loss) $(metric roc_auc)" "18.0218267 0.5"
}

@test "with one class roc_auc is nan, and the other metrics stand" {
    rows label,prediction,p_0,p_1/1,1,0.5,0.5/1,1,0.5,0.5/1,1,0.5,0.5 >in.csv
    warns "roc_auc is undefined" gk-eval in.csv
    assert_equal "$(metric roc_auc) $(metric accuracy) $(metric average_precision)" "nan 1 1"
    assert_equal "$(metric log_loss)" 0.693147181
    fails_with 1 "roc_auc is nan" gk-eval --max roc_auc=1 in.csv
}

@test "a class that the model never saw has probability 0" {
    classifier 'a b' '100 0' >two.gk
    warns 'class "c" is never predicted' gk-eval -m two.gk <(rows x,kind/-9,a/-9,a/9,b/9,c)
    assert_equal "$(metric accuracy) $(metric f1_macro) $(metric top5_accuracy)" \
        "0.75 0.555555556 0.75"
    assert_equal "$(metric log_loss)" 9.01091335 # 52 log(2) / 4
    assert_equal "$(metric roc_auc)" 0.777777778 # the mean of 1, 5/6 and 1/2
}

@test "a class with no true rows is left out of the mean roc_auc" {
    succeeds gk-eval <(rows label,prediction,p_a,p_b,p_c/a,a,0.6,0.3,0.1/b,b,0.1,0.7,0.2)
    assert_equal "$(metric roc_auc) $(metric average_precision)" "1 1"
}

@test "labels match a model's classes as numbers" {
    classifier '2 10' '1 0' >two.gk
    succeeds gk-eval -m two.gk <(rows x,kind/-1,2.0/1,1e1)
    assert_equal "$(metric accuracy) $(metric log_loss) $(metric roc_auc)" "1 0.313261688 1"
}

@test "one column is enough for two classes, before the prediction too" {
    succeeds gk-eval <(rows 'label;p_no;prediction/no;0,75;no/yes;0,25;yes')
    assert_equal "$(metric log_loss) $(metric roc_auc)" "0.287682072 1"
}

@test "a p_ column's name may differ from its class in case" {
    succeeds gk-eval <(rows LABEL,PREDICTION,P_NO,P_YES/no,no,0.75,0.25/yes,yes,0.25,0.75)
    assert_equal "$(metric log_loss)" 0.287682072
    succeeds gk-eval -q <(rows label,prediction,p_A,p_a/a,a,0.25,0.75)
    assert_equal "$(metric log_loss)" 0.287682072
}

@test "other columns that begin with p_ are not probabilities" {
    rows label,prediction,p_name/0,0,Ann/1,1,Bo >in.csv
    succeeds gk-eval in.csv
    assert_equal "$(metric accuracy),$(metric log_loss)" 1,
    fails_with 2 "cannot give log_loss" gk-eval --max log_loss=1 in.csv
    succeeds gk-eval <(rows p_1,label,prediction,confidence/255,1,1,0.9)
    assert_equal "$(metric accuracy),$(metric log_loss)" 1,
}

@test "bad probabilities are named" {
    for cell in 1.5 -0.1 high ''; do
        rows "label,prediction,p_a,p_b/a,,,/a,a,1,0/b,b,0,$cell" >in.csv
        fails_with 3 "in.csv:4: column \"p_b\": \"$cell\" is not a probability" gk-eval in.csv
    done
    succeeds gk-eval -q -x 'p_*' in.csv
    warns "do not add up to 1 in 1 of 2 rows" gk-eval <(rows label,prediction,p_a,p_b/a,a,1,0/b,b,1,1)
    fails_with 3 "more than one column" gk-eval <(rows label,prediction,p_1,p_1.0/1,1,1,0)
}

@test "gk-predict's output scores as --model does, under a prefix too" {
    cd "$GK_TESTDATA/metrics"
    for view in --confusion --per-class; do
        assert_equal "$(gk-eval -q "$view" -m logistic-7.gk logistic-7.csv)" \
            "$(gk-predict -m logistic-7.gk logistic-7.csv | gk-eval -q "$view" -l truth)"
    done
    succeeds gk-eval -q -m logistic-7.gk logistic-7.csv
    loss=$(metric log_loss)
    area=$(metric roc_auc)
    succeeds gk-eval -q -l truth --predicted m_prediction \
        <(gk-predict -m logistic-7.gk --proba --top 2 --prefix m_ logistic-7.csv)
    assert_near "$(metric log_loss)" "$loss" 2e-8
    assert_equal "$(metric roc_auc)" "$area"
}

@test "--model finds the labels by the model's name, by place, as label, or as told" {
    classifier 'no yes' '1 0' >two.gk
    for table in x,kind/1,yes/-1,no 1,yes/-1,no label,x/yes,1/no,-1; do
        succeeds gk-eval -m two.gk --min accuracy=1 --min rows=2 <(rows "$table")
    done
    succeeds gk-eval -m two.gk -l truth --min accuracy=1 <(rows x,kind,truth/1,no,yes/-1,no,no)
    succeeds gk-eval -m two.gk --labels <(rows yes/no) --min accuracy=1 <(rows 1/-1)
    fails_with 2 'has no column "kind"' gk-eval -m two.gk <(rows x/1)
    fails_with 2 '"truht"' gk-eval -m two.gk -l truht <(rows x,kind/1,no)
}

@test "--model skips what the model would, and gates on probabilities beside a table" {
    classifier 'no yes' '1 0' >two.gk
    rows x,kind/NA,no/1,/1,yes/-1,no >in.csv
    fails_with 3 in.csv:2 gk-eval -m two.gk in.csv
    warns "skipped 2 of 4" gk-eval -m two.gk --missing skip in.csv
    assert_equal "$(metric rows) $(metric skipped) $(metric log_loss)" "2 2 0.313261688"
    fails_with 1 "log_loss is 0.31326" gk-eval -m two.gk --missing skip --confusion --max log_loss=0.3 in.csv
    assert_equal "$output" "$(rows kind,no,yes/no,1,0/yes,0,1)"
}

@test "--internal needs no labels, and leaves out results and skipped rows" {
    rows x/0/2/NA/10/12 | gk-kmeans -k 2 --missing skip --prefix k_ >in.csv
    warns "skipped 1 of 5" gk-eval --internal --missing skip --predicted k_cluster in.csv
    assert_equal "$output" "metric,value
rows,4
skipped,1
silhouette,0.797979798
davies_bouldin,0.2
calinski_harabasz,50"
    warns "skipped 1 of 5" gk-eval --internal <(rows x,cluster/1e9,/1700000000,a/1700000002,a/1700000010,b/1700000012,b)
    assert_equal "$(metric silhouette) $(metric calinski_harabasz)" "0.797979798 50"
}

@test "--internal on degenerate clusterings" {
    warns "only one cluster" gk-eval --internal <(rows x,cluster/1,0/2,0)
    assert_equal "$(metric silhouette) $(metric davies_bouldin)" "nan nan"
    fails_with 1 "a cluster for each row" gk-eval --internal --min silhouette=0 <(rows x,cluster/1,0/2,1)
    succeeds gk-eval --internal <(rows x,cluster/1,0/1,0/1,1/1,1)
    assert_equal "$(metric silhouette) $(metric davies_bouldin) $(metric calinski_harabasz)" "0 0 1"
    fails_with 3 overflow gk-eval --internal <(rows x,cluster/1e200,0/-1e200,0/1,1)
}

@test "flags that contradict one another or the input" {
    classifier 'no yes' '1 0' >two.gk
    rows x,kind,prediction/1,no,no >in.csv
    fails_with 2 "not both" gk-eval -m two.gk --predicted prediction in.csv
    fails_with 2 "--scale does not apply" gk-eval -m two.gk --scale standard in.csv
    fails_with 2 "needs clusters" gk-eval -m two.gk --internal in.csv
    fails_with 2 "needs clusters" gk-eval --internal in.csv
    fails_with 2 "do not apply" gk-eval -m two.gk --truth in.csv in.csv
    fails_with 2 "only --internal and --model" gk-eval -l kind --scale standard in.csv
    fails_with 2 "cannot give silhouette" gk-eval -m two.gk --min silhouette=0 in.csv
    fails_with 2 "cannot give roc_auc" gk-eval -l kind --min roc_auc=0 in.csv
    fails_with 2 "cannot give ari" gk-eval --internal --min ari=0 <(rows x,cluster/1,0)
    fails_with 2 "needs the true classes" gk-eval --internal --confusion <(rows x,cluster/1,0)
}

@test "the layout comes from many rows, where the first would mislead" {
    rows 'label;prediction;p_0,5;p_1,5/0,5;0,5;0,75;0,25/1,5;0,5;0,5;0,5' >in.csv
    succeeds gk-eval -q in.csv
    assert_equal "$(metric rows) $(metric accuracy) $(metric roc_auc)" "2 0.5 1"

    # Alone, the first row's comma might separate thousands.
    classifier 'no yes' '1 -2' >two.gk
    printf 'x\tkind\n1,234\tno\n2,5\tyes\n' >in.tsv
    succeeds gk-eval -m two.gk in.tsv
    assert_equal "$(metric accuracy)" 1
}
