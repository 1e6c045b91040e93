# gk-kmeans' own flags, files and errors.

# bats' `run` sets output and stderr.
# shellcheck disable=SC2154

load common
load kmeans

# From 0 and 2, Lloyd's centroids go to 0/8.75, 1.67/15 and 1.67/15; the assignments have inertia
# 389, 141.125 and 54.67. The column's variance is 53.6.
slow_start() {
    rows 0/2/3/10/20 >in.csv
}

@test "rows come back with their cluster and distance" {
    rows 'name,x,y/"b, c",10,0/a,0,0/d,10.0,6/e,0,2' >in.csv
    succeeds gk-kmeans -k 2 -x name in.csv
    assert_equal "$output" \
        "$(rows 'name,x,y,cluster,distance/"b, c",10,0,1,3/a,0,0,0,1/d,10.0,6,1,3/e,0,2,0,1')"
}

@test "clusters are numbered in the order of their centroids, except from first" {
    rows 1,9/1,-3/-4,20 >in.csv
    cluster -k 3 in.csv
    assert_equal "$(clusters)" "2 1 0"
    cluster -k 3 --init random in.csv
    assert_equal "$(clusters)" "2 1 0"
    cluster -k 3 --init first in.csv
    assert_equal "$(clusters)" "0 1 2"
}

@test "a run ends with the iteration in which no row moves" {
    slow_start
    cluster -k 2 --init first --tol 0 in.csv
    assert_equal "$(member iterations) $(member converged) $(clusters)" "3 true 0 0 0 1 1"
}

@test "--tol is a share of the mean variance" {
    slow_start
    # The squared shifts are 45.56 and 41.84.
    cluster -k 2 --init first --tol 0.86 in.csv
    assert_equal "$(member iterations) $(member converged)" "1 true"
    cluster -k 2 --init first --tol 0.84 in.csv
    assert_equal "$(member iterations)" 2
    cluster -k 2 --init first --tol 0.77 in.csv
    assert_equal "$(member iterations)" 3
}

@test "--loss-tol stops when inertia improves too little" {
    slow_start
    cluster -k 2 --init first --loss-tol 0.65 in.csv
    assert_equal "$(member iterations) $(member converged)" "2 true"
    cluster -k 2 --init first --loss-tol 0.63 in.csv
    assert_equal "$(member iterations)" 3
}

@test "-v gives a line for each iteration" {
    slow_start
    warns "iteration 1: inertia 389, 5 moved, " gk-kmeans -v -k 2 --init first in.csv
    assert_contains "$stderr" "iteration 2: inertia 141.125, 2 moved, "
    assert_equal "$(grep -cE ' [0-9.]+ ms, [0-9.]+ GB/s$' <<<"$stderr")" 3
}

@test "not converging warns, and under --strict saves nothing" {
    slow_start
    warns "not converged" gk-kmeans -k 2 --init first --max-iter 1 in.csv
    fails_with 6 "not converged" gk-kmeans -k 2 --init first --max-iter 1 --strict \
        --save model.gk --centroids centroids.csv --report report.json -o out.csv in.csv
    assert_equal "$(ls -A)" in.csv
    succeeds gk-kmeans -k 2 --init first --strict in.csv
}

@test "the seed decides the start" {
    blobs 300 3 1 >in.csv
    for init in kmeans++ random; do
        for name in 1a 1b 2a; do
            gk-kmeans -k 20 --init "$init" --restarts 1 --refine 0 --seed "${name%?}" in.csv >"$name"
        done
        cmp 1a 1b
        run -1 cmp -s 1a 2a
    done
}

@test "more starts keep the best" {
    blobs 300 3 1 >in.csv
    cluster -k 20 --restarts 1 --refine 0 in.csv
    one=$(member inertia)
    cluster -k 20 --restarts 20 --refine 0 in.csv
    assert_equal "$(member restarts) $(member refine)" "20 0"
    awk -v one="$one" -v many="$(member inertia)" 'BEGIN { exit !(many + 0 < one + 0) }'
}

@test "a large job gets one run by default" {
    blobs 20000 8 4 | cluster -k 400 --max-iter 1
    assert_equal "$(member restarts) $(member refine)" "1 0"
}

@test "the report describes the run" {
    rows x,y/0,1/1,0/NA,0/9,9 | cluster -k 2 --missing skip
    assert_equal "$(body out.csv)" "0,1,0,0.707106781/1,0,0,0.707106781/NA,0,,/9,9,1,0"
    assert_equal "$(member device) $(member rows) $(member features) $(member skipped)" "cpu 3 2 1"
    assert_equal "$(member k) $(member inertia) $(member sizes)" "2 1 [2, 1]"
    assert_contains "$(member kernel)" cpu-
    assert_near "$(member rechecked)" 0.5 0.5
    for stage in read upload init compute write total; do
        assert_near "$(member "$stage")" 500 500
    done
}

@test "files are saved even when the pipe closes" {
    blobs 50000 2 3 >in.csv
    gk-kmeans -k 3 --save model.gk --centroids centroids.csv --report report.json in.csv |
        head -n 1 >/dev/null || assert_equal "${PIPESTATUS[0]}" 141
    assert_equal "$(member rows) $(wc -l <centroids.csv)" "50000 4"
    succeeds gk-kmeans --init model.gk -o out.csv in.csv
}

