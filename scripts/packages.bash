# Installs the Debian or Ubuntu packages that a script lacks. Name them with the want_ functions,
# then call install_wanted. What is already present, from whatever source, is left alone.

wanted_packages=()
package_lists_updated=false

say() {
    echo "${0##*/}: $*" >&2
}

# want_command COMMAND PACKAGE
want_command() {
    command -v "$1" >/dev/null || wanted_packages+=("$2")
}

# want_file PATH PACKAGE
want_file() {
    [[ -e $1 ]] || wanted_packages+=("$2")
}

# want_header HEADER PACKAGE
want_header() {
    # shellcheck disable=SC2086 # as in make, both variables are lists of words
    ${CC:-cc} ${CPPFLAGS-} -E -x c - <<<"#include <$1>" &>/dev/null || wanted_packages+=("$2")
}

want_build_tools() {
    want_command make make
    want_command "${CC:-cc}" gcc
    want_command "${CXX:-g++}" g++
    want_header stdio.h libc6-dev
    want_header zlib.h zlib1g-dev
    want_header zstd.h libzstd-dev
    want_header utf8proc.h libutf8proc-dev
}

# The libraries of src/plugins, but for MPI. gk builds without any of them.
install_plugin_libraries() {
    local library status=0
    want_command pkg-config pkg-config
    for library in hdf5:libhdf5-dev libisal:libisal-dev simdjson:libsimdjson-dev libzip:libzip-dev; do
        pkg-config --exists "${library%:*}" 2>/dev/null || wanted_packages+=("${library#*:}")
    done
    install_wanted || status=1
    [[ ${ARROW_DIR-} ]] || pkg-config --exists 'parquet >= 23' 2>/dev/null ||
        scripts/fetch-arrow || status=1
    return "$status"
}

want_mpi() {
    want_command mpicc libopenmpi-dev
    want_command mpirun openmpi-bin
}

want_test_tools() {
    want_command "${BATS:-bats}" bats
    want_command jq jq
    want_command zstd zstd
}

install_wanted() {
    local packages=("${wanted_packages[@]}") apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    wanted_packages=()
    ((${#packages[@]} > 0)) || return 0

    if ! command -v apt-get >/dev/null; then
        say "this system has no apt-get; install its equivalents of: ${packages[*]}"
        return 1
    fi
    if ((EUID == 0)); then
        say "installing with apt-get: ${packages[*]}"
    elif command -v sudo >/dev/null; then
        say "installing with sudo apt-get: ${packages[*]}"
        apt=(sudo "${apt[@]}")
    else
        say "there is no sudo; as root, run: apt-get install ${packages[*]}"
        return 1
    fi
    if ! $package_lists_updated; then
        # One unreachable repository need not stop an install from the others.
        "${apt[@]}" update >&2 || say "could not update every package list"
        package_lists_updated=true
    fi
    "${apt[@]}" install -y --no-install-recommends "${packages[@]}" >&2
}

# Clang, and then the runtimes for its version: the sanitizers and libFuzzer.
install_sanitizers() {
    want_command clang clang
    install_wanted
    local version
    version=$(clang -dumpversion)
    compgen -G "$(clang -print-runtime-dir)/libclang_rt.fuzzer*" >/dev/null ||
        wanted_packages+=("libclang-rt-${version%%.*}-dev")
    install_wanted
}
