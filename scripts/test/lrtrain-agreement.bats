# The same rows give the same model, however they arrive and however many threads take them.

load common
load lrtrain

# write_rows CLASSES
write_rows() {
    examples 6000 12 "$1" >in.csv
    head -n 2500 in.csv | float32 >first.f32
    tail -n +2501 in.csv | float32 >second.f32
}

# same_as_first OPTION...
same_as_first() {
    echo "gk-lrtrain $*"
    # Only text has a decimal mark to record.
    gk-lrtrain -q -l 1 "$@" | sed '/^notation /d; /^crc32 /d' >this.gk
    [[ -e first.gk ]] || cp this.gk first.gk
    assert_same first.gk this.gk
}

# same_from_any_source OPTION...: two mapped files, a pipe and text.
same_from_any_source() {
    rm -f first.gk
    set -- --precision 32 "$@"
    same_as_first "$@" -j 1 --width 13 first.f32 second.f32
    cat first.f32 second.f32 | same_as_first "$@" -j 2 --width 13 -f f32
    same_as_first "$@" -j 7 in.csv
}

on_the_cpu() {
    local kernel threads
    same_from_any_source --device cpu "$@"
    rm first.gk
    same_as_first --device cpu "$@" --width 13 first.f32 second.f32
    for threads in 1 2 7; do
        same_as_first --device cpu -j "$threads" "$@" in.csv
    done
    for kernel in cpu-baseline $(usable_kernels cpu-neon cpu-avx2 cpu-avx512); do
        GK_KERNEL=$kernel same_as_first "$@" in.csv
    done
}

on_the_gpu() {
    same_from_any_source --device gpu "$@"
}

for_each_solver() {
    "$1" --solver auto
    "$1" --solver lbfgs
    "$1" --solver sgd --epochs 3 --replicas 5
}

@test "two classes on the CPU" {
    write_rows 2
    for_each_solver on_the_cpu
}

@test "five classes on the CPU" {
    write_rows 5
    for_each_solver on_the_cpu
}

@test "two classes on the GPU" {
    need_gpu
    write_rows 2
    for_each_solver on_the_gpu
}

@test "five classes on the GPU" {
    need_gpu
    write_rows 5
    for_each_solver on_the_gpu
    GK_KERNEL=cuda-mma on_the_gpu --solver lbfgs
    GK_KERNEL=cuda-tf32 on_the_gpu --solver lbfgs
}
