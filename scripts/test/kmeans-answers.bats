# Made-up inputs with a known answer, on every back end.

load common
load kmeans

too_few_distinct_rows() {
    rows 5/5/1/1/1 | cluster -k 3
    assert_contains "$(<warnings.txt)" "only 2 distinct rows"
    assert_equal "$(member k) $(member inertia) $(clusters)" "2 0 1 1 0 0 0"
    rows 0/-0/0 | cluster -k 2 --init random
    assert_equal "$(member k) $(member inertia)" "1 0"
}

@test "fewer distinct rows than k give that many clusters" {
    for_each_kernel too_few_distinct_rows
}

empty_clusters() {
    rows 0/10/500 >start.csv
    rows 0/1/10/14 | cluster --init start.csv
    assert_equal "$(body centroids.csv) $(member inertia)" "0.5/10/14 0.5"
    # The farthest rows are equal, and the next is all that its cluster has.
    rows 0/95/500/600 >start.csv
    rows 0/0/2/20/20/100 | cluster --init start.csv --max-iter 1
    assert_equal "$(body centroids.csv)" "6.666666666666667/100/20/2"
}

@test "an empty cluster restarts at the farthest row" {
    for_each_kernel empty_clusters
}

final_labels() {
    rows 0/2 >start.csv
    rows 0/2/3/10 | cluster --init start.csv --max-iter 1
    assert_equal "$(body centroids.csv) $(clusters) $(member inertia)" "0/5 0 0 1 1 33"
    assert_equal "$(distances) $(member converged)" "0 2 2 5 false"
}

@test "labels belong to the final centroids" {
    for_each_kernel final_labels
}

ties() {
    rows 2/0 >start.csv
    rows 1/0/2 | cluster --init start.csv --max-iter 0
    assert_equal "$(clusters)" "0 1 0"
}

@test "a tie goes to the lower cluster" {
    for_each_kernel ties
}

odd_widths() {
    local width
    for width in 1 3 15 17 4097; do
        [[ $GK_KERNEL != cuda-narrow ]] || ((width <= 16)) || continue
        for value in 0 1 10 11; do
            yes "$value" | head -n "$width" | paste -sd,
        done | cluster -k 2 --brief
        assert_equal "$(member inertia) $(clusters)" "$width 0 0 1 1"
    done
}

@test "widths that fit no tile" {
    for_each_kernel odd_widths
}

large_offset() {
    rows 1700000000/1700000001/1700000010/1700000011 | cluster -k 2
    assert_equal "$(member inertia) $(body centroids.csv)" "1 1700000000.5/1700000010.5"
}

@test "a large offset costs no digits" {
    for_each_kernel large_offset
}

sentinel() {
    rows 1e30/0.25/0.75/10.25/10.75 | cluster -k 3 --tol 0
    assert_equal "$(member inertia) $(clusters)" "0.25 2 0 0 1 1"
}

@test "a sentinel costs other rows no digits" {
    for_each_kernel sentinel
}

weights() {
    rows x,w/0,3/4,1/1000,0/20,0.5/22,0.5 | cluster -k 2 --weight w
    assert_equal "$(body centroids.csv) $(member inertia) $(clusters)" "1/21 13 0 0 1 1 1"
    assert_equal "$(member sizes)" "[2, 3]"
}

@test "weights count as copies, and weight 0 is only labelled" {
    for_each_kernel weights
}

cosine() {
    rows 0,0/30,40/4,3/-1e-200,0/-1e200,0 | cluster -k 2 --metric cosine
    assert_equal "$(clusters)" "0 1 1 0 0"
    # 1 - 1.4 / sqrt(2) = 0.0100505063388
    assert_equal "$(distances)" "1 0.0100505063 0.0100505063 0 0"
    assert_near "$(member inertia)" 1.0201010126776 1e-12
    rows 1,0/-1,0 | cluster -k 1 --metric cosine --init first
    assert_equal "$(body centroids.csv) $(distances)" "1,0 0 2"
}

@test "cosine clusters directions, and a zero row is at distance 1" {
    for_each_kernel cosine
}

scaling() {
    rows 0,7,100/0,7,300/4,7,100/4,7,300 >in.csv
    cluster -k 1 --scale standard in.csv
    assert_equal "$(body centroids.csv) $(member inertia)" "2,7,200 8"
    cluster -k 1 --scale minmax in.csv
    assert_equal "$(body centroids.csv) $(member inertia)" "2,7,200 2"
}

@test "distances are scaled, and centroids are in the input's units" {
    for_each_kernel scaling
}

@test "a sample that misses the only different row still finds it" {
    { yes 0 | head -n 600000 && echo 1; } | cluster -k 2 --init kmeans++ --brief
    assert_equal "$(member sizes) $(member inertia)" "[600000, 1] 0"
}

@test "swaps mend what a poor start leaves" {
    blobs 2000 4 20 0 0.02 >in.csv
    cluster -k 20 --init random --restarts 1 --refine 0 in.csv
    [[ $(member sizes | tr -d '[] ' | tr , '\n' | sort -u) != 100 ]]
    cluster -k 20 --init random --restarts 1 --refine 30 in.csv
    assert_equal "$(member sizes | tr -d '[] ' | tr , '\n' | sort -u)" 100
}
