#!/usr/bin/env bats
# --plot in every tool that has it.

load common
load plots

BLUE='#0072b2'
ORANGE='#e69f00'

@test "the README's picture is what gk-kmeans draws, on any kernel and thread count" {
    local flags=(-k 4 --ignore name --label segment --scale standard "$GK_TESTDATA/customers.csv")
    succeeds gk-kmeans --plot a.svg "${flags[@]}"
    assert_equal "$output" "$(gk-kmeans "${flags[@]}")"
    cmp a.svg "$GK_ROOT/docs/customers.svg"
    GK_KERNEL=ref gk-kmeans -j 3 --plot b.svg "${flags[@]}" >/dev/null
    cmp a.svg b.svg
}

@test "rows and centroids lie on the principal components" {
    # (1, 1, 1) plus or minus 5 (0.6, 0.8, 0), 2 (0.8, -0.6, 0) and (0, 0, 1): variances 25, 4, 1.
    rows a,b,c/4,5,1/-2,-3,1/2.6,-0.2,1/-0.6,2.2,1/1,1,2/1,1,0 >in.csv
    succeeds gk-kmeans -k 6 --init first --plot p.svg in.csv
    assert_points "$(drawn p.svg 1 centroids)" '5 0/-5 0/0 2/0 -2/0 0/0 0' 0.01
    assert_same <(drawn p.svg 1 rows | sort) <(drawn p.svg 1 centroids | sort)
    assert_contains "$(texts p.svg)" "Component 1: 83.3% of the variance, mostly b"
    assert_contains "$(texts p.svg)" "Component 2: 13.3% of the variance, mostly a"
}

@test "a cosine centroid lies at the mean of its rows" {
    # The means are (0.6, 0, 0) and (-0.6, 0, 0); the centroids would be at 1 and -1.
    rows a,b,c/3,4,0/-3,0,4/3,-4,0/-3,0,-4 >in.csv
    succeeds gk-kmeans --init <(rows a,b,c/1,0,0/-1,0,0) --metric cosine --plot p.svg in.csv
    assert_points "$(drawn p.svg 1 centroids)" '0.6 0/-0.6 0' 0.01
}

@test "two features are drawn in their own units, and one against the cluster" {
    rows a,b/0,10/8,30/2,10/10,50 >in.csv
    succeeds gk-kmeans -k 2 --init first --scale standard --plot p.svg in.csv
    assert_points "$(drawn p.svg 1 centroids)" '1 10/9 40' 0.05
    succeeds gk-kmeans -k 2 --init first -c a --plot p.svg in.csv
    assert_points "$(drawn p.svg 1 rows | sort -g)" '0 0/2 0/8 1/10 1' 0.02
}

@test "a range of k adds inertia and silhouette" {
    succeeds gk-kmeans -k 2:3 --plot p.svg <<<"$(rows 0/2/10/12/30/32)"
    assert_points "$(drawn p.svg 2 '#222222')" '2 106/3 6' 0.1
    # The mean of 1 - 2/11, 1 - 2/9, 1 - 2/9, 1 - 2/11, 1 - 2/19 and 1 - 2/21.
    assert_points "$(drawn p.svg 3 '#222222' | tail -n 1)" '3 0.8319' 0.002
    assert_contains "$(texts p.svg)" "chosen k | 3 |"
}

@test "gk-knn draws the sorted k-th distances" {
    rows 7/0/3/1 >in.csv
    succeeds gk-knn --self -k 2 --plot p.svg in.csv
    assert_points "$(drawn p.svg 1 $BLUE)" '25 2/50 3/75 3/100 6' 0.02
    assert_contains "$(texts p.svg)" "50% within | 3 | 90% within | 6 |"
    succeeds gk-knn --self -k 2 --radius 3 --plot p.svg in.csv
    assert_points "$(drawn p.svg 1 $BLUE)" '25 2/50 3/75 3' 0.02
    assert_contains "$(texts p.svg)" "4 queries, 1 of them with no such neighbour"
}

@test "--groups draws the nearest neighbour, copies included" {
    succeeds gk-knn --self --groups --radius 5 --plot p.svg <<<"$(rows 0/3/4/4/20)"
    assert_points "$(drawn p.svg 1 $BLUE)" '20 0/40 0/60 1/80 3' 0.02
}

@test "a long stream of queries is sampled evenly, and keeps its extremes" {
    seq 100000 | gk-knn -k 1 --ref <(echo 0) --plot p.svg >/dev/null
    drawn p.svg 1 $BLUE | awk '{ print $1, $2 / 1000 }' >curve
    assert_points "$(sed -n '1p;$p' curve)" '0 0/100 100' 0.03
    assert_equal "$(awk '($1 - $2) ^ 2 > 1' curve)" ""
    (($(wc -c <p.svg) < 50000))
}

