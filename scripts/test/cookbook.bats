#!/usr/bin/env bats
# Each job of docs/cookbook.md, run as it is written on inputs whose answer is known.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load tables
load lrtrain
load example-inputs

# cook HEADING: runs that section's commands, which must not even warn.
cook() {
    awk -v heading="## $1" '
        /^## / { inside = $0 == heading }
        /^```$/ { code = 0 }
        inside && code
        /^```sh$/ { code = 1 }' "$GK_ROOT/docs/cookbook.md" >job.sh
    [[ -s job.sh ]]
    succeeds bash -euo pipefail job.sh
}

# column NAME FILE
column() {
    awk -F, -v name="$1" 'NR == 1 { for (i = 1; i <= NF; i++) if ($i == name) at = i; next }
        { print $at }' "$2"
}

# Three kinds of customer. Most of the new ones leave, and nobody else does.
telco() {
    uniform 600 3 1 | LC_ALL=C awk -F, -v OFS=, '
        BEGIN { print "customerID,Contract,tenure,MonthlyCharges,Churn" }
        { kind = NR % 3 }
        { print "c" NR, kind == 0 ? "Monthly" : kind == 1 ? "One year" : "Two year", int(kind * 30 + $1 * 8),
              NR == 7 ? "" : 20 + kind % 2 * 60 + $2 * 9, kind == 0 && $3 < 0.8 ? "Yes" : "No" }' >telco.csv
    rows 'customerID,Contract,tenure,MonthlyCharges/new,Monthly,0,24/old,Two year,64,24' >new.csv
}

real_telco() {
    need_data telco-churn.csv.gz
    zcat "$GK_DATA/telco-churn.csv.gz" >telco.csv
    sed 4q telco.csv >new.csv
}

# embeddings ID:DEGREES...: points on a circle, as JSON Lines.
embeddings() {
    printf '%s\n' "$@" | LC_ALL=C awk -F: '{ angle = $2 * atan2(1, 1) / 45
        printf "{\"id\":\"%s\",\"text\":\"at %s\",\"embedding\":[%.6f,%.6f]}\n", $1, $2, cos(angle), sin(angle) }'
}

@test "every job has a test, and a line in the table" {
    while read -r heading; do
        grep -qF "cook '$heading'" "$BATS_TEST_FILENAME"
        grep -qF "| [$heading](#" "$GK_ROOT/docs/cookbook.md"
    done < <(sed -n 's/^## //p' "$GK_ROOT/docs/cookbook.md")
    # And the page is installed where gk(7) says.
    DESTDIR=$PWD PREFIX=/usr BIN=$GK_BIN "$GK_ROOT/packaging/install"
    cmp usr/share/doc/gk/cookbook.md "$GK_ROOT/docs/cookbook.md"
    assert_contains "$(<usr/share/bash-completion/completions/gk-kmeans)" --profile
}

@test "segments" {
    telco
    cook 'Segment customers, and explain the segments'
    assert_equal "$(column size profile.csv | uniq)" 200
    assert_contains "$output" ",Contract=Monthly,1,0.333333333,1.41421356"
    assert_equal "$(column cluster new-segmented.csv)" "$(column cluster segmented.csv | sed -n '2,3p' | tac)"
}

@test "a threshold, and cron, which keeps the live model when the new one fails" {
    telco
    cook 'Cross-validate, choose a threshold, and retrain from cron'
    (($(jq '.candidates | length' cv.json) > 2))
    assert_equal "$(column prediction flagged.csv | xargs)" "Yes No"
    succeeds sh retrain
    assert_equal "$output" ""
    cp live.gk passed.gk
    sed -i 's/Yes$/gone/; s/No$/Yes/; s/gone$/No/' train.csv
    fails_with 1 "--min recall" sh retrain
    cmp live.gk passed.gk
}

