# Public data sets with a known answer, on every back end.

load common
load kmeans

# iris SHARE OPTION...: every k comes within that share of the best known inertia.
iris() {
    local k=2 best
    for best in 152.347952 78.851441 57.228473 46.446182 39.039987 34.298230 29.988944 27.786092 \
        25.834055; do
        cluster -k "$((k++))" --label species "${@:2}" "$GK_DATA/iris.csv"
        assert_near "$(member inertia)" "$best" "$(awk "BEGIN { print 1e-6 + $1 * $best }")"
    done
}

@test "iris reaches the best known inertia by default" {
    need_data iris.csv
    for_each_kernel iris 0
    iris 0.005 --seed 1
    iris 0.005 --seed 2
}

# fashion_mnist OPTION...
fashion_mnist() {
    cluster -k 10 --tol 0 --labels "$GK_FASHION_MNIST/train-labels-idx1-ubyte.gz" "$@" \
        "$GK_FASHION_MNIST/train-images-idx3-ubyte.gz"
}

# The reference code takes twenty times as long as the others, so it takes only the last step.
twenty_iterations() {
    case $GK_KERNEL in
    cuda-narrow) return ;;
    ref)
        GK_KERNEL=cpu fashion_mnist --init first --max-iter 19 --save nineteen.gk
        fashion_mnist --init nineteen.gk --max-iter 1 --save ref.gk
        ;;
    *) fashion_mnist --init first --max-iter 20 --save "$GK_KERNEL.gk" ;;
    esac
    assert_near "$(member inertia)" 126968388252 0.5
    assert_equal "$(member sizes)" "[5062, 7441, 6427, 6231, 7759, 8808, 6894, 3095, 5164, 3119]"
    cmp ref.gk "$GK_KERNEL.gk"
}

@test "Fashion-MNIST gives scikit-learn's clusters" {
    need_fashion_mnist
    for_each_kernel twenty_iterations
    gk-eval out.csv >metrics.csv
    assert_near "$(sed -n 's/^purity,//p' metrics.csv)" 0.5403 5e-5
    assert_near "$(sed -n 's/^ari,//p' metrics.csv)" 0.351797 1e-6
    assert_near "$(sed -n 's/^nmi,//p' metrics.csv)" 0.497924 1e-6
}
