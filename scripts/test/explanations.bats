#!/usr/bin/env bats
# What explains a result: --profile, coefficients per standard deviation, and the clusters' plot.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load plots

# grid SIDE: that many by that many tight clusters of three rows.
grid() {
    awk -v side="$1" 'BEGIN { print "x,y,noise"
        for (i = 0; i < 3 * side * side; i++)
            print int(i / 3) % side * 10 "," int(i / 3 / side) * 9 "," i % 3 / 10 }'
}

@test "a profile gives each cluster's means in the input's units, the most distinctive first" {
    rows y,z,x/1,7,0/1,7,0/1,7,10/5,7,10 >in.csv
    expected="cluster,size,share,feature,mean,overall,z
0,2,0.5,x,0,5,-1
0,2,0.5,y,1,2,-0.577350269
0,2,0.5,z,7,7,0
1,2,0.5,x,10,5,1
1,2,0.5,y,3,2,0.577350269
1,2,0.5,z,7,7,0"
    for flags in --scale=none --scale=minmax --metric=cosine; do
        gk-kmeans -q --init <(rows y,z,x/1,7,0/3,7,10) "$flags" --profile profile.csv in.csv >out.csv
        assert_equal "$(<profile.csv)" "$expected"
    done
}

@test "weights count in a profile, categories are shares, and a cluster of no rows is left out" {
    rows x,kind,w/0,a,1/0,b,1/10,b,1/14,b,3 >in.csv
    gk-kmeans -q -k 2 --weight w --categorical kind --profile profile.csv in.csv >out.csv
    assert_contains "$(<profile.csv)" $'\n1,2,0.666666667,x,13,8.66666667,'
    assert_contains "$(<profile.csv)" $'\n0,2,0.333333333,kind=a,0.5,0.166666667,'
    gk-kmeans --init <(rows x/0/99) --max-iter 0 --profile profile.csv <(rows x/1/3) >out.csv
    assert_equal "$(sed 1d profile.csv)" 0,2,1,x,2,2,0
}

@test "a profile is the same bytes at any thread count, and may not replace the input" {
    awk 'BEGIN { srand(1); for (i = 0; i < 5000; i++) print rand() "," rand() * 1e9 }' >in.csv
    for threads in 1 5; do
        gk-kmeans -k 9 -j "$threads" --scale standard --profile "$threads.csv" in.csv >out.csv
    done
    assert_same 1.csv 5.csv
    fails_with 2 "would replace the input" gk-kmeans -k 2 --profile in.csv in.csv
}

@test "-k takes a list, in any order, and keeps the best" {
    grid 3 >in.csv
    gk-kmeans -k 20,2,9,4,9 --report report.json in.csv >list.csv
    assert_equal "$(grep -o '"k": [0-9]*' report.json | cut -d' ' -f2 | xargs)" "9 2 4 9 20"
    assert_same list.csv <(gk-kmeans -k 9 in.csv)
    warns "only 27 distinct rows" gk-kmeans -k 9,28,50 in.csv
    assert_equal "$output" "$(<list.csv)"
    for bad in 1,2 '2,' ,2 2,,3 2,3:5; do
        fails_with 2 "is not a list of whole numbers" gk-kmeans -k "$bad" in.csv
    done
}

@test "per_sd is the coefficient times the feature's standard deviation" {
    rows small,large,y/-1,-3000,no/1,-3000,yes/-1,3000,no/1,3000,yes/1,3000,no/-1,-3000,yes >in.csv
    gk-lrtrain -l y --scale standard --coefficients out.csv -o model.gk in.csv
    assert_equal "$(cut -d, -f1,2 out.csv | xargs)" "class,feature yes,small yes,large yes,(intercept)"
    assert_near "$(awk -F, '$2 == "small" { print $4 / $3 }' out.csv)" 1 1e-5
    assert_near "$(awk -F, '$2 == "large" { print $4 / $3 }' out.csv)" 3000 1e-2
    assert_equal "$(tail -n 1 out.csv | cut -d, -f4)" ""

    gk-lrtrain -l y --scale standard --positive no --coefficients no.csv -o model.gk in.csv
    assert_equal "$(paste -d, out.csv no.csv | awk -F, 'NR > 1 { print $5, $3 + $7 }' | sort -u)" "no 0"
}

@test "the plot lists the features that load each component" {
    # The rows lie along (3, -4, 0) and, less far, along the third feature.
    rows a,b,c/30,-40,0/-30,40,0/0,0,9/0,0,-9 | gk-kmeans -k 2 --plot p.svg >out.csv
    assert_contains "$(texts p.svg)" "Loadings of component 1 | b | 0.80 | a | -0.60 | Loadings of component 2 | c | 1.00 |"
}

@test "each of many clusters gets a number and a tile, and neighbours differ in colour" {
    grid 9 | gk-kmeans -k 81 --init <(grid 9 | sed -n '1p; 2~3p') --plot p.svg >out.csv
    well_formed p.svg
    assert_equal "$(grep -c 'class="tile"' p.svg)" 81
    assert_equal "$(drawn p.svg 1 centroids | wc -l)" 81
    alike=$(awk -F'"' '/r="9" fill="#ffffff"/ && $10 != "#5f6368" { x[n] = $2; y[n] = $4; ink[n++] = $10 }
        END { for (i = 0; i < n; i++) for (j = 0; j < i; j++)
                  alike += ink[i] == ink[j] && (x[i] - x[j]) ^ 2 + (y[i] - y[j]) ^ 2 < 70 ^ 2
              print n, alike }' p.svg)
    assert_equal "$alike" "81 0"
}
