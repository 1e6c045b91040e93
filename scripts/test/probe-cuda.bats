#!/usr/bin/env bats
# How the build judges a CUDA Toolkit, shown with stand-ins for nvcc and the linker.

# bats file_tags=no-tools

load common

# toolkit RELEASE [COMPILE SCRIPT]
toolkit() {
    mkdir -p cuda/bin
    cat >cuda/bin/nvcc <<SCRIPT
#!/bin/sh
[ "\$1" != --version ] || exec echo "Cuda compilation tools, release $1, V$1.0"
${2-}
SCRIPT
    chmod +x cuda/bin/nvcc
}

# probe LINKER
probe() {
    "$GK_ROOT/scripts/probe-cuda" probe "$PWD/cuda/bin/nvcc" "$1"
}

@test "a toolkit that cannot build gk is refused with the reason" {
    assert_contains "$(probe true)" "not found"
    toolkit 11.8
    assert_contains "$(probe true)" "is CUDA 11.8, and gk needs 12.0"
    toolkit 12.0 'echo "#error -- unsupported GNU version!" >&2; exit 1'
    assert_contains "$(probe true)" "does not support this host compiler"
    toolkit 12.0
    assert_contains "$(probe false)" "does not link"
}

@test "the runtime is found beside nvcc, or left to the linker's own path" {
    toolkit 12.0
    assert_equal "$(probe true)" yes
    toolkit 12.4
    mkdir cuda/lib64
    touch cuda/lib64/libcudart_static.a
    assert_equal "$(probe true)" "yes -L$(realpath cuda/lib64)"
}
