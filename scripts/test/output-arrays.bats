#!/usr/bin/env bats
# Results as binary arrays, and the ids that name an array's rows.

load common
load scale
load tables

setup() {
    common_setup
    npy '|u1' '(4, 1)' '\x00\x02\x0a\x0d' >points.npy
    npy '|u1' '(2, 1)' '\x0b\x00' >queries.npy
}

# values TYPE FILE [OFFSET]
values() {
    od -An -v -t "$1" -j "${3-0}" "$2" | xargs
}

@test "neighbours are row numbers in .ibin, and distances in .fbin and .fvecs" {
    for kind in ibin fbin fvecs; do
        gk-knn -q -k 5 --ref points.npy -o "out.$kind" queries.npy
    done
    assert_equal "$(values d4 out.ibin)" "2 5 2 3 1 0 -1 0 1 2 3 -1"
    cmp -n 8 out.ibin out.fbin
    assert_equal "$(values f4 out.fbin 8)" "1 2 9 11 inf 0 2 10 13 inf"
    assert_equal "$(values f4 out.fvecs 28) $(values d4 out.fvecs | cut -d ' ' -f 1,7)" \
        "0 2 10 13 inf 5 5"
    gk-knn -q -k 5 --ref points.npy -o out.ibin.gz queries.npy
    assert_same out.ibin <(gunzip <out.ibin.gz)
}

@test "centroids go to .fbin, unless float32 cannot hold them" {
    gk-kmeans -k 2 --init first --centroids c.fbin points.npy >/dev/null
    assert_equal "$(values d4 c.fbin | cut -d ' ' -f 1,2) $(values f4 c.fbin 8)" "2 1 1 11.5"
    fails_with 2 'cannot hold 1e+50' gk-kmeans -k 1 --centroids big.fbin <<<1e50
    fails_with 2 'would not be ibin' gk-kmeans -k 1 --centroids c.ibin points.npy
    [[ ! -e big.fbin ]]
}

@test "clusters are an array of their numbers, with -1 for a skipped row" {
    rows x/0/NA/10/11 >in.csv
    gk-kmeans -q -k 2 --missing skip --save model.gk -o out.npy in.csv
    cmp <(head -c 128 out.npy) <(npy '<i8' '(4,)' '')
    assert_equal "$(values d8 out.npy 128)" "0 -1 1 1"
    gk-predict -q --model model.gk -o again.npy <in.csv
    assert_same out.npy again.npy
    gk-predict -q --model model.gk -o out.ibin in.csv
    assert_equal "$(values d4 out.ibin)" "4 1 0 -1 1 1"
}

@test "results that are no array are exit 2, and so is replacing the rows" {
    rows x,y/0,a/1,a/5,b/6,b >in.csv
    gk-lrtrain -q -l y in.csv >model.gk
    fails_with 2 'these results are a table' gk-predict --model model.gk -o out.npy in.csv
    fails_with 2 'these results are a table' gk-kmeans -k 2 -o out.fbin points.npy
    fails_with 2 'cannot go with --vote' gk-knn --self --vote -l y -o out.ibin in.csv
    fails_with 2 'would replace the input' gk-kmeans -k 2 -o points.npy points.npy
    cp in.csv text.npy
    fails_with 2 'would replace the input' gk-kmeans -k 2 -f csv -l y -o text.npy text.npy
}

@test "--ids and --ref-ids name the rows of arrays" {
    rows 'NA/007/"a,b"/d' >points.txt
    npy '<i2' '(2,)' '\x07\x00\xff\xff' >queries.ids.npy
    assert_equal "$(gk-kmeans -k 1 --ids points.txt points.npy | sed 's/,[^,]*,[^,]*$//')" \
        "$(rows 'id/NA/007/"a,b"/d')"
    assert_equal "$(gk-knn -k 1 --ref points.npy --ref-ids points.txt --ids queries.ids.npy \
        queries.npy | tail -n +2)" "$(rows '7,1,"a,b",1/-1,1,NA,0')"
    assert_equal "$(gk-knn -k 1 --self --ids points.txt points.npy | sed -n 2p)" NA,1,007,2
    assert_equal "$(rows name,x/q,12 | gk-knn -k 1 --id name --ref points.npy --ref-ids points.txt |
        tail -n 1)" q,1,d,1
}

@test "ids that do not fit the rows are refused" {
    rows a/b/c >three.txt
    gk-kmeans -k 1 --save model.gk points.npy >/dev/null
    fails_with 3 'three.txt has 3 ids, but the table has 4 rows' gk-kmeans -k 1 --ids three.txt points.npy
    fails_with 3 'has 3 ids, but the table has 2' gk-predict -m model.gk --ids three.txt queries.npy
    fails_with 2 'is for an array' gk-kmeans -k 1 --ids three.txt <(rows 1/5/2)
    fails_with 2 'not both' gk-kmeans -k 1 --id 1 --ids three.txt points.npy
    fails_with 2 'with --self, use --ids' gk-knn --self --ref-ids three.txt points.npy
    fails_with 2 'would replace the input of --ids' gk-kmeans -k 1 --ids three.txt -o three.txt points.npy
}

@test "ranks give the array and the ids of one process" {
    need_mpi
    seq 100000 | sed 's/^/row/' >ids.txt
    { npy '|u1' '(100000, 4)' '' && head -c 400000 ids.txt; } >large.npy
    for output in out.npy out.csv; do
        on_ranks 2 gk-kmeans -q -k 3 --restarts 1 --ids ids.txt -o "ranks.$output" large.npy
        gk-kmeans -q -k 3 --restarts 1 --ids ids.txt -o "$output" large.npy
        assert_same "$output" "ranks.$output"
    done
}
