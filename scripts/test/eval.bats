#!/usr/bin/env bats
# gk-eval on predictions and clusters.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load metrics

# noisy_answers COLUMN: 50,000 rows of 30 uneven classes, with answers that are mostly right.
noisy_answers() {
    awk -v column="$1" 'BEGIN {
        print "label," column
        x = 1
        for (i = 0; i < 50000; i++) {
            x = x * 16807 % 2147483647
            label = int(sqrt(x % 900))
            x = x * 16807 % 2147483647
            print label "," (x % 10 < 7 ? label : x % 37)
        }
    }'
}

@test "prediction metrics equal scikit-learn's" {
    noisy_answers prediction >scored.csv
    warns 'class "30" and 6 more are never the true class' gk-eval scored.csv
    assert_equal "$output" "metric,value
rows,50000
skipped,0
accuracy,0.70784
balanced_accuracy,0.711427106
precision_macro,0.548766989
recall_macro,0.576832788
f1_macro,0.546629614
mcc,0.696457717"
}

@test "cluster metrics equal scikit-learn's, from a pipe and at any thread count" {
    for threads in 1 2 7; do
        succeeds gk-eval -j "$threads" < <(noisy_answers cluster)
        assert_equal "$output" \
            "$(rows metric,value/rows,50000/skipped,0/purity,0.71206/ari,0.54015928/nmi,0.542252899)"
    done
}

@test "a class that is never predicted scores 0" {
    warns 'class "c" is never predicted' gk-eval <(rows label,prediction/a,a/a,a/b,b/c,b)
    assert_equal "$(metric accuracy) $(metric f1_macro) $(metric mcc)" "0.75 0.555555556 0.670820393"
}

@test "with one class the metrics stand" {
    succeeds gk-eval <(rows label,prediction/1,1/1,1/1,1)
    assert_equal "$(metric accuracy) $(metric f1_macro) $(metric mcc)" "1 1 0"
}

@test "degenerate partitions" {
    succeeds gk-eval <(rows label,cluster/0,1/0,1/0,1/0,1)
    assert_equal "$(metric ari) $(metric nmi)" "1 1"
    succeeds gk-eval <(rows label,cluster/0,0/0,1/1,0/1,1)
    assert_equal "$(metric ari) $(metric nmi) $(metric purity)" "-0.5 0 0.5"
}

@test "200,000 classes and 100,000 clusters need no dense table" {
    awk 'BEGIN { print "label,cluster"; for (i = 0; i < 200000; i++) print "n" i "," int(i / 2) }' \
        >pairs.csv
    succeeds gk-eval pairs.csv
    assert_equal "$(metric purity) $(metric ari)" "0.5 0"
    assert_near "$(metric nmi)" "$(awk 'BEGIN { printf "%.12f", 2 * log(1e5) / log(2e10) }')" 1e-9
}

@test "numeric classes merge and sort as numbers" {
    succeeds gk-eval --confusion <(rows label,prediction/10,10.0/9,9/1.0,1/1,9)
    assert_equal "$output" "$(rows label,1,9,10/1,1,1,0/9,0,1,0/10,0,0,1)"
}

@test "text classes sort by bytes, and are quoted where CSV needs it" {
    rows 'kind,cluster/"a,b",1/"say ""hi""",0/B,10/B,2/=1+1,2' >in.csv
    succeeds gk-eval -l kind --confusion --escape-formulas in.csv
    assert_equal "$output" \
        "$(rows "kind,0,1,2,10/'=1+1,0,0,1,0/B,0,0,1,1/\"a,b\",0,1,0,0/\"say \"\"hi\"\"\",1,0,0,0")"
}

@test "--per-class" {
    succeeds gk-eval -q --per-class <(rows label,prediction/a,a/a,a/b,b/c,b)
    assert_equal "$output" "$(rows class,precision,recall,f1,support/a,1,1,1,2/b,0.5,1,0.666666667,1/c,0,0,0,1)"
    fails_with 2 "needs predictions" gk-eval --per-class <(rows label,cluster/a,0)
}

@test "--json keeps every digit" {
    succeeds gk-eval --json <(rows label,cluster/a,0/a,0/b,0)
    assert_equal "$(tr -d ' \n' <<<"$output")" \
        '{"rows":3,"skipped":0,"purity":0.6666666666666666,"ari":0,"nmi":0}'
}

@test "the column's name decides the metrics" {
    rows label,cluster,prediction,km_cluster,guess/no,0,no,0,no/yes,1,yes,1,yes >in.csv
    succeeds gk-eval in.csv
    assert_equal "$(metric accuracy),$(metric ari)" 1,
    succeeds gk-eval --predicted km_cluster in.csv
    assert_equal "$(metric accuracy),$(metric ari)" ,1
    succeeds gk-eval --predicted last in.csv
    assert_equal "$(metric accuracy),$(metric ari)" 1,1
}

@test "spaces around the column's name do not change the metrics" {
    succeeds gk-eval <(rows 'label, Cluster /a,0/b,1')
    assert_equal "$(metric accuracy),$(metric ari)" ,1
}

