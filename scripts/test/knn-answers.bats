# gk-knn on inputs with a known answer, on every back end.

# bats' `run` sets output and lines.
# shellcheck disable=SC2154

load common
load knn

@test "large coordinates do not cancel, for one query or a thousand" {
    for_each_search_kernel finds 500003/500001/500002 500000 0,1,1,1/0,2,2,2/0,3,0,3 -k 3
    yes 500000 | head -n 1000 >in.csv
    seq 0 999 | awk 'NR == 1 { print "query,rank,neighbor,distance" }
        { printf "%d,1,1,1\n%d,2,2,2\n%d,3,0,3\n", $1, $1, $1 }' >expected.csv
    everywhere_gives expected.csv -k 3 --ref ref.csv in.csv
    everywhere_gives expected.csv -k 3 --precision 32 --ref ref.csv in.csv
}

@test "a row is at exactly 0 from itself" {
    for_each_search_kernel finds 1/1.000244140625 1/1.000244140625 \
        0,1,0,0/0,2,1,0.000244140625/1,1,1,0/1,2,0,0.000244140625 -k 2
}

@test "k above the reference's size gives every row and a warning" {
    for_each_search_kernel finds 0/3 1 0,1,0,1/0,2,1,2 -k 5
    warns "-k is 5, but each query has only 2 rows" gk-knn -k 5 --ref ref.csv in.csv
    warns "only 1 row to" gk-knn -k 2 --self ref.csv
    assert_equal "${lines[*]:1}" "0,1,1,3 1,1,0,3"
    warns "only 0 rows" gk-knn --self in.csv
    assert_equal "$output" query,rank,neighbor,distance
}

@test "ties go to the earlier row, whatever k is" {
    for_each_search_kernel finds 1,0/0,1/-1,0/0,-1 0,0 0,1,0,1/0,2,1,1 -k 2
    for_each_search_kernel finds 1,0/0,1/-1,0/0,-1 0,0 0,1,0,1/0,2,1,1/0,3,2,1 -k 3
}

@test "a tied vote goes to the nearest member, not the alphabet" {
    rows 1,b/3,a >ref.csv
    rows 0 >in.csv
    for_each_search_kernel prints c1,prediction,confidence/0,b,0.5 \
        -k 2 --vote --label 2 --ref ref.csv in.csv
}

@test "a zero vector is at cosine distance 1 from everything" {
    for_each_search_kernel finds 0,0/3,4/-1,0 1,0 0,1,1,0.4/0,2,0,1/0,3,2,2 -k 3 --metric cosine
    for_each_search_kernel finds 0,0/3,4/-1,0 1,0 0,1,1,0.4 -k 1 --metric cosine
    for_each_search_kernel finds 0,2/0,0/0,-1/0,0 0,0/1,0/0,0 \
        0,1,0,1/0,2,1,1/1,1,0,1/1,2,1,1/2,1,0,1/2,2,1,1 -k 2 --metric cosine
    for_each_search_kernel finds 0,0/0,0 1,0 0,1,0,1/0,2,1,1 -k 2 --metric cosine
    for_each_search_kernel finds 0,0/3,4/-1,0 0,0/1,0 1,1,1,0.4 --radius 0.99 --metric cosine
    for_each_search_kernel finds 0,0/3,4/-1,0 0,0/1,0 0,1,0,1/0,2,1,1/0,3,2,1/1,1,1,0.4/1,2,0,1 \
        --radius 1 --metric cosine
    rows 0,0/1,1/0,0/2,2 >in.csv
    for_each_search_kernel lists 0,1,1,1/0,2,2,1/1,1,3,0/1,2,0,1/2,1,0,1/2,2,1,1/3,1,1,0/3,2,0,1 \
        --self -k 2 --metric cosine --verify 4 in.csv
}

@test "a row is not its own neighbour, but its duplicates are" {
    rows 7/7/7/9 >in.csv
    for_each_search_kernel lists 0,1,1,0/1,1,0,0/2,1,0,0/3,1,0,2 --self -k 1 in.csv
    for_each_search_kernel lists 0,1,3,-63/1,1,3,-63/2,1,3,-63/3,1,0,-63 --self -k 1 --metric dot in.csv
}

@test "a row exactly at the radius is within it" {
    # The square of the first radius is below 3, and that of the second is not.
    for_each_search_kernel finds 1,1,1/0,0,2 0,0,0 0,1,0,1.73205081 --radius 1.7320508075688772
    for_each_search_kernel finds 1,1,1/0,0,2 0,0,0 "" --radius 1.732050807568877
    for_each_search_kernel finds 5/4/5 5 0,1,0,0/0,2,2,0 --radius 0
    for_each_search_kernel finds 5/4/5 5 0,1,0,0/0,2,2,0/0,3,1,1 --radius 1e300
}
