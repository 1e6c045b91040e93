# What the bats files share. Begin each with `load common`.
#
# Every test starts in an empty directory of its own, with the tools on PATH. A file that needs its
# own setup() calls common_setup from it.
#
#   GK_BIN            the tools under test; default bin/
#   GK_DATA           third-party data sets; default ../shared/data
#   GK_FASHION_MNIST  the four IDX files; default where dataset-fashion-mnist puts them

# bats' `run` sets status, output and stderr.
# shellcheck disable=SC2154

if declare -F bats_require_minimum_version >/dev/null; then
    bats_require_minimum_version 1.5.0
else
    # shellcheck source=scripts/test/old_bats.bash
    source "${BASH_SOURCE[0]%/*}/old_bats.bash"
fi

GK_ROOT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
GK_BIN=$(realpath -m "${GK_BIN:-$GK_ROOT/bin}")
GK_DATA=$(realpath -m "${GK_DATA:-$GK_ROOT/../shared/data}")
GK_FASHION_MNIST=$(realpath -m "${GK_FASHION_MNIST:-/usr/share/datasets/fashion-mnist}")
export GK_ROOT GK_BIN GK_DATA GK_FASHION_MNIST
export GK_TESTDATA=$GK_ROOT/testdata

common_setup() {
    PATH=$GK_BIN:$PATH
    unset GK_DEVICE GK_KERNEL
    # Old bats has no BATS_TEST_TMPDIR, and new bats keeps files of its own there.
    : "${BATS_TEST_TMPDIR:=$(mktemp -d "$BATS_RUN_TMPDIR/test.XXXXXX")}"
    mkdir "$BATS_TEST_TMPDIR/work"
    cd "$BATS_TEST_TMPDIR/work" || return
}

setup() {
    common_setup
}

# fail MESSAGE...
fail() {
    printf '%s\n' "$@" >&2
    return 1
}

# rows ROW/ROW/...: prints one row on each line.
rows() {
    printf '%s\n' "${1//\//$'\n'}"
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected:" "$2" "but got:" "$1"
}

# assert_contains TEXT PART
assert_contains() {
    [[ $1 == *"$2"* ]] || fail "expected to find:" "$2" "in:" "$1"
}

# assert_near ACTUAL EXPECTED TOLERANCE: the tolerance is absolute.
assert_near() {
    if [[ ! $1 =~ ^-?[0-9.]+([eE][-+]?[0-9]+)?$ ]] ||
        ! LC_ALL=C awk -v a="$1" -v b="$2" -v t="$3" 'BEGIN { exit !(a - b <= t && b - a <= t) }'; then
        fail "expected $2 within $3, but got '$1'"
    fi
}

# succeeds COMMAND...: exit 0 with nothing on standard error. Sets $output and $lines.
succeeds() {
    run --separate-stderr "$@"
    [[ $status == 0 && -z $stderr ]] || fail "$*" "exit $status, with:" "$stderr"
}

# fails_with STATUS PART COMMAND...: that exit status, with PART on standard error.
fails_with() {
    run --separate-stderr "${@:3}"
    [[ $status == "$1" ]] || fail "${*:3}" "exit $status, not $1, with:" "$stderr" || return
    assert_contains "$stderr" "$2"
}

# warns PART COMMAND...
warns() {
    fails_with 0 "$@"
}

# need_data FILE...: skips unless they are all in $GK_DATA.
need_data() {
    local name
    for name in "$@"; do
        [[ -e $GK_DATA/$name ]] || skip "no $name in GK_DATA"
    done
}

need_fashion_mnist() {
    [[ -e $GK_FASHION_MNIST/train-images-idx3-ubyte.gz ]] || skip "no Fashion-MNIST"
}

# For tests that limit the address space, of which a sanitizer reserves terabytes, or that preload a
# library.
skip_under_sanitizers() {
    ! grep -qE '__[at]san_init' "$GK_BIN/gk-kmeans" || skip "built with a sanitizer"
}

# Prints those of the named back ends that run here. Starting CUDA is slow, so each is tried once
# for a whole run of the tests.
usable_kernels() {
    local kernel verdict
    for kernel in "$@"; do
        verdict=${GK_TEST_CACHE:-$BATS_RUN_TMPDIR}/kernel-$kernel
        if [[ ! -e $verdict ]]; then
            if GK_KERNEL=$kernel "$GK_BIN/gk-kmeans" -k 1 <<<$'1\n2' &>/dev/null; then
                echo "$kernel"
            fi >"$verdict.$BASHPID"
            mv "$verdict.$BASHPID" "$verdict"
        fi
        cat "$verdict"
    done
}

# Asks the driver, not gk, so that a fault in gk's CUDA code fails tests instead of skipping them.
have_gpu() {
    [[ ${CUDA_VISIBLE_DEVICES-0} != "" && $("$GK_BIN/gk-kmeans" --version) == *cuda* ]] &&
        compgen -G '/dev/nvidia[0-9]*' >/dev/null
}

need_gpu() {
    have_gpu || skip "no GPU"
}

need_no_gpu() {
    ! have_gpu || skip "a GPU is present"
}

# Prints every value of GK_KERNEL that this machine can run. cuda-narrow takes at most 16 columns.
kernels() {
    printf '%s\n' ref cpu cpu-baseline
    usable_kernels cpu-neon cpu-avx2 cpu-avx512 cpu-avx512bf16 cpu-amx
    if have_gpu; then
        usable_kernels cuda-sm90
        printf '%s\n' cuda-mma cuda-narrow cuda-direct
    fi
}

# for_each_kernel COMMAND...: runs it once for each back end, with GK_KERNEL set.
for_each_kernel() {
    local kernel
    for kernel in $(kernels); do
        echo "GK_KERNEL=$kernel" # shown only if the test fails
        GK_KERNEL=$kernel "$@"
    done
}
