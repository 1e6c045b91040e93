#!/usr/bin/env bats
# gk-predict with a classifier, and the models that it and gk-eval refuse.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load models

setup() {
    common_setup
    classifier 'no yes' '1 0' >two.gk
    classifier 'a b c' '1000 0' '999 0' '-1000 0' >three.gk
}

large_scores() {
    succeeds gk-predict -m three.gk --proba --verify 2 <(rows x/1/-1e305)
    assert_equal "$output" "x,prediction,confidence,p_a,p_b,p_c
1,a,0.731058579,0.731058579,0.268941421,0
-1e305,c,1,0,0,1"
}

@test "a format 1 classifier gives the probabilities that its numbers imply" {
    rows id,size,colour/1,10,red/2,-3,blue/3,NA,blue/4,7,/5,6.5,green >in.csv
    warns '"green" was not seen' gk-predict -m "$GK_TESTDATA/logistic-v1.gk" --proba -b in.csv
    assert_equal "${lines[0]}" 'row,prediction,confidence,p_apple,"p_pear, green",p_plum'
    expected=$(awk -F, 'NR > 1 {
        size = (($2 == "NA" ? 6 : $2) - 6) / 4 - 0.125
        blue = $3 == "" ? 0 : ($3 == "blue") - 0.25
        red = $3 == "" ? 0 : ($3 == "red") - 0.75
        a = exp(0.25 + 1.5 * size - blue + red)
        b = exp(0.5 + 0.5 * size + 0.25 * blue - 0.5 * red)
        c = exp(-0.75 - 2 * size + 0.75 * blue - 0.5 * red)
        top = a > b && a > c ? a : b > c ? b : c
        name = top == a ? "apple" : top == b ? "\"pear, green\"" : "plum"
        sum = a + b + c
        printf "%d,%s,%.9g,%.9g,%.9g,%.9g\n", NR - 2, name, top / sum, a / sum, b / sum, c / sum
    }' in.csv)
    assert_equal "$(tail -n +2 <<<"$output")" "$expected"
}

@test "scores of 1000, 999 and -1000 do not overflow the softmax" {
    for_each_kernel large_scores
}

@test "a score beyond float64 is exit 3, with its line and column" {
    rows x,kind/1,a/1e306,a >in.csv
    fails_with 3 'in.csv:3: column "x": 1e+306 is so far out that scores' gk-predict -m three.gk in.csv
    fails_with 3 'in.csv:3: column "x"' gk-eval -m three.gk in.csv
    gk-kmeans -k 2 --save k.gk -o /dev/null <(rows x/0/1)
    fails_with 3 'in.csv:3: column "x": 1e+306 is so far out that distances' gk-predict -m k.gk in.csv
}

@test "a tie goes to the earlier class, and a tiny lead still wins" {
    succeeds gk-predict -m two.gk -b <(rows x/0/1e-30/-800)
    assert_equal "$output" "$(rows row,prediction,confidence/0,no,0.5/1,yes,0.5/2,no,1)"
}

@test "--top ranks by score, even where probabilities are 0" {
    succeeds gk-predict -m three.gk --top 3 -b <(rows x/-1/0)
    assert_equal "$output" "row,prediction,confidence,prediction2,confidence2,prediction3,confidence3
0,c,1,b,0,a,0
1,a,0.333333333,b,0.333333333,c,0.333333333"
    warns "only 2 classes" gk-predict -m two.gk --top 5 <(rows x/1)
    assert_equal "${lines[1]}" 1,yes,0.731058579,no,0.268941421
}

@test "--threshold includes its bound, and confidence follows the prediction" {
    succeeds gk-predict -m two.gk --threshold 0.5 <(rows x/0/-1e-9)
    assert_equal "$(cut -d, -f2 <<<"$output" | xargs)" "prediction yes no"
    succeeds gk-predict -m two.gk --threshold 0.2 --top 2 --proba --verify 9 <(rows x/-1/-2)
    assert_equal "${lines[1]}" -1,yes,0.268941421,no,0.731058579,0.731058579,0.268941421
    assert_equal "${lines[2]}" -2,no,0.880797078,yes,0.119202922,0.880797078,0.119202922
}

@test "flags that do not suit the model are usage errors" {
    gk-kmeans -k 1 --save k.gk -o /dev/null <(rows x/0)
    rows x/1 >in.csv
    for flag in --proba --top=2 --threshold=0.5; do
        fails_with 2 "${flag%=*} needs a classifier" gk-predict -m k.gk "$flag" in.csv
    done
    fails_with 2 "needs two classes" gk-predict -m three.gk --threshold 0.5 in.csv
    fails_with 2 "not a probability" gk-predict -m two.gk --threshold 50 in.csv
    fails_with 2 "--top" gk-predict -m two.gk --top 0 in.csv
    fails_with 2 "--model FILE" gk-predict in.csv
    fails_with 2 "both come from standard input" gk-predict -m - <two.gk
    fails_with 2 "would replace the input of --model" gk-predict -m two.gk -o two.gk in.csv
    fails_with 2 "--missing mean needs" gk-predict -m two.gk --missing mean in.csv
    for flag in --label=kinf --ignore=y --id=y; do
        fails_with 2 "${flag#*=}" gk-predict -m two.gk "$flag" in.csv
    done
    fails_with 2 "one of the model's features" gk-predict -m two.gk -l x in.csv
}

