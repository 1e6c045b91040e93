# Rows that are mostly zeros are held without them, and give what dense rows give. --solver lbfgs and
# gk-predict's reference code both take them as dense.

# shellcheck disable=SC2154 # `run` sets stderr

load common
load lrtrain
load scale

setup() {
    common_setup
    export GK_DEVICE=cpu
    words 300 3 >in.svm
}

# same_optimum OPTION...
same_optimum() {
    local dense
    train -q --solver lbfgs "$@"
    assert_equal "$(reported sparse)" false
    dense=$(reported objective)
    mv model.gk dense.gk
    train -q "$@"
    assert_equal "$(reported sparse) $(reported converged)" "true true"
    assert_objective "$dense" 1e-8
}

# same_log_loss OPTION...: of the two models that same_optimum leaves.
same_log_loss() {
    local model losses=()
    for model in dense.gk model.gk; do
        losses+=("$(gk-eval -q --verify 50 --model "$model" "$@" | sed -n 's/^log_loss,//p')")
    done
    assert_close "${losses[1]}" "${losses[0]}" 1e-4
}

@test "LIBSVM rows reach the dense optimum, with any scaling and without an intercept" {
    for flags in -C1 --scale=standard --scale=minmax --class-weight=balanced --precision=32; do
        same_optimum "$flags" in.svm
        same_log_loss in.svm
    done
    words 300 2 >two.svm
    same_optimum --scale standard --no-intercept two.svm
    same_log_loss two.svm
}

@test "flags may name their columns" {
    same_optimum --weight f1 --ignore f3,f4 in.svm
    same_log_loss in.svm
    run -1 grep '"f[134]"' model.gk
    same_optimum --columns 2-600 in.svm
    same_log_loss --id f700 in.svm
}

@test "comments, qids, unsorted indices, missing labels and several files change nothing" {
    train in.svm
    awk 'NR % 50 == 0 { print "# 1:2 3:4"; print "NA 5:1" } { t = $2; $2 = "qid:7"; print $0, t, "# 5:6" }' \
        in.svm >odd.svm
    head -n 100 odd.svm >first.svm
    sed 1,100d odd.svm | gzip >second.svm.gz
    gk-lrtrain -q --missing skip first.svm second.svm.gz >odd.gk
    assert_same <(grep weights model.gk) <(grep weights odd.gk)
}

@test "indices up to 2^31 take no room, and the model lists those that occur" {
    train in.svm
    expected=$(reported objective)
    gk-predict --model model.gk in.svm >expected.csv
    awk '{ for (i = 2; i <= NF; i++) { split($i, p, ":"); $i = sprintf("%.0f:%s", p[1] * 2388747, p[2]) } } 1' \
        in.svm >hashed.svm
    sed -i '1s/$/ 2147483648:0/' hashed.svm
    train --memory 64M hashed.svm
    assert_objective "$expected" 1e-9
    assert_equal "$(grep -c ^feature model.gk)" "$(grep -o '[0-9]*:' in.svm | sort -u | wc -l)"
    assert_same <(gk-predict --model model.gk hashed.svm | cut -d, -f1-3) <(cut -d, -f1-3 expected.csv)
    echo 0 2147483649:1 >over.svm
    fails_with 3 "has an index above the limit of 2147483648" gk-predict --model model.gk over.svm
    fails_with 3 "300 rows of 2147483648 columns would take 4800 GiB" gk-kmeans -k 2 hashed.svm
    fails_with 3 "each would take 16" gk-lrtrain --solver lbfgs <(sed -n 1,3p hashed.svm)
}

@test "a fault in a sparse file is named by its line" {
    sed '250s/$/ 950:x/' in.svm >bad.svm
    fails_with 3 'bad.svm:250: field "950:x" has a value that is not a number' gk-lrtrain bad.svm
    sed '9s/$/ 0:1/' in.svm >zero.svm
    fails_with 3 "zero.svm:9:" gk-lrtrain --first-index 1 zero.svm
    train --scale standard in.svm
    echo 0 1:1002 5:1.7e308 >far.svm
    fails_with 3 'column "f5": 1.7e+308 is so far out' gk-predict --model model.gk far.svm
}

@test "an index that training never saw counts for nothing" {
    train in.svm
    absent=$(seq 500 899 | grep -vxFf <(grep -o '[0-9]*:' in.svm | tr -d :) | sed -n 1p)
    assert_same <(gk-predict --model model.gk <<<"0 1:1002 5:1") \
        <(gk-predict --model model.gk <<<"0 1:1002 5:1 $absent:9")
}