@test "--label may not point at a result" {
    rows x,kind/0,a/1,a/9,b | gk-kmeans -k 2 -l last >clusters.csv
    fails_with 2 'is the column "distance"' gk-eval -l last clusters.csv
    succeeds gk-eval -l distance clusters.csv
    fails_with 2 "also the column to be scored" \
        gk-eval -l last --min accuracy=0.9 <(rows kind,prediction/a,b)
}

@test "a row taken as the header, or a header taken as a row, is refused" {
    rows cat,cat/cat,dog/dog,dog/dog,cat >bare.csv
    fails_with 3 --no-header gk-eval -l 1 --predicted 2 bare.csv
    succeeds gk-eval -l 1 --predicted 2 --positive dog --no-header bare.csv
    assert_equal "$(metric rows) $(metric accuracy)" "4 0.5"
    fails_with 3 "header is repeated" gk-eval <(rows label,cluster/a,0/label,cluster/b,1)
    warns "both a column's name and a class" gk-eval --header <(rows label,cluster/label,cluster/b,1)
}

@test "classes that differ only in case or spaces are warned of" {
    warns '"Cat" and "cat" differ only' gk-eval <(rows label,cluster/cat,0/Dog,1/Cat,0)
    assert_equal "$(metric purity)" 0.666666667
    warns '"c at" and "cat" differ only' gk-eval <(rows 'label,cluster/cat,0/c at,0')
}

@test "columns without names, several files, and labels from a file" {
    succeeds gk-eval -l 1 --predicted 2 <(rows 0,0/1,1/1,0/0,0)
    assert_equal "$(metric rows) $(metric accuracy)" "4 0.75"
    succeeds gk-eval --positive b <(rows label,prediction/a,a/b,b) <(rows prediction,label/a,a/a,b)
    assert_equal "$(metric rows) $(metric accuracy)" "4 0.75"
    rows row,prediction/0,a/1,b/2,a/3,a >scored.csv
    succeeds gk-eval --positive b --labels <(rows a/b/b/a) scored.csv
    assert_equal "$(metric rows) $(metric accuracy)" "4 0.75"
    fails_with 3 label gk-eval --labels <(rows a/b/b) scored.csv
}

@test "rows with an empty label or result are skipped, with a warning" {
    warns "skipped 2 of 4 rows" gk-eval <(rows label,prediction/a,a/,b/b,/b,b)
    assert_equal "$(metric rows) $(metric skipped) $(metric accuracy)" "2 2 1"
}

@test "NA is a class only in quotes, and is the result of a skipped row among spaces" {
    succeeds gk-eval -q <(rows 'label,prediction/EU,"NA"/EU,EU')
    assert_equal "$(metric rows) $(metric accuracy)" "2 0.5"
    warns "skipped 1 of 3 rows" gk-eval <(rows 'x label cluster/NA a NA/1 a 0/5 b 1')
    assert_equal "$(metric rows) $(metric ari)" "2 1"
}

@test "with nothing to score the metrics are nan, and fail any gate" {
    rows label,prediction/a,/b, >in.csv
    warns undefined gk-eval in.csv
    assert_equal "$(metric accuracy) $(metric mcc)" "nan nan"
    warns undefined gk-eval --json in.csv
    assert_contains "$output" '"accuracy": null'
    fails_with 1 "accuracy is nan" gk-eval --max accuracy=1 in.csv
}

@test "gates include their bound, and the table is written when they fail" {
    rows label,prediction/0,0/0,0/1,1/1,0 >in.csv
    succeeds gk-eval --min accuracy=0.75 --max accuracy=0.75 --min rows=4 --min mcc=-1 in.csv
    fails_with 1 "accuracy is 0.75, which fails --min accuracy=0.8" \
        gk-eval -q --min accuracy=0.8 --max rows=3 -o metrics.csv in.csv
    assert_contains "$stderr" "rows is 4, which fails --max rows=3"
    grep -qx accuracy,0.75 metrics.csv
}

@test "a bad gate is a usage error" {
    rows label,cluster/a,0 >in.csv
    fails_with 2 "cannot give accuracy" gk-eval --min accuracy=0.5 in.csv
    fails_with 2 "cannot give recall" gk-eval --min recall=0.5 in.csv
    fails_with 2 'no metric "pur"' gk-eval --min pur=0.5 in.csv
    fails_with 2 NAME=X gk-eval --min ari in.csv
    fails_with 2 '"90%" is not a finite number' gk-eval --min ari=90% in.csv
}

@test "missing columns, empty input and clashing flags" {
    fails_with 2 --label gk-eval <(rows kind,cluster/a,0)
    assert_contains "$stderr" 'it has "kind", "cluster"'
    fails_with 2 --predicted gk-eval <(rows label,guess/a,0)
    assert_contains "$stderr" 'it has "label", "guess"'
    fails_with 2 species gk-eval -l species <(rows label,cluster/a,0)
    fails_with 3 "" gk-eval </dev/null
    fails_with 3 "" gk-eval <(rows label,cluster)
    fails_with 2 "not both" gk-eval --json --confusion
}

@test "the sample's segments are recovered from gk-kmeans' output" {
    gk-kmeans -k 4 -x name -l segment --scale standard "$GK_TESTDATA/customers.csv" >segmented.csv
    succeeds gk-eval -l segment --min ari=0.9 --min rows=240 segmented.csv
    assert_contains "$output" $'\nrows,240\n'
}
