# gk-kmeans -k A:B.

load common
load kmeans

# candidates NAME: that member of each candidate in report.json, on one line.
candidates() {
    sed -n '/"candidates"/,$p' report.json | sed -n "s/^ *\"$1\": \([^,]*\).*/\1/p" | paste -sd' '
}

chosen_k() {
    member k | head -n 1
}

@test "a range lists inertias and silhouettes worked out by hand, and keeps the best" {
    rows x/0/2/10/12/30/32 >in.csv
    cluster -k 2:4 in.csv
    assert_equal "$(candidates k)" "2 3 4"
    assert_equal "$(candidates inertia)" "106 6 4"
    read -r two three _ <<<"$(candidates silhouette)"
    assert_near "$two" "$(awk 'BEGIN {
        printf "%.15f", (23/31 + 67/87 + 43/63 + 11/19 + 22/24 + 24/26) / 6 }')" 1e-12
    assert_near "$three" "$(awk 'BEGIN {
        printf "%.15f", (9/11 + 7/9 + 7/9 + 9/11 + 17/19 + 19/21) / 6 }')" 1e-12
    assert_equal "$(chosen_k) $(clusters)" "3 0 0 1 1 2 2"
    assert_equal "$(<warnings.txt)" ""
}

@test "a range finds the number of groups, and writes what that k alone does" {
    blobs 400 6 5 0 0.2 >in.csv
    for flags in "--seed 3" "--metric cosine --scale standard" "--init first --weight last"; do
        # shellcheck disable=SC2086
        cluster -k 2:8 --save range.gk $flags < <(cat in.csv)
        assert_equal "$(chosen_k)" 5
        cat out.csv centroids.csv range.gk >range.txt
        silhouette=$(candidates silhouette | cut -d' ' -f4)
        # shellcheck disable=SC2086
        cluster -k 5 --save plain.gk $flags in.csv
        cat out.csv centroids.csv plain.gk | cmp - range.txt
        assert_equal "$(grep -c candidates report.json)" 0
        succeeds gk-eval --internal --model plain.gk in.csv
        assert_near "$silhouette" "$(sed -n 's/^silhouette,//p' <<<"$output")" 1e-8
    done
}

@test "a range ends where the distinct rows do" {
    rows x/0/0/1/1/9/9 >in.csv
    cluster -k 2:2000000000 in.csv
    assert_contains "$(<warnings.txt)" "only 3 distinct rows, so the range of k ends there"
    assert_equal "$(candidates k), $(chosen_k)" "2 3, 3"
    cluster -k 4:6 in.csv
    assert_contains "$(<warnings.txt)" "3 clusters instead of 4"
    assert_equal "$(candidates k)" 3
    fails_with 3 "cannot make 7 clusters of 6 rows" gk-kmeans -k 7:9 in.csv
}

@test "a candidate with no silhouette is kept only if there is no other" {
    cluster -k 2:3 <<<$'0\n1\n9'
    assert_equal "$(chosen_k) $(candidates silhouette | cut -d' ' -f2)" "2 null"
    cluster -k 2:3 <<<$'4\n4\n4'
    assert_equal "$(chosen_k) $(candidates silhouette)" "1 null"
}

@test "an empty cluster is left out of a candidate's silhouette" {
    cluster -k 3:3 --init first --max-iter 0 <<<$'0\n0\n8\n9'
    assert_equal "$(member sizes)" "[2, 0, 2]"
    assert_near "$(candidates silhouette)" 0.940972222 1e-9 # (1 + 1 + 7/8 + 8/9) / 4
}

@test "a range that makes no sense is a usage error" {
    rows x/0/1/9 >in.csv
    for range in 1:3 0:3 3:2 2: :3 : 2:3:4 2:x 2.5:3 2:99999999999999999999; do
        fails_with 2 "\"$range\" is not a range A:B" gk-kmeans -k "$range" in.csv
    done
    fails_with 2 "-k cannot be a range" gk-kmeans -k 2:3 --init in.csv in.csv
}

same_as_first() {
    cluster --save model.gk "$@"
    sed -n '/"candidates"/,$p' report.json | cat - out.csv model.gk warnings.txt >this.txt
    [[ -e first.txt ]] || cp this.txt first.txt
    cmp first.txt this.txt
}

@test "every back end and thread count gives the same candidates and choice" {
    blobs 600 7 4 1000 0.5 >in.csv
    for_each_kernel same_as_first -k 2:6 --restarts 2 --refine 3 in.csv
    same_as_first -k 2:6 --restarts 2 --refine 3 -j 1 in.csv
    same_as_first -k 2:6 --restarts 2 --refine 3 -j 7 in.csv
}

@test "the silhouette of a large input is sampled alike at any thread count" {
    blobs 12000 2 3 0 0.05 >in.csv
    same_as_first -k 3:3 --restarts 1 --refine 0 -j 1 in.csv
    same_as_first -k 3:3 --restarts 1 --refine 0 -j 7 in.csv
    succeeds gk-eval --internal out.csv
    assert_near "$(candidates silhouette)" "$(sed -n 's/^silhouette,//p' <<<"$output")" 0.002
}