@test "both of those on the Telco file" {
    real_telco
    cook 'Segment customers, and explain the segments'
    assert_contains "$output" "InternetService=No,1,"
    cook 'Cross-validate, choose a threshold, and retrain from cron'
    assert_contains "${lines[0]}" Yes,tenure,-0.0
}

@test "duplicates" {
    need_plugin arrow
    need_plugin simdjson
    mkdir shards
    embeddings a:0 b:90 | gk-kmeans -k 1 --id id -o shards/part-2.parquet -f jsonl
    embeddings copy:5 c:180 | gk-kmeans -k 1 --id id -o shards/part-10.parquet -f jsonl
    cook 'De-duplicate Parquet shards'
    assert_equal "$(column neighbor nearest.csv | xargs)" "copy copy a b"
    assert_equal "$(gk-kmeans -k 1 --brief --id id unique.parquet | column id - | xargs)" "a b c"
}

@test "leaks" {
    need_plugin simdjson
    embeddings a:0 b:90 >train.jsonl
    embeddings fresh:200 leaked:88 >test.jsonl
    cook 'Check a test set for leaks'
    assert_equal "$(cut -d, -f1,3 leaks.csv)" "$(rows query,neighbor/leaked,b)"
    assert_contains "$(<leaks.csv)" "at 88,at 90"
    assert_equal "$(<clean.jsonl)" "$(head -n 1 test.jsonl)"
}

@test "a codebook" {
    vectors 300 1 | tee queries.npy >vectors.npy
    cook 'Make a codebook'
    assert_equal "$(column cluster codes.csv | sort -u | wc -l)" 256
    assert_same codes.csv query-codes.csv
}

@test "an index" {
    fvecs 120 4 >base.fvecs
    fvecs 5 5 >queries.fvecs
    gk-knn -k 10 --ref base.fvecs -o approximate.npy queries.fvecs
    cook 'Measure an approximate index'
    assert_contains "$output" recall,1
    gk-knn -k 10 --metric dot --ref base.fvecs -o approximate.npy queries.fvecs
    fails_with 1 "fails --min recall" bash -e job.sh
}

@test "a probe" {
    local seed=0
    for part in train test; do
        vectors 200 $((++seed)) >"$part.npy"
        uniform 200 4 "$seed" | awk -F, '{ print ($1 > $2 ? "yes" : "no") }' >"$part-labels.txt"
    done
    cook 'Train a linear probe'
    assert_near "$(sed -n 's/^accuracy,//p' probe.csv)" 1 0.05
    assert_near "$(sed -n 's/^accuracy,//p' vote.csv)" 1 0.15
}

@test "text" {
    rows 'text,class/"My card is lost, my CARD!",card/"/Where is my ""new"" card?",card' >train.csv
    printf '%s\r\n' 'Why this fee?,fee' 'Is there a fee for that,fee' 'Reset my PIN,pin' >>train.csv
    rows 'text,class/Card stolen,card/Unexpected fee,fee/PIN,pin' >test.csv
    cook 'Classify text'
    assert_equal "$(<classes.csv)" "$(rows class,precision,recall,f1,support/card,1,1,1,1/fee,1,1,1,1/pin,1,1,1,1)"
}

@test "text, on the Banking77 files" {
    need_data banking77-train.csv.gz
    skip_under_sanitizers
    zcat "$GK_DATA/banking77-train.csv.gz" >train.csv
    zcat "$GK_DATA/banking77-test.csv.gz" >test.csv
    cook 'Classify text'
    assert_equal "$(wc -l <train.csv.svm)" 10003
    assert_equal "$(column support classes.csv | uniq -c | xargs)" "77 40"
    gk-eval --model text.gk --min accuracy=0.88 test.csv.svm
}

@test "a city, across the date line" {
    rows name,longitude,latitude/west,-179.5,0/east,170,0 >cities.csv
    rows name,latitude,longitude/ship,0,179.5 >places.csv
    cook 'Find the nearest city'
    assert_equal "${lines[1]}" ship,1,west,111.19508 # a degree of the equator
}
