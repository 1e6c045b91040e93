# Fashion-MNIST, against scikit-learn. Its figures are from a run that stopped 8e-7 above the
# optimum, so a few test rows may fall the other way.

load common
load lrtrain
load metrics

# assert_test_figures ACCURACY TOP5_ACCURACY LOG_LOSS
assert_test_figures() {
    assert_near "$1" 0.847 0.00055
    assert_near "$2" 0.9966 0.00025
    assert_near "$3" 0.4365 0.0002
}

fashion_mnist() {
    local images=$GK_FASHION_MNIST/t10k-images-idx3-ubyte.gz
    local labels=$GK_FASHION_MNIST/t10k-labels-idx1-ubyte.gz
    train --device "$1" --scale standard -C 0.01 \
        --test "$images" --test-labels "$labels" --test-every 10000 \
        --labels "$GK_FASHION_MNIST/train-labels-idx1-ubyte.gz" \
        "$GK_FASHION_MNIST/train-images-idx3-ubyte.gz"
    assert_objective 22958.645 1e-5
    assert_test_figures "$(history_of test_accuracy)" "$(history_of test_top5_accuracy)" \
        "$(history_of test_log_loss)"
    succeeds gk-eval --model model.gk --labels "$labels" "$images"
    assert_test_figures "$(metric accuracy)" "$(metric top5_accuracy)" "$(metric log_loss)"
}

@test "Fashion-MNIST on the CPU" {
    need_fashion_mnist
    fashion_mnist cpu
}

@test "Fashion-MNIST on the GPU" {
    need_fashion_mnist
    need_gpu
    fashion_mnist gpu
    [[ $(reported kernel) == cuda-* ]]
}