@test "a model of sparse rows scores the same rows as a dense table" {
    train in.svm
    awk -v width="$(($(sed -n 's/^columns \([0-9]*\).*/\1/p' model.gk) - 1))" '{
        split("", row)
        for (i = 2; i <= NF; i++) { split($i, p, ":"); row[p[1]] = p[2] }
        for (j = 1; j <= width; j++) printf "%s%s", row[j] + 0, j < width ? "," : "\n"
    }' in.svm >in.csv
    assert_same <(gk-predict -b --model model.gk --no-header in.csv | cut -d, -f2-) \
        <(gk-predict --model model.gk in.svm | cut -d, -f3-)
    fails_with 3 "feature columns, not the" gk-predict --model model.gk --no-header <(cut -d, -f2- in.csv)
}

@test "many categories beside a number reach the dense optimum" {
    towns >towns.csv
    same_optimum --categorical town --weight w --scale standard towns.csv
    same_log_loss towns.csv
    towns with holes >holes.csv
    for missing in mean skip; do
        same_optimum --categorical town -x w --missing "$missing" holes.csv
        same_log_loss holes.csv
    done
    warns '"new" was not seen in training' gk-predict --verify 9 --model model.gk <(rows town,size/new,5/t1,5)
}

@test "--test gives gk-eval's figures" {
    words 400 3 | tail -n 100 >test.svm
    train -q --test test.svm in.svm
    assert_close "$(history_of test_log_loss | tail -n 1)" \
        "$(gk-eval -q --model model.gk test.svm | sed -n 's/^log_loss,//p')" 1e-8
}

@test "the bytes depend on neither the threads, the memory nor an interruption" {
    words 6000 3 >large.svm
    for flags in --solver=auto --l1-ratio=1 "--solver=sgd --decay=0.9 --replicas=2 --epochs=6"; do
        read -r -a job <<<"-q $flags large.svm"
        gk-lrtrain -j 1 "${job[@]}" >model.gk
        gk-lrtrain -j 3 --memory 16M "${job[@]}" | assert_same - model.gk
        rm -f job.ckpt
        gk-lrtrain --checkpoint job.ckpt "${job[@]}" --max-iter 3 >early.gk
        gk-lrtrain --checkpoint job.ckpt --report report.json "${job[@]}" | assert_same - model.gk
        assert_equal "$(history_of iteration | sed -n 1p)" 4
    done
}

# Without the first column, which has an offset, two classes are fitted by dual ascent.
@test "two classes of short rows take one iteration, with the same optimum and bytes" {
    words 6000 2 | cut -d' ' -f1,3- >two.svm
    for flags in -C1 --no-intercept --class-weight=balanced; do
        train --solver newton-cg "$flags" two.svm
        expected=$(reported objective)
        train -j 1 "$flags" two.svm
        assert_equal "$(reported iterations) $(reported converged)" "1 true"
        assert_objective "$expected" 1e-9
    done
    gk-lrtrain -j 3 --memory 16M --class-weight=balanced two.svm | assert_same - model.gk
    for iterations in 0 1 9; do
        gk-lrtrain -q --checkpoint job.ckpt --max-iter "$iterations" --class-weight=balanced two.svm >resumed.gk
    done
    assert_same resumed.gk model.gk
    gk-lrtrain -j 1 --l1-ratio 1 two.svm >model.gk
    gk-lrtrain -j 3 --memory 16M --l1-ratio 1 two.svm | assert_same - model.gk
    gk-lrtrain -q --checkpoint l1.ckpt --max-iter 3 --l1-ratio 1 two.svm >early.gk
    gk-lrtrain --checkpoint l1.ckpt --l1-ratio 1 two.svm | assert_same - model.gk
}

@test "SGD comes within 1% of the optimum, and --init starts from a model" {
    train in.svm
    optimum=$(reported objective)
    train --init model.gk in.svm
    assert_equal "$(reported iterations)" 0
    train --solver sgd in.svm
    assert_equal "$(reported sparse)" true
    assert_objective "$optimum" 0.01
}

# Read as sparse, the rows would be refused as other data before the flags were compared.
@test "a checkpoint of dense rows resumes on dense rows" {
    train -q --solver lbfgs --checkpoint job.ckpt --max-iter 2 in.svm
    fails_with 3 "with other flags" gk-lrtrain --checkpoint job.ckpt in.svm
}

@test "ranks reach the same objective" {
    need_mpi
    words 9000 3 >large.svm
    towns with holes >holes.csv
    for job in "large.svm" "--l1-ratio 1 --scale standard in.svm" "--categorical town --missing mean holes.csv" \
        "--solver sgd --replicas 3 --epochs 40 -C 0.1 large.svm"; do
        read -r -a flags <<<"-q $job"
        train "${flags[@]}"
        expected=$(reported objective)
        on_ranks 3 gk-lrtrain --verify 20 --report report.json -o model.gk "${flags[@]}"
        assert_equal "$(reported ranks) $(reported sparse)" "3 true"
        assert_objective "$expected" "$([[ $job == *sgd* ]] && echo 1e-2 || echo 1e-7)"
    done
}
