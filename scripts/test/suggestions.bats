# A mistyped flag, value or column gets a suggestion.

load common

setup() {
    common_setup
    rows height,weight,kind,prediction/1,2,a,a/3,4,b,b >in.csv
}

@test "every tool suggests a flag, and a value" {
    for tool in gk-kmeans gk-knn gk-lrtrain gk-predict gk-eval; do
        fails_with 2 'unknown option "--ouptut"; did you mean --output?' "$tool" --ouptut=x
        fails_with 2 '(did you mean "skip"?)' "$tool" --missing skpi
        fails_with 2 '(did you mean "libsvm"?)' "$tool" --format libsv
    done
    fails_with 2 "did you mean --max-iter?" gk-kmeans --max_iter 3
    fails_with 2 "did you mean --label?" gk-kmeans -label kind in.csv
    fails_with 2 "did you mean --scale?" gk-kmeans in.csv -scale standard
    fails_with 2 "did you mean -k?" gk-kmeans --k 3
    fails_with 2 "a range such as 2:8" gk-kmeans -k 2-8
    fails_with 2 "could be --verify, --verbose, --version" gk-kmeans --ver
    fails_with 2 '(did you mean "standard"?)' gk-kmeans --scale Standard
    fails_with 2 '(did you mean "manhattan"?)' gk-knn --metric manhatten
    fails_with 2 '(did you mean "accuracy"?)' gk-eval --min acuracy=1
}

@test "every tool suggests a column" {
    local hint='no column "knid" (did you mean "kind"?)'
    gk-kmeans -k 1 -c 1,2 --save model.gk in.csv >/dev/null
    fails_with 2 "$hint" gk-kmeans -k 1 -x prediction,knid in.csv
    fails_with 2 "$hint" gk-knn --self --id knid in.csv
    fails_with 2 "$hint" gk-lrtrain --label knid in.csv
    fails_with 2 "$hint" gk-predict -m model.gk --id knid in.csv
    fails_with 2 "$hint" gk-eval --label knid in.csv
    fails_with 2 '(did you mean "weight"?)' gk-kmeans -k 1 -c weigt in.csv
}

@test "a word that is like no other gets no suggestion" {
    for flags in --banana --scale=banana --columns=banana --columns=x "--columns=$(printf 'a%.0s' {1..99})"; do
        fails_with 2 "" gk-kmeans -k 1 "$flags" in.csv
        # shellcheck disable=SC2154
        [[ $stderr != *"did you mean"* ]]
    done
}
