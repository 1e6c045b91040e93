#!/usr/bin/env bats
# A file named .gz or .zst is compressed, whichever flag names it.

# failures.bash sets words, and no test reads what another set.
# shellcheck disable=SC2154,SC2030,SC2031

load common
load lrtrain
load failures

setup() {
    common_setup
    export GK_DEVICE=cpu
    make_inputs
}

make_long_file() {
    seq -f '%g,1,2' 100000 >in/long.csv
}

# every_file_is_compressed SUFFIX TOOL
every_file_is_compressed() {
    local command file
    for command in "${commands[@]}" "gk-kmeans -k 3 -l 1 --plot out/plot.svg in/rows.csv"; do
        prepare "$command"
        rm -r out
        mkdir out
        read -r -a words < <(sed -E "s|out/\S+|&.$1|g" <<<"$command")
        "${words[@]}" | cmp - right.stdout
        for file in right/*; do
            [[ -e $file ]] || continue
            "$2" -d "out/${file#right/}.$1" -c >"out/${file#right/}"
            if [[ $file == */report ]]; then
                assert_equal "$(tail -n 1 out/report)" "}"
            else
                assert_same "$file" "out/${file#right/}"
            fi
        done
    done
}

@test "every file of every tool can be gzip" {
    every_file_is_compressed gz gzip
}

@test "or zstd" {
    command -v zstd >/dev/null || skip "no zstd"
    every_file_is_compressed zst zstd
}

@test "long output is the same bytes at any thread count, from a file or a pipe" {
    make_long_file
    gk-kmeans -q -k 2 --restarts 1 --refine 0 --save model.gk in/long.csv >plain
    for suffix in gz zst; do
        gk-predict -m model.gk -j 1 -o "first.$suffix" in/long.csv
        gk-predict -m model.gk -j 7 -o "other.$suffix" < <(dd bs=3000 status=none <in/long.csv)
        assert_same "first.$suffix" "other.$suffix"
        (($(wc -c <"first.$suffix") < $(wc -c <plain) / 2))
    done
    gzip -dc first.gz | assert_same - plain
}

@test "bytes that do not compress come back too, with ISA-L and without" {
    seq 400000 | gzip -1 | tr -d '\0\n\r,"' | fold -b -w 999 | LC_ALL=C sed 's/^/1,a/; 1i x,n' >in.csv
    job=(gk-kmeans -q -k 1 -x n -d "," --header in.csv)
    "${job[@]}" >plain
    cp "$GK_BIN/gk-kmeans" .
    for folder in "$GK_BIN" .; do
        PATH=$folder:$PATH "${job[@]}" -j 2 -o out.gz
        gzip -dc out.gz | assert_same - plain
    done
}

@test "compressed models, centroids and checkpoints are read back" {
    gk-kmeans -k 3 -l 1 --save model.gz --centroids centroids.npy.zst in/rows.csv >expected
    gk-predict -m model.gz in/rows.csv | assert_same - expected
    for start in model.gz centroids.npy.zst; do
        gk-kmeans -l 1 --init "$start" in/rows.csv | assert_same - expected
    done
    job=(gk-lrtrain -q -l 1 --solver lbfgs --report report.json in/rows.csv)
    "${job[@]}" --checkpoint state.gz --max-iter 2 >/dev/null
    gzip -t state.gz
    "${job[@]}" --checkpoint state.gz >resumed.gk
    assert_equal "$(history_of iteration | sed -n 1p)" 3
    "${job[@]}" | assert_same - resumed.gk
    fails_with 3 "cut off" gk-predict -m <(head -c -9 model.gz) in/rows.csv
}

@test "a compressed input stays so when it is replaced" {
    gk-kmeans -k 3 in/rows.gz >expected
    gk-kmeans -k 3 -o in/rows.gz in/rows.gz
    gzip -dc in/rows.gz | assert_same - expected
}

@test "a full disk or a refused thread leaves the old file" {
    build_faults
    make_long_file
    commands=("gk-kmeans -q -k 1 -j 2 -o out/rows."{gz,zst}" in/long.csv")
    thorough=4 for_each_command sweep write 4 "cannot write: No space"
    for_each_command sweep thread 5 thread
}
