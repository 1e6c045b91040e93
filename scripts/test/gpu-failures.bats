#!/usr/bin/env bats
# A GPU that is absent, or there but unusable. scripts/bench/full_card.py covers a full one.

load common

setup() {
    common_setup
    rows x/1/2/8/9 >in.csv
    rows x,label/1,a/2,a/8,b/9,b >labelled.csv
    gk-lrtrain labelled.csv >model.gk
}

use_old_driver() {
    built_with cuda || skip "built without CUDA"
    command -v "${CC:-cc}" >/dev/null || skip "no C compiler"
    "${CC:-cc}" -shared -fPIC -o libcuda.so.1 "$GK_ROOT/scripts/test/old_driver.c"
    export LD_LIBRARY_PATH=$PWD${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
}

every_tool_refuses() {
    local command
    for command in "gk-kmeans -k 2 in.csv" "gk-knn --self in.csv" "gk-lrtrain labelled.csv" \
        "gk-predict -m model.gk in.csv" "gk-eval -m model.gk labelled.csv"; do
        echo earlier >out
        # shellcheck disable=SC2086 # the command's words
        fails_with 5 "cannot use GPU 0: $1" $command --device gpu -o out
        assert_equal "$(<out) $(find . -name '.gk-*')" "earlier "
    done
}

# A job of this size looks worth a GPU, although it converges at once.
cluster_many() {
    seq 25000 | gk-kmeans -k 25000 --init first -j 1 "$@"
}

@test "--device gpu without a card is exit 5 in every tool" {
    CUDA_VISIBLE_DEVICES='' every_tool_refuses ""
}

@test "so it is with a driver that is too old" {
    use_old_driver
    every_tool_refuses "CUDA driver version is insufficient"
}

@test "auto says nothing when there is no card" {
    CUDA_VISIBLE_DEVICES='' succeeds cluster_many -o out --report report.json
    assert_contains "$(<report.json)" '"device": "cpu"'
}

@test "auto warns once of an unusable card, and gives the CPU's bytes" {
    use_old_driver
    cluster_many --device cpu >expected
    cluster_many >out 2>warnings
    cmp expected out
    assert_equal "$(grep -c . warnings)" 1
    assert_contains "$(<warnings)" "cannot use GPU 0, so this job runs on the CPU: CUDA driver"
}

@test "a small job never looks at the card" {
    use_old_driver
    succeeds gk-kmeans -k 2 in.csv
}

@test "auto falls back when a limit on memory keeps CUDA from starting" {
    need_gpu
    skip_under_sanitizers
    limited() {
        ulimit -v 1000000
        cluster_many "$@"
    }
    cluster_many --device cpu >expected
    warns "so this job runs on the CPU" limited -o out
    cmp expected out
    fails_with 5 "cannot use GPU 0: " limited --device gpu
}