@test "features are found by name, and the rest of each row is kept" {
    succeeds gk-predict -m two.gk <(printf 'note;X\r\n"a;b";1,0\r\n')
    assert_equal "$output" $'note;X;prediction;confidence\r\n"a;b";1,0;yes;0,731058579\r'
    fails_with 3 'lacks the feature column "x"' gk-predict -m two.gk <(rows y,kind/1,no)
    fails_with 3 'it has "Report"; see --skip' gk-predict -m two.gk <(rows Report/x/1)
    fails_with 3 ':3: column "x": "12 USD" is not a number' gk-predict -m two.gk <(rows 'x/1/12 USD')
    fails_with 3 "no rows" gk-predict -m two.gk <(rows x)
}

@test "--brief has the id and the label, by default the model's" {
    rows sku,kind,x,other/007,no,1,z >in.csv
    succeeds gk-predict -m two.gk -b --id sku in.csv
    assert_equal "$output" "$(rows sku,kind,prediction,confidence/007,no,yes,0.731058579)"
    succeeds gk-predict -m two.gk -b -l other in.csv
    assert_equal "${lines[1]}" 0,z,yes,0.731058579
}

@test "a clash of names suggests --prefix" {
    rows x,p_no/1,0 >in.csv
    fails_with 2 --prefix gk-predict -m two.gk --proba in.csv
    succeeds gk-predict -m two.gk --proba --prefix m_ in.csv
    assert_equal "${lines[0]}" x,p_no,m_prediction,m_confidence,m_p_no,m_p_yes
}

@test "a class's name stays text" {
    classifier 'a\x22,\x0ab =1+1' '1 0' >odd.gk
    succeeds gk-predict -m odd.gk --top 2 --escape-formulas <(rows x/1)
    assert_equal "$(tail -n +2 <<<"$output")" $'1,\'=1+1,0.731058579,"a"",\nb",0.268941421'
}

@test "the model's policy for missing values holds unless --missing is given" {
    edited two.gk 's/missing error/missing skip/' >skip.gk
    rows x/NA/0 >in.csv
    fails_with 3 "in.csv:2" gk-predict -m two.gk in.csv
    fails_with 3 "in.csv:2" gk-predict -m skip.gk --missing error in.csv
    succeeds gk-predict -m skip.gk --proba --report report.json in.csv
    assert_equal "$output" "$(rows x,prediction,confidence,p_no,p_yes/NA,,,,/0,no,0.5,0.5,0.5)"
    assert_contains "$(tr -d ' \n' <report.json)" '"rows":1,"features":1,"skipped":1,'
}

@test "GK_KERNEL reaches the report, and --device gpu never falls back" {
    GK_KERNEL=ref succeeds gk-predict -m two.gk --report - -o /dev/null <(rows x/1)
    assert_contains "$output" '"kernel": "ref"'
    export CUDA_VISIBLE_DEVICES=
    fails_with 5 "cannot use GPU" gk-predict -m two.gk --device gpu <(rows x/1)
    fails_with 5 "cannot use GPU" gk-eval -m two.gk --device gpu <(rows x,kind/1,no)
    fails_with 5 "cannot use GPU" gk-predict -m "$GK_TESTDATA/kmeans-v1.gk" --device gpu <(rows 1,red)
}

@test "--device gpu uses the card, and gives the CPU's bytes" {
    need_gpu
    cd "$GK_TESTDATA/metrics"
    for job in "logistic-7.gk --proba logistic-7.csv" "logistic-2.gk --proba logistic-2.csv" \
        "euclidean.gk kmeans.csv" "cosine.gk kmeans.csv"; do
        read -ra arguments <<<"$job"
        succeeds gk-predict --device gpu --report "$OLDPWD/report.json" -m "${arguments[@]}"
        assert_equal "$output" "$(gk-predict --device cpu -m "${arguments[@]}")"
        assert_contains "$(cat "$OLDPWD/report.json")" '"kernel": "cuda-'
    done
}

@test "a model that is cut, altered, newer or no model is exit 3, with the reason" {
    rows x,kind/1,no >in.csv
    head -n -2 two.gk >cut.gk
    sed 's/weights 1/weights 2/' two.gk >altered.gk
    edited two.gk 's/gk-model 1/gk-model 3/' >newer.gk
    edited two.gk 's/kind logistic/kind checkpoint/' >snapshot.gk
    classifier 'a b a' '1 0' '2 0' '3 0' >repeated.gk
    classifier 'a b c' '1 0' >short.gk
    : >empty.gk
    for tool in gk-predict gk-eval; do
        fails_with 3 "cut off" "$tool" -m cut.gk in.csv
        fails_with 3 "does not match its checksum" "$tool" -m altered.gk in.csv
        fails_with 3 'has format "3"' "$tool" -m newer.gk in.csv
        fails_with 3 "is a checkpoint, not a model" "$tool" -m snapshot.gk in.csv
        fails_with 3 "repeated.gk:8: bad model: expected class names that differ" \
            "$tool" -m repeated.gk in.csv
        fails_with 3 'short.gk:11: bad model: expected "weights"' "$tool" -m short.gk in.csv
        fails_with 3 "empty" "$tool" -m empty.gk in.csv
        fails_with 3 "not a gk model" "$tool" -m in.csv in.csv
        fails_with 4 absent.gk "$tool" -m absent.gk in.csv
    done
    fails_with 3 "logistic model" gk-kmeans --init two.gk -l kind in.csv
    fails_with 3 "checkpoint" gk-kmeans --init snapshot.gk -l kind in.csv
}

@test "a bad model from a pipe is called standard input" {
    rows x/1 >in.csv
    head -n 3 two.gk >cut.gk
    fails_with 3 "standard input: the model does not end" gk-predict -m - in.csv <cut.gk
}
