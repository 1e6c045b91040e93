#!/usr/bin/env bats
# On its training file, gk-predict repeats gk-kmeans' output.

load common
load models
load tables

# repeats 'TRAINING FLAGS' [SHARED ARGUMENT]...
repeats() {
    local training
    read -ra training <<<"$1"
    gk-kmeans -q "${training[@]}" --save model.gk "${@:2}" >trained.out || return
    gk-predict -m model.gk --verify 20 "${@:2}" | assert_same - trained.out
}

@test "under every scaling and metric" {
    for scale in none standard minmax; do
        for metric in euclidean cosine; do
            repeats "-k 5 -x name -l segment --scale $scale --metric $metric" \
                "$GK_TESTDATA/customers.csv"
        done
    done
}

repeat_with_ties() {
    for metric in euclidean cosine; do
        GK_KERNEL='' gk-kmeans -q -k 20 --max-iter 0 --init first --metric "$metric" --scale minmax \
            --save model.gk in.csv >trained.out
        gk-predict -m model.gk in.csv | assert_same - trained.out
    done
}

@test "on every back end, with ties and zero vectors" {
    awk 'BEGIN { for (i = 1; i < 3000; i++) print i % 7 "," i % 5 "," i % 3 }' >in.csv
    for kernel in $(kernels | grep -v narrow); do
        GK_KERNEL=$kernel repeat_with_ties
    done
}

@test "with labels that follow the final centroids" {
    rows 0/2 >start.csv
    rows 0/2/3/10 >in.csv
    repeats "--init start.csv --max-iter 1" in.csv
    assert_equal "$(cut -d, -f2 trained.out | xargs)" "cluster 0 0 1 1"
}

@test "with missing values, categories and weights, in full and in brief" {
    rows id,x,tint,w,kind/01,1,red,1,a/02,NA,red,2,a/03,9,,1,b/04,8,blue,3,b/05,2,blue,1,a >in.csv
    for missing in skip mean; do
        flags="-k 2 --categorical tint --weight w -l kind --missing $missing --scale standard"
        repeats "$flags" --id id in.csv
        repeats "$flags" --id id --brief --prefix k_ in.csv
    done
}

@test "without a header, wherever the features were" {
    rows 1,50,a,7/2,60,a,3/9,10,b,4/8,25,b,1 >in.csv
    repeats "-k 2 -l 3 -x 1" --brief in.csv
    repeats "-k 2 -c 4,1" in.csv
    cut -d, -f1,2 in.csv >two.csv
    repeats "-k 2 -c 2,1" two.csv
}

@test "in a spreadsheet's dialect, and from several files" {
    printf '\xef\xbb\xbfa;b\r\n1,5;2\r\n3;4,25\r\n' >one.csv
    rows b,a/9,8.5/1,1 >two.csv
    repeats "-k 2" one.csv two.csv
}

@test "on binary input, and at 32 bits" {
    npy '|u1' '(4, 3)' '\x07\x01\x02\x07\x02\x02\x09\x40\x41\x09\x44\x40' >in.npy
    repeats "-k 2 -l 1 --scale standard" in.npy
    rows a/b/c/d >labels
    repeats "-k 2 --metric cosine" --labels labels in.npy
    repeats "-k 3 -x name,segment --scale minmax --precision 32" "$GK_TESTDATA/customers.csv"
}

@test "a model made at 32 bits rounds its input, unless told otherwise" {
    rows 16777217 >in.csv
    repeats "-k 1 --precision 32" in.csv
    assert_equal "$(tail -n 1 trained.out)" 16777217,0,0
    assert_equal "$(gk-predict -m model.gk --precision 64 in.csv | tail -n 1)" 16777217,0,1
}

@test "decimal commas from the first row on change one line of the model" {
    gk-kmeans -k 1 --save comma.gk <(rows 'x;y/2,5;2/1;2')
    gk-kmeans -k 1 --save point.gk <(rows 'x,y/2.5,2/1,2')
    assert_same <(edited comma.gk 's/^notation comma$/notation point/') point.gk
}

@test "with decimal commas below a first row of whole numbers" {
    rows 'x;y/1;2/2,5;2' >in.csv
    repeats "-k 1" in.csv
    assert_equal "$(sed -n 2p trained.out)" '1;2;0;0,75'
    dd bs=1 status=none <in.csv | gk-predict -m model.gk | assert_same - trained.out
    # What the input or a flag says comes before the model.
    assert_equal "$(rows 'x;y/1.5;2' | gk-predict -m model.gk | tail -n 1)" '1.5;2;0;0.25'
    assert_equal "$(rows 'x,y/1,2' | gk-predict -m model.gk | tail -n 1)" '1,2,0,0.75'
    assert_equal "$(rows 'x;y/1;2' | gk-predict -m model.gk --decimal . | tail -n 1)" '1;2;0;0.75'
}

@test "gk-kmeans and gk-predict agree on a row whose weight is missing" {
    rows x,w/0,1/1,NA/9,2/10,1 >in.csv
    gk-kmeans -k 2 --weight w --missing skip --save model.gk in.csv >out.csv
    assert_equal "$(sed -n 3p out.csv)" 1,NA,0,1
    assert_same out.csv <(gk-predict -m model.gk in.csv)
}

@test "gk-kmeans and gk-predict agree on quoted decimal commas after a row of whole numbers" {
    rows 'x,y/1,2/"1,5",2/"9,25",3/"10,125",3' >in.csv
    gk-kmeans -q -k 2 --save model.gk in.csv >out.csv
    assert_equal "$(sed -n 2p out.csv)" '1,2,0,"0,25"'
    assert_same out.csv <(gk-predict -m model.gk <in.csv)
}

@test "gk-kmeans and gk-predict agree on the means that float32 and float64 files get" {
    { npy '<f4' '(3, 1)' '' && printf '\0\0\x80\x3f\0\0\xc0\x7f\0\0\0\x40'; } >single.npy # 1 NaN 2
    { npy '<f8' '(1, 1)' '' && printf '\0\0\0\0\0\0\0\x40'; } >double.npy                  # 2
    { npy '<f4' '(1, 1)' '' && printf '\0\0\0\x40'; } >other.npy
    for files in 'single.npy double.npy' 'double.npy single.npy' 'single.npy other.npy'; do
        read -ra names <<<"$files"
        gk-kmeans -k 3 --missing mean --save model.gk "${names[@]}" >out.csv
        assert_equal "$(sed 1d out.csv | cut -d, -f3 | sort -u)" 0
        assert_same out.csv <(gk-predict -m model.gk "${names[@]}")
    done
}

@test "gk-kmeans and gk-predict agree on the id" {
    rows sku,x/a,0/b,1/c,9 >in.csv
    gk-kmeans -k 2 --id sku --brief --save model.gk in.csv >out.csv
    assert_equal "$(head -n 2 out.csv)" "$(rows sku,cluster,distance/a,0,0.5)"
    assert_same out.csv <(gk-predict -m model.gk --brief in.csv)
}