@test "centroids and models start a run where the last one ended" {
    options=(-x name -l segment --scale standard --tol 0 "$GK_TESTDATA/customers.csv")
    gk-kmeans -k 4 --save start.gk --centroids start.csv "${options[@]}" >expected.csv
    gk-kmeans -k 4 --centroids start.npy "${options[@]}" >/dev/null
    assert_equal "$(head -n 1 start.csv)" age,visits,basket,discount_share
    for start in start.gk start.csv start.npy; do
        cluster --init "$start" --save again.gk "${options[@]}"
        cmp out.csv expected.csv
        cmp again.gk start.gk
        cluster --init <(cat "$start") "${options[@]}"
        cmp out.csv expected.csv
    done
}

@test "--init finds features by name, one-hot ones too" {
    rows x,colour/0,red/1,red/9,blue >in.csv
    gk-kmeans -q -k 2 --categorical colour --save start.gk --centroids start.csv in.csv >/dev/null
    assert_equal "$(paste -sd/ start.csv)" "x,colour=blue,colour=red/0.5,0,1/9,1,0"
    for start in start.gk start.csv; do
        rows colour,x/blue,8/red,2 | cluster --categorical colour --init "$start" --max-iter 0
        assert_equal "$(clusters) $(distances)" "1 0 1 1.5"
    done
}

@test "--init matches a model's names in any case, and each only once" {
    rows x,y/0,1/9,5 | gk-kmeans -q -k 2 --save start.gk >/dev/null
    rows 'Y, X/5,9/1,0' | cluster --init start.gk --max-iter 0
    assert_equal "$(clusters) $(distances)" "1 0 0 0"
    fails_with 3 'no feature "X"' gk-kmeans -q --init start.gk <(rows x,X/0,1/9,5)
}

@test "--init knows names that are numbers" {
    rows 2023,2024/0,1/5,5/6,5 >in.csv
    gk-kmeans --header -k 2 --centroids start.csv in.csv >expected.csv
    succeeds gk-kmeans --header --init start.csv in.csv
    assert_equal "$output" "$(<expected.csv)"
    # One number alone could as well be a centroid.
    rows 2023/0/5 >start.csv
    warns "start.csv: the first row is the name of the only feature" gk-kmeans --header -c 1 --init start.csv in.csv
}

@test "--init takes a model's centroids in the input's units" {
    rows 10/30 >in.csv
    gk-kmeans -k 2 --scale minmax --save start.gk in.csv >/dev/null
    cluster --init start.gk --scale none --max-iter 0 in.csv
    assert_equal "$(body centroids.csv)" 10/30
}

@test "a start that does not fit is refused" {
    rows x,y/0,1/1,0/2,2 >in.csv
    rows x,y/0,0/1,1 >start.csv
    fails_with 2 "holds 2 centroids" gk-kmeans -k 3 --init start.csv in.csv
    fails_with 3 "centroid 0 has length 0" gk-kmeans --metric cosine --init start.csv in.csv
    fails_with 4 "absent.csv" gk-kmeans --init absent.csv in.csv
    fails_with 4 "the methods are" gk-kmeans -k 2 --init kmeans in.csv
    fails_with 2 "standard input" gk-kmeans --init - <in.csv
    rows x,z/0,0/1,1 >other.csv
    fails_with 3 '"y"' gk-kmeans --init other.csv in.csv
    gk-kmeans -k 2 --save other.gk other.csv >/dev/null
    fails_with 3 'no feature "y"' gk-kmeans --init other.gk in.csv
    fails_with 3 "has 2 features and the input has 1" gk-kmeans --init other.gk -c x in.csv
    rows x,y/0,0/1e300,1 >far.csv
    fails_with 3 'column "x"' gk-kmeans --init far.csv in.csv
}

@test "a model is the bytes that format 2 defines" {
    rows 'id,"size ""cm""",colour,kind/a,1,red,p/b,NA,red,p/c,7,blue,q/d,10,blue,q' |
        cluster -k 2 --id id -l kind --categorical colour --missing mean --scale minmax --save model.gk
    cmp model.gk "$GK_TESTDATA/kmeans-v2.gk"
}

@test "a damaged model is refused" {
    rows 1/2 >in.csv
    gk-kmeans -k 2 --save model.gk in.csv >/dev/null
    sed 's/centroid 2/centroid 3/' model.gk >edited.gk
    fails_with 3 "checksum" gk-kmeans --init edited.gk in.csv
    head -n -1 model.gk >cut.gk
    fails_with 3 "cut off" gk-kmeans --init cut.gk in.csv
    sed '1s/2/3/' model.gk >newer.gk
    fails_with 3 'format "3"' gk-kmeans --init newer.gk in.csv
}

@test "one column that drowns the others is pointed out" {
    rows age,income/20,10000/30,90000/40,50000 >in.csv
    warns 'column "income" holds' gk-kmeans -k 2 in.csv
    succeeds gk-kmeans -k 2 --scale standard in.csv
    succeeds gk-kmeans -k 2 -c income in.csv
}

