# Data beyond --gpu-memory. Load it after common, lrtrain, tables and scale.

# Compressed text stands in for seeded random bytes. The rows take 68 MiB, which is enough to be
# pinned.
make_card_inputs() {
    local in=$BATS_RUN_TMPDIR/scale-inputs classes
    have_gpu || return 0
    make_scale_inputs
    seq 9000000 | gzip -1 >"$in/once"
    cat "$in/once"{,,,} >"$in/noise"
    { npy '|u1' '(280001, 256)' '' && head -c $((280001 * 256)) "$in/noise"; } >"$in/large.npy"
    { npy '|u1' '(300, 256)' '' && tail -c $((300 * 256)) "$in/noise"; } >"$in/queries.npy"
    for classes in 2 5 40; do
        awk -v n="$classes" 'BEGIN { for (i = 0; i < 280001; i++) print int(i / 7) % n }' \
            >"$in/$classes.labels"
    done
}

setup_file() {
    make_card_inputs
}

setup() {
    common_setup
    need_gpu
    link_scale_inputs
}

# within BYTES COMMAND...: some of its rows must be streamed.
within() {
    "${@:2}" --device gpu --gpu-memory "$1" || return
    (($(reported gpu_peak_bytes) <= $1 && $(reported streamed_rows) > 0)) ||
        fail "under $1:" "$(head -n 20 report.json)"
}

partly_resident() {
    within $((60 << 20)) "$@"
}

# large.npy is copied to the card as it is read, and then leaves room for nothing else.
just_full() {
    within $((280001 * 256 + 64)) "$@"
}

# Runs it under the least limit that it asks for.
barely() {
    local needed
    needed=$(least_budget --gpu-memory "$@" --device gpu) || return
    "$@" --device gpu --gpu-memory "$needed"
}
