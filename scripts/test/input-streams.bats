#!/usr/bin/env bats
# The tools that read in batches are as careful of a table's layout as those that read it whole.

load common
load coprocess

@test "a header of numbers is refused in a file and in a pipe, however long" {
    for count in 5 3000; do
        awk -v n="$count" 'BEGIN { while (n--) print n % 7 / 8 "," n % 5 / 4 "," n % 3 / 2 }' >bare.csv
        gk-kmeans -k 2 --save k.gk -o /dev/null bare.csv
        { echo 900,902,904 && cat bare.csv; } >in.csv
        for tool in "gk-predict -m k.gk" "gk-knn -k 1 --ref bare.csv"; do
            # shellcheck disable=SC2086 # the tool's words
            {
                fails_with 3 "say --header or --no-header" $tool in.csv
                fails_with 3 "say --header or --no-header" $tool -o out.csv <(cat in.csv)
                [[ ! -e out.csv ]]
                assert_same <($tool -q bare.csv) <($tool <(cat bare.csv))
            }
        done
        assert_equal "$(gk-predict -m k.gk --no-header <(cat in.csv) | wc -l)" $((count + 2))
    done
}

@test "a file's ragged rows get the hint that reads them" {
    rows id,a,b/p,1,2/q,3,4 >plain.csv
    gk-kmeans -k 1 --id id --save k.gk -o /dev/null plain.csv
    printf 'id\ta\tb\np\t\t1\t2\nq\t3\t4\nr\t3\t4\n' >tabs.tsv
    printf '%s\n' id,a,b '"said \"hi\", then left",1,2' q,3,4 >spark.csv
    fails_with 3 "-d space" gk-predict -m k.gk -o out.csv tabs.tsv
    fails_with 3 "--escape" gk-predict -m k.gk -o out.csv spark.csv
    fails_with 3 "--escape" gk-knn -k 1 --id id --ref plain.csv -o out.csv spark.csv
}

@test "a row of totals gets no result from a model or a reference" {
    rows n,a,b,label/p,1,8,0/q,2,1,0/r,3,4,1/s,4,2,1/t,5,9,1 >plain.csv
    gk-kmeans -k 2 --id n --save k.gk plain.csv >clusters.csv
    gk-lrtrain --id n -o m.gk plain.csv
    for name in all Total; do
        { cat plain.csv && echo "$name,15,24,3" && echo ,,,; } >in.csv
        warns "in.csv:7: leaving out the last row" gk-predict -m k.gk in.csv
        assert_equal "$output" "$(cat clusters.csv && echo "$name,15,24,3,,")"
        assert_same <(gk-predict -q -m k.gk in.csv) <(gzip <in.csv | gk-predict -q -m k.gk)
        assert_equal "$(gk-knn -q -k 1 --id n --ref plain.csv in.csv | tail -n 1)" "$name,,,"
        for flags in "-m m.gk" "-m k.gk --internal"; do
            # shellcheck disable=SC2086 # the flags' words
            assert_same <(gk-eval -q $flags in.csv | grep -v skipped) \
                <(gk-eval -q $flags plain.csv | grep -v skipped)
        done
    done
}

@test "totals are found across batches, and in each file" {
    awk 'BEGIN { print "a,b"; for (i = 0; i < 200000; i++) { print i % 7 "," i % 11; a += i % 7; b += i % 11 } print a "," b }' >in.csv
    gk-kmeans -q -k 2 --save k.gk in.csv in.csv >expected.csv
    assert_equal "$(grep -c ',,$' expected.csv)" 2
    assert_same expected.csv <(gk-predict -q -m k.gk in.csv <(cat in.csv))
}

@test "a sum is an ordinary row if it is not last, awaits an answer, is small or is a centroid" {
    rows a,b/1,1/1,1/1,1/1,1/4,4 >sums.csv
    gk-kmeans -k 1 --save k.gk -o /dev/null <(rows a,b/4,4)
    succeeds gk-predict -m k.gk <(cat sums.csv && echo 1,1)
    converse gk-predict -m k.gk
    exchange a,b/4,1/4,1/4,1/4,1/16,4 a,b,cluster,distance/4,1,0,3/4,1,0,3/4,1,0,3/4,1,0,3/16,4,0,12
    hang_up 0

    gk-kmeans -k 1 --save k.gk -o /dev/null <(rows a/2)
    rows a/0/0/1/0/1/0/0/2 >counts.csv
    succeeds gk-predict -m k.gk counts.csv
    assert_equal "${lines[8]}" 2,0,0
    succeeds gk-kmeans -k 1 counts.csv

    rows a,b/1,2/2,1/3,3/4,4/10,10 >centroids.csv
    succeeds gk-kmeans --init centroids.csv <(cat centroids.csv && echo 1,2)
    assert_equal "${lines[5]}" 10,10,4,0
}

@test "a row of totals may hold an average too" {
    rows shop,rate,sold/p,0.5,10/q,0.7,30/r,0.3,20/Total,0.5,60 >in.csv
    warns "leaving out the last row" gk-kmeans -k 1 --id shop --save k.gk in.csv
    assert_equal "${lines[3]} ${lines[4]}" "r,0.3,20,0,0.2 Total,0.5,60,,"
    assert_equal "$(gk-predict -q -m k.gk in.csv)" "$output"
    succeeds gk-kmeans -k 1 --scale standard --id shop <(sed s/Total/s/ in.csv)
}