@test "a last row of totals is pointed out" {
    rows shop,x,y/a,1,2.1/b,2,3/c,3,1/d,4,7/e,5,2/f,6,4/g,7,9 >in.csv
    warns "sum of the others" gk-kmeans -k 2 --id shop <(cat in.csv - <<<Total,28,28.1)
    succeeds gk-kmeans -k 2 --id shop <(cat in.csv - <<<h,28,28)
    succeeds gk-kmeans -k 1 <(rows 1/-1/2/-2/3/-3/0/0)
}

@test "bad flags are exit 2" {
    rows 1/2/3 >in.csv
    fails_with 2 "-k N" gk-kmeans in.csv
    fails_with 2 "-k" gk-kmeans -k 0 in.csv
    for flag in --restarts=0 --refine=-1 --max-iter=x --tol=-1 --loss-tol=nan --metric=dot --init= \
        --save= --centroids=; do
        fails_with 2 "${flag%=*}" gk-kmeans -k 2 "$flag" in.csv
    done
    fails_with 2 "one plain run" gk-kmeans -k 2 --init first --restarts 2 in.csv
    fails_with 2 "one plain run" gk-kmeans --init in.csv --refine 1 in.csv
    fails_with 2 "--save" gk-kmeans -k 2 --save same --centroids same in.csv
}

@test "rows that cannot be clustered are exit 3" {
    fails_with 3 "3 clusters of 2 rows" gk-kmeans -k 3 <<<$'1\n2'
    fails_with 3 "weight 0" gk-kmeans -k 1 --weight w <<<$'x,w\n1,0\n2,0'
    fails_with 3 "zero vector" gk-kmeans -k 1 --metric cosine <<<$'0,0\n0,0'
    for value in nan inf; do
        fails_with 3 ':3: column "y"' gk-kmeans -k 1 <<<$'x,y\n1,2\n3,'"$value"
    done
}

@test "NaN and infinity in a .npy file are exit 3" {
    rows 1,2/3,4 | gk-kmeans -k 2 --centroids good.npy >/dev/null
    for top in '\xf8\x7f' '\xf0\x7f'; do
        { head -c -2 good.npy && printf '%b' "$top"; } >bad.npy
        fails_with 3 "row 1" gk-kmeans -k 1 bad.npy
        assert_contains "$stderr" "column"
    done
}

@test "values whose squares overflow are exit 3, unless they are scaled" {
    rows x,y/1,1e200/2,-1e200/3,0 >in.csv
    fails_with 3 'column "y": with values from' gk-kmeans -k 2 in.csv
    succeeds gk-kmeans -k 2 --scale standard in.csv
    fails_with 3 "these weights" gk-kmeans -k 1 --weight w <<<$'x,w\n0,1e300\n1e10,1'
    fails_with 3 "overflows" gk-kmeans -k 1 --scale minmax <<<$'1e308\n-1e308'
    fails_with 3 "overflows" gk-kmeans -k 1 --metric cosine <<<$'1.5e308,1.5e308\n1,1'
}

@test "differences too small to square are exit 3" {
    fails_with 3 "--scale standard" gk-kmeans -k 2 <<<$'1e-200\n2e-200\n9e-200'
    rows 1e-200/2e-200/9e-200 | cluster -k 2 --scale standard
    assert_equal "$(clusters)" "0 0 1"
}

@test "GK_KERNEL forces a back end" {
    rows 1/2 >in.csv
    for kernel in $(kernels); do
        GK_KERNEL=$kernel cluster -k 2 in.csv
        assert_contains "$(member kernel)" "$kernel"
    done
    fails_with 2 'no kernel "fast"' env GK_KERNEL=fast gk-kmeans -k 2 in.csv
    fails_with 2 "is not for this job" env GK_KERNEL=cuda-tf32 gk-kmeans -k 2 in.csv
    fails_with 2 "GK_KERNEL=ref" env GK_KERNEL=ref gk-kmeans -k 2 --device gpu in.csv
    fails_with 2 "GK_KERNEL=cuda-mma" env GK_KERNEL=cuda-mma gk-kmeans -k 2 --device cpu in.csv
}

@test "without a card, a CUDA kernel fails" {
    rows 1/2 >in.csv
    CUDA_VISIBLE_DEVICES='' GK_KERNEL=cuda-direct fails_with 5 "cannot use GPU 0: " gk-kmeans -k 2 in.csv
}

@test "with a card, gpu uses it and auto leaves a small job on the CPU" {
    need_gpu
    blobs 100 17 2 >in.csv
    cluster -k 2 in.csv
    assert_equal "$(member device)" cpu
    cluster -k 2 --device gpu in.csv
    assert_contains "$(member kernel)" cuda-
    (($(member gpu_peak_bytes) > 0))
    fails_with 5 "cannot use GPU 99: " gk-kmeans -k 2 --device gpu:99 in.csv
    fails_with 5 "at most 16 features" env GK_KERNEL=cuda-narrow gk-kmeans -k 2 in.csv
}