@test "learning curves are the report's history" {
    succeeds gk-lrtrain -x name -l segment --solver sgd --epochs 3 -q --report r.json --plot p.svg \
        --test <(head -n 30 "$GK_TESTDATA/customers.csv") "$GK_TESTDATA/customers.csv"
    figures() {
        grep -o "\"$1\": *[-+.0-9e]*" r.json | awk -F: "{ print NR, $2 }" | paste -sd /
    }
    # shellcheck disable=SC2016 # awk's fields
    {
        assert_points "$(drawn p.svg 1 $BLUE)" "$(figures log_loss '$2')" 0.001
        assert_points "$(drawn p.svg 1 $ORANGE)" "$(figures test_log_loss '$2')" 0.001
        assert_points "$(drawn p.svg 2 $BLUE)" "$(figures errors '100 - $2 / 2.4')" 0.05
        assert_points "$(drawn p.svg 2 $ORANGE)" "$(figures test_accuracy '100 * $2')" 0.05
    }
}

@test "rows of no weight do not count towards the drawn accuracy" {
    rows x,y,w/0,a,1/0,a,1/0,a,1/0,b,1/9,b,1/9,a,0/9,a,0/9,a,0 >in.csv
    succeeds gk-lrtrain -l y --weight w --plot p.svg in.csv
    assert_contains "$(texts p.svg)" "training | 80.0% |"
}

@test "gk-eval draws the confusion matrix and ROC, even if a gate fails" {
    rows y,prediction,p_b/b,b,0.9/a,b,0.7/b,b,0.7/b,a,0.4/a,a,0.1 >in.csv
    fails_with 1 accuracy gk-eval -l y --confusion --min accuracy=1 --plot p.svg in.csv
    assert_equal "$(cells p.svg)" "1 1 1 2"
    assert_points "$(drawn p.svg 1 $BLUE)" '0 0/0 0.333/0.5 0.667/0.5 1/1 1' 0.002
    assert_contains "$(texts p.svg)" "b | 0.750 |"
    succeeds gk-eval -l y --plot p.svg <<<"$(rows y,cluster/a,0/a,2/b,1/a,2)"
    assert_equal "$(cells p.svg)" "1 0 2 0 1 0"
}

@test "the smallest of many classes are pooled, and no row is lost" {
    { echo y,prediction && { seq 3000 && seq 2001 2029; } | sed 's/.*/&,&/'; } >in.csv
    succeeds gk-eval -l y --plot p.svg in.csv
    assert_equal "$(cells p.svg | tr ' ' '\n' | grep -nvx 0)" \
        "$(seq 1 31 869 | sed 's/$/:2/' && echo 900:2971)"
    assert_contains "$(texts p.svg)" "2028 | 2029 | 2,971 others"
}

@test "of many classes the confused ones are shown, and of many clusters those that match" {
    { echo y,prediction && seq 77 | sed 's/.*/&,&/' && echo 70,60; } >in.csv
    succeeds gk-eval -l y --plot p.svg in.csv
    assert_contains "$(texts p.svg)" "27 | 60 | 70 | 48 others"
    seq 77 | awk 'BEGIN { print "y,cluster" } { print $1 "," 100 - $1 }' >in.csv
    succeeds gk-eval -l y --plot p.svg in.csv
    assert_equal "$(cells p.svg | tr ' ' '\n' | grep -nvx 0)" \
        "$(seq 1 31 869 | sed 's/$/:1/' && echo 900:48)"
}

