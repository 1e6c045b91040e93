# gk-knn on larger inputs, against answers from awk or scikit-learn.

# bats' `run` sets output.
# shellcheck disable=SC2154

load common
load knn

@test "each metric agrees with awk, by k, by radius and by both" {
    points 1 300 5 6 >ref.csv
    points 2 40 5 6 >in.csv
    for setting in euclidean:3 manhattan:5 dot:-45; do
        local metric=${setting%:*} radius=${setting#*:}
        local search=(--metric "$metric" --verify 10 --ref ref.csv in.csv)
        brute_force "$metric" 7 1e9 ref.csv in.csv >expected.csv
        everywhere_gives expected.csv -k 7 "${search[@]}"
        brute_force "$metric" 300 "$radius" ref.csv in.csv >expected.csv
        everywhere_gives expected.csv --radius "$radius" "${search[@]}"
        brute_force "$metric" 4 "$radius" ref.csv in.csv >expected.csv
        everywhere_gives expected.csv -k 4 --radius "$radius" "${search[@]}"
    done
}

@test "--self agrees with awk at any thread count" {
    points 3 250 3 5 >in.csv
    brute_force euclidean 6 1e9 in.csv >expected.csv
    everywhere_gives expected.csv --self -k 6 in.csv
    gives expected.csv --self -k 6 -j 1 in.csv
    gives expected.csv --self -k 6 -j 7 <in.csv
    brute_force euclidean 250 1 in.csv >expected.csv
    everywhere_gives expected.csv --self --radius 1 in.csv
}

@test "k in the thousands" {
    points 4 3000 2 40 >ref.csv
    points 5 20 2 40 >in.csv
    brute_force euclidean 2500 1e9 ref.csv in.csv >expected.csv
    everywhere_gives expected.csv -k 2500 --ref ref.csv in.csv
}

@test "groups are chains of neighbours, named by their first row" {
    rows sku,x/a,0/b,10/c,2/d,1/e,20/f,10 >in.csv
    for_each_search_kernel prints sku,x,group/a,0,a/b,10,b/c,2,a/d,1,a/e,20,e/f,10,b \
        --self --radius 1 --groups --id sku --verify 6 in.csv
    prints row,group/0,0/1,1/2,2/3,3/4,4/5,1 --self --radius 0.5 --groups -b -x sku in.csv
}

@test "groups across batches agree with awk" {
    points 6 17000 1 40000 >in.csv
    # On a line, a group is a run of points with no gap above the radius.
    awk '{ print $1, NR - 1 }' in.csv | sort -n | awk '
        { run += $1 - last > 3; last = $1; of[$2] = run }
        END {
            print "row,group"
            for (row = 0; row < NR; row++) {
                if (!(of[row] in first)) first[of[row]] = row
                print row "," first[of[row]]
            }
        }' >expected.csv
    gives expected.csv --self --radius 3 --groups --brief --verify 20 in.csv
}

@test "copies are grouped only if they are neighbours" {
    rows 0,0/1,1/0,0/1,1 >in.csv
    local grouping=(--self --groups --brief in.csv)
    prints row,group/0,0/1,1/2,2/3,1 --radius 0.5 --metric cosine "${grouping[@]}"
    prints row,group/0,0/1,0/2,0/3,0 --radius 1 --metric cosine "${grouping[@]}"
    prints row,group/0,0/1,1/2,2/3,1 --radius -2 --metric dot "${grouping[@]}"
    prints row,group/0,0/1,1/2,2/3,3 --radius -3 --metric dot "${grouping[@]}"
}

@test "crowds of duplicates give their earliest rows, without measuring every pair" {
    # The crowds start in different blocks, so a later copy is often met before an earlier one.
    seq 0 19999 | awk '{ print int($1 / 2500) ",1" }' >in.csv
    seq 0 19999 | awk 'NR == 1 { print "query,rank,neighbor,distance" }
        { first = $1 - $1 % 2500
          for (rank = 1; rank <= 2; rank++) print $1 "," rank "," first + rank - (first + rank <= $1) ",0" }' \
        >expected.csv
    gives expected.csv --self -k 2 --device cpu --report report.json in.csv
    assert_near "$(reported rechecked)" 0 0.1

    yes 1,1 | head -n 5000 >in.csv
    gk-knn --self -k 2 --metric manhattan --device cpu --report report.json in.csv >out.csv
    assert_equal "$(tail -n 2 out.csv | xargs)" "4999,1,0,0 4999,2,1,0"
    assert_near "$(reported rechecked)" 0 0.2
}

@test "300,000 duplicates are one group" {
    yes 1,2,3 | head -n 300000 >in.csv
    gk-knn --self --radius 0 --groups --brief in.csv >out.csv
    assert_equal "$(cut -d, -f2 out.csv | uniq -c | xargs)" "1 group 300000 0"
}

@test "Fashion-MNIST: five neighbours classify 85.67% of the test images" {
    need_fashion_mnist
    local data=$GK_FASHION_MNIST
    gk-knn --vote --verify 2 --ref "$data/train-images-idx3-ubyte.gz" \
        --ref-labels "$data/train-labels-idx1-ubyte.gz" \
        --labels "$data/t10k-labels-idx1-ubyte.gz" "$data/t10k-images-idx3-ubyte.gz" >votes.csv
    succeeds gk-eval votes.csv
    assert_contains "$output" $'rows,10000\nskipped,0\naccuracy,0.8567\n'
}
