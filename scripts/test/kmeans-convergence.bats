# When gk-kmeans says "converged", more iterations would gain little.

load common
load kmeans

# near_the_limit OPTION...: the default --tol ends within 1% of the inertia that --tol 0 does.
near_the_limit() {
    cluster --brief --tol 0 "$@"
    local limit
    limit=$(member inertia)
    cluster --brief "$@"
    assert_equal "$(member converged)" true
    awk -v found="$(member inertia)" -v limit="$limit" 'BEGIN { exit !(found <= 1.01 * limit) }' ||
        fail "inertia $(member inertia) after $(member iterations) iterations, against $limit"
}

@test "one far value does not end a run early" {
    blobs 30000 8 1 >uniform.csv
    for far in 3000 999999 1e30; do
        sed "1234s/^[^,]*/$far/" uniform.csv >in.csv
        near_the_limit -k 21 --init kmeans++ --restarts 1 --refine 0 in.csv
    done
}

@test "nor does a sentinel in a third of the rows, or a far row of weight 0" {
    blobs 30000 4 1 >uniform.csv
    sed '0~3s/^[^,]*/-9999/' uniform.csv >in.csv
    near_the_limit -k 21 --init first in.csv
    sed 's/$/,1/; 1234s/.*/1e9,0,0,0,0/' uniform.csv >in.csv
    near_the_limit -k 21 --init first --weight last in.csv
}

@test "a model that starts a run brings its scaling and metric" {
    blobs 300 3 4 | sed 's/^/1000/; 0~2s/^1/2/' >in.csv
    for space in "--scale standard" "--metric cosine"; do
        read -ra flags <<<"$space"
        gk-kmeans -k 4 --tol 0 "${flags[@]}" --save model.gk in.csv >expected.csv
        cluster --init model.gk in.csv
        assert_same out.csv expected.csv
        cluster --init model.gk --scale none --metric euclidean in.csv
        gk-kmeans --init centroids.csv --max-iter 0 in.csv | assert_same - out.csv
    done
}
