#!/usr/bin/env bats
# Each fuzzer runs over its seeds, so that neither rots. scripts/fuzz does the fuzzing.

# bats file_tags=no-tools

load common

@test "the fuzzers accept their seeds" {
    local sources source name
    mapfile -t sources < <(cd "$GK_ROOT" && find src -name '*_fuzz.c')
    [[ -x ${GK_BUILD-}/${sources[0]%.c} ]] || skip "the fuzzers are built only with sanitizers"
    "$GK_ROOT/scripts/test/make-seeds" seeds
    local seeds=$PWD/seeds
    cd "$GK_ROOT"
    for source in "${sources[@]}"; do
        name=${source##*/}
        run "$GK_BUILD/${source%.c}" "$seeds/${name%_fuzz.c}"/*
        ((status == 0)) || fail "$output"
        assert_contains "$output" Executed
    done
}