@test "many rows, clusters and curves stay under 1 MB" {
    awk 'BEGIN { for (i = 0; i < 6000; i++) print i % 97, i % 89, i % 83 }' >rows.txt
    gk-kmeans -q -k 2500 --init first --max-iter 0 --plot clusters.svg rows.txt >/dev/null
    assert_equal "$(drawn clusters.svg 1 rows | wc -l)" 5000
    awk 'BEGIN {
        printf "y,prediction"
        for (c = 0; c < 60; c++) printf ",p_%d", c
        for (i = 0; i < 1200; i++) {
            printf "\n%d,%d", i % 60, i % 59
            for (c = 0; c < 60; c++) printf ",%.4f", rand()
        }
    }' | gk-eval -q -l y --plot classes.svg >/dev/null
    assert_contains "$(texts classes.svg)" "next 43 of 53"
    (($(wc -c <clusters.svg) < 1000000 && $(wc -c <classes.svg) < 1000000))
    well_formed ./*.svg
}

@test "names stay text" {
    local odd=$'<a>&]]>\x01\xef\xbf\xbf' long
    long=$(printf 'é%.0s' {1..3000})
    printf '%s\n' "$odd,$long" 1,2 3,4 | gk-kmeans -k 1 --plot clusters.svg >/dev/null
    printf '%s\n' y,prediction "$long,$odd" "$odd,$long" |
        gk-eval -q -l y --plot classes.svg >/dev/null
    rows $'y,prediction/\xc3,\xed\xa0\x80' | gk-eval -q -l y --plot bytes.svg >/dev/null
    assert_contains "$(texts bytes.svg)" '���'
    for file in clusters.svg classes.svg; do
        assert_contains "$(texts $file)" '&lt;a&gt;&amp;]]&gt;��'
        assert_contains "$(texts $file)" 'éé…'
    done
    rows "y,prediction/${long:0:80}end,a" | gk-eval -q -l y --plot ends.svg >/dev/null
    assert_contains "$(texts ends.svg)" 'éend'
    well_formed ./*.svg
}

@test "constant, extreme and empty results are drawn" {
    gk-kmeans -q -k 2 --plot 1.svg <<<"$(rows 1,2,3/1,2,3)"
    gk-kmeans -q -k 2 --plot 2.svg <<<"$(rows 1e150,1e-320/-1e150,0/0,0)"
    gk-kmeans -q -k 2 --plot 3.svg <<<"$(rows 1e150,0,1/-1e150,0,2/0,0,3)"
    gk-knn -q --self --plot 4.svg <<<1
    gk-lrtrain -q -l 2 --max-iter 0 --plot 5.svg <<<"$(rows x,y/1,a/2,b)"
    gk-eval -q -l y --plot 6.svg <<<"$(rows y,prediction/a,)"
    assert_equal "$(grep -lE 'nan|inf' ./*.svg)" ""
    well_formed {1..6}.svg
}

@test "a picture is refused early, and never replaces a file in a run that fails" {
    rows x,cluster/1,0/2,0/8,1 >in.csv
    echo old >p.svg
    fails_with 2 "--plot needs the true classes" gk-eval --internal --plot p.svg in.csv
    fails_with 2 "--plot does not apply" gk-eval --truth in.csv --plot p.svg in.csv
    cp in.csv table
    fails_with 2 "--plot would replace the input" gk-kmeans -k 1 -c x --plot table table
    fails_with 2 "name the same file" gk-knn --self -o p.svg --plot p.svg in.csv
    fails_with 2 "unknown option" gk-predict --plot p.svg in.csv
    for command in "gk-kmeans -k 1 -b" "gk-knn --self -k 1" "gk-lrtrain -l cluster" "gk-eval -l x"; do
        read -ra words <<<"$command"
        fails_with 4 "cannot write" "${words[@]}" -o /dev/full --plot p.svg in.csv
        fails_with 4 "cannot write" "${words[@]}" -o p.svg --plot /dev/full in.csv
    done
    assert_equal "$(<p.svg)" old
}

@test "gk-knn still draws when its output is cut short" {
    seq 200000 | gk-knn -k 1 --ref <(echo 0) --plot p.svg | head -n 1 ||
        assert_equal "${PIPESTATUS[1]}" 141
    well_formed p.svg
}

@test "--plot does not take a data file's name" {
    rows x/1/2 | tee a.csv >b.csv
    fails_with 2 "the name of an SVG file" gk-kmeans -k 1 --plot a.csv b.csv
    cmp a.csv b.csv
}

@test "a far row does not flatten the distances" {
    { seq 300 && echo 1000300; } | gk-knn -q --self -k 1 --plot far.svg >/dev/null
    assert_contains "$(texts far.svg)" "greatest, off the top | 1e+06"
    assert_contains "$(texts far.svg)" " 1.5 | "
}

@test "a positive class adds precision against recall, with its thresholds, and calibration" {
    rows label,prediction,p_1/0,0,0.05/1,0,0.35/0,0,0.38/1,1,0.85 >in.csv
    succeeds gk-eval --threshold 0.3 --plot scores.svg in.csv
    for text in "Precision against recall" 0.833 "in use" Calibration "0.3 to 0.4"; do
        grep -qF ">$text<" scores.svg || fail "the picture lacks $text"
    done
    succeeds gk-eval --score p_1 --plot scores.svg in.csv
    assert_equal "$(grep -cE '>(Precision against recall|Calibration|Confusion matrix)<' scores.svg)" 1
}
