#!/usr/bin/env bats
# Jobs under mpirun give the answers of one process.

# shellcheck disable=SC2154 # scale.bash sets the jobs

load common
load lrtrain
load scale
load tables

setup_file() {
    make_scale_inputs
}

setup() {
    common_setup
    need_mpi
    link_scale_inputs
    export GK_DEVICE=cpu
}

one_rank() {
    on_ranks 1 "$@"
}

two_ranks() {
    on_ranks 2 "$@"
}

three_ranks() {
    on_ranks 3 "$@" && assert_equal "$(reported ranks)" 3
}

two_tight_ranks() {
    on_ranks 2 "$@" --memory 16M
}

@test "k-means gives the same bytes on 1, 2 and 3 ranks" {
    agree same_bytes "one_rank two_tight_ranks three_ranks" "${clusterings[@]}"
}

@test "so does a search" {
    agree same_bytes "one_rank two_tight_ranks three_ranks" "${searches[@]}"
}

@test "training reaches the same objective" {
    agree same_objective "one_rank two_tight_ranks three_ranks" "${trainings[@]}"
}

# Training would converge with a wrong factor too, only more slowly.
@test "ranks that share the factoring of a Hessian all get it right" {
    local program=${GK_BUILD:-$GK_ROOT/build}/src/algo/train/hessian/cholesky_test
    cp "$program" "$(dirname "$(command -v gk-lrtrain)")/libgk-mpi.so" .
    on_ranks 3 ./cholesky_test >results
    assert_equal "$(grep -c '^ok .* the_factor_whitens_the_matrix' results)" 3
}

@test "a wide table takes ranks as many iterations as one process" {
    examples 3000 750 2 >wide.csv
    job=(gk-lrtrain -l 1 --report report.json -o model.gk wide.csv)
    "${job[@]}"
    optimum=$(reported objective)
    iterations=$(reported iterations)
    three_ranks "${job[@]}"
    assert_objective "$optimum"
    assert_near "$(reported iterations)" "$iterations" 2
}

@test "SGD comes as near, although each rank reads one class" {
    agree near_objective "two_ranks three_ranks" "$descent"
}

@test "a rank may have no rows, or fewer than k" {
    head -n 1 "$GK_TESTDATA/customers.csv" >none.csv
    head -n 3 "$GK_TESTDATA/customers.csv" >two.csv
    sed 2,3d "$GK_TESTDATA/customers.csv" >rest.csv
    for files in "none.csv two.csv rest.csv" "two.csv none.csv rest.csv" rest.csv; do
        agree same_bytes three_ranks "gk-kmeans -k 4 -x name -l segment $files" \
            "gk-knn --self -k 4 --id name -l segment $files"
        agree same_objective three_ranks "gk-lrtrain -x name -l segment $files"
    done
}

@test "classes, categories and means of missing values are those of all the files" {
    rows x,kind,y/1,a,p/NA,a,p/2,b,p >1.csv
    rows y,kind,x/q,c,8/q,a,9/r,c,NA/r,d,30 >2.csv
    agree same_bytes two_ranks \
        "gk-kmeans -k 2 -l y --categorical kind --missing mean -b --save out/model 1.csv 2.csv" \
        "gk-kmeans -k 2:3 -l y -x kind --missing skip -b --profile out/profile 1.csv 2.csv" \
        "gk-knn --self --radius 1.5 --groups -c x --missing skip -b 1.csv 2.csv"
    agree same_objective two_ranks "gk-lrtrain -l y --categorical kind --missing skip 1.csv 2.csv"
}

@test "each rank takes its own rows' labels from a file of any kind" {
    examples 20000 10 3 | cut -d, -f2- >rows.csv
    seq 10000 29999 >text
    gzip -k text
    { npy '|S5' '(20000,)' '' && tr -d '\n' <text; } >array.npy
    gzip -k array.npy
    # Each row is its own nearest, so it votes for its own label.
    for labels in text text.gz array.npy array.npy.gz; do
        on_ranks 3 gk-knn -q -k 1 --vote -b --ref-labels "$labels" --ref rows.csv -o votes rows.csv
        sed 1d votes | cut -d, -f2 | cmp - text
    done
}

@test "the output gets the rows once, in order, and a warning comes once" {
    job=(gk-kmeans -k 3 -x id --max-iter 1 in/rows.csv)
    "${job[@]}" >expected 2>expected-warnings
    three_ranks "${job[@]}" --report report.json -o got 2>warnings
    cmp expected got
    [[ -s warnings ]]
    cmp expected-warnings warnings
}

@test "the manual's Slurm script runs" {
    sed -n '/^#SBATCH --nodes/,/^\.Ed/p' "$GK_ROOT/man/gk.7" | sed '$d; s/\\e$/\\/' >job.sh
    examples 5000 2 3 | split -n r/2 - part-
    bash -e job.sh </dev/null
    gk-kmeans -k 4096 --brief part-* | cmp - labels.csv
}

@test "a checkpoint resumes on other ranks, with a warning" {
    job=(gk-lrtrain -x id -l class --report report.json -o model.gk in/rows.csv)
    "${job[@]}"
    optimum=$(reported objective)
    three_ranks "${job[@]}" -q --checkpoint state --max-iter 2
    warns '"cpu on 3 ranks"' two_ranks "${job[@]}" --checkpoint state
    assert_objective "$optimum"
}

@test "ranks find a row of totals in each file, wherever it is cut" {
    awk 'BEGIN { print "a,b"; for (i = 0; i < 60000; i++) { print i % 7 "," i % 11; a += i % 7; b += i % 11 } print a "," b }' >sums.csv
    gk-kmeans -q -k 2 sums.csv sums.csv >expected.csv
    assert_equal "$(grep -c ',,$' expected.csv)" 2
    for ranks in 2 3; do
        on_ranks "$ranks" gk-kmeans -q -k 2 -o out.csv sums.csv sums.csv
        assert_same expected.csv out.csv
    done
}
