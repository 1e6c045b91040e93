# What the bats files share. Begin each with `load common`.
#
# Every test starts in an empty directory of its own, with the tools on PATH. A file that needs its
# own setup() calls common_setup from it.
#
# A test must fail when the tools do nothing, which scripts/test/against-idle-tools checks, and may
# skip only for something that the machine or the build is known to lack. Any failed command fails
# the test, in a pipeline too, so a reader that leaves early (head, grep -q) must not follow a writer
# of more than one block. The status of $(...) in an argument and of <(...) is lost, so compare such
# output with a known text, or by assert_same.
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

# bats loads this once for a file, and again for each test, which inherits the paths.
if [[ ${GK_PATHS_OF-} != "$BATS_TEST_FILENAME" ]]; then
    GK_ROOT=$(cd "${BASH_SOURCE[0]%/*}/../.." && pwd)
    GK_BIN=$(realpath -m "${GK_BIN:-$GK_ROOT/bin}")
    GK_DATA=$(realpath -m "${GK_DATA:-$GK_ROOT/../shared/data}")
    GK_FASHION_MNIST=$(realpath -m "${GK_FASHION_MNIST:-/usr/share/datasets/fashion-mnist}")
fi
export GK_PATHS_OF=$BATS_TEST_FILENAME
export GK_ROOT GK_BIN GK_DATA GK_FASHION_MNIST
export GK_TESTDATA=$GK_ROOT/testdata

# To say where a test failed, bats notes the stack before every command, which takes a fifth of a
# typical test's time. Versions with this variable can as well note it after the failure.
trace_failures_only() {
    if [[ -v BATS_DEBUG_LAST_STACK_TRACE_IS_VALID ]]; then
        trap - DEBUG
        trap 'bats_error_trap; bats_debug_trap "$BASH_SOURCE"' ERR
    fi
}

common_setup() {
    set -o pipefail
    shopt -s inherit_errexit
    trace_failures_only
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

# It can only end by losing its reader, which is no failure.
yes() {
    command yes "$@" 2>/dev/null || true
}

# assert_equal ACTUAL EXPECTED
assert_equal() {
    [[ $1 == "$2" ]] || fail "expected:" "$2" "but got:" "$1"
}

# assert_same FILE FILE: they hold the same bytes, and some. Either may be a pipe, or - for standard
# input.
assert_same() {
    local copy=$BATS_TEST_TMPDIR/compared.$BASHPID
    cat -- "$1" >"$copy" || return
    [[ -s $copy ]] || fail "nothing to compare in $1" || return
    cmp -- "$copy" "$2"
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

# need_plugin NAME: one of the folders of src/plugins.
need_plugin() {
    [[ -e $GK_BIN/libgk-$1.so ]] || skip "built without the $1 plugin"
}

need_fashion_mnist() {
    [[ -e $GK_FASHION_MNIST/train-images-idx3-ubyte.gz ]] || skip "no Fashion-MNIST"
}

# For tests that limit the address space, of which a sanitizer reserves terabytes, or that preload a
# library.
skip_under_sanitizers() {
    ! grep -qE '__[at]san_init' "$GK_BIN/gk-kmeans" || skip "built with a sanitizer"
}

# built_with cuda|mpi: whether --version lists it. A tool that cannot say ends the test.
built_with() {
    local version
    if ! version=$("$GK_BIN/gk-kmeans" --version) || [[ $version != *"(back ends: ref cpu"* ]]; then
        echo "gk-kmeans --version failed, or lists no back ends: $version" >&2
        exit 1
    fi
    [[ $version == *" $1"* ]]
}

# Prints the named back ends, less those that gk says this machine lacks. One that fails in any other
# way stays in the list, and fails the tests. Starting CUDA is slow, so each is tried once for a
# whole run of the tests.
usable_kernels() {
    local kernel verdict message ended
    for kernel in "$@"; do
        verdict=${GK_TEST_CACHE:-$BATS_RUN_TMPDIR}/kernel-$kernel
        if [[ ! -e $verdict ]]; then
            ended=0
            message=$(GK_KERNEL=$kernel "$GK_BIN/gk-kmeans" -k 1 <<<$'1\n2' 2>&1) || ended=$?
            case $ended:$message in
            5:*"processor lacks the instructions" | 5:*"needs a Hopper card"*) ;;
            *) echo "$kernel" ;;
            esac >"$verdict.$BASHPID"
            mv "$verdict.$BASHPID" "$verdict"
        fi
        cat "$verdict"
    done
}

# Asks the driver, not gk, so that a fault in gk's CUDA code fails tests instead of skipping them.
have_gpu() {
    [[ ${CUDA_VISIBLE_DEVICES-0} != "" ]] && compgen -G '/dev/nvidia[0-9]*' >/dev/null &&
        built_with cuda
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
