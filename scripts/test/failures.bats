#!/usr/bin/env bats
# When the system fails, every tool ends with the right status and changes no file.

# Inner shells expand their own arguments, failures.bash sets words, ended and failures, and no test
# reads what another set.
# shellcheck disable=SC2016,SC2154,SC2030,SC2031

load common
load lrtrain
load failures

shortage="@(memory|cannot start a thread)"

setup() {
    common_setup
    export GK_DEVICE=cpu
    make_inputs
}

@test "a disk that fills at any write is exit 4" {
    build_faults
    for_each_command sweep write 4 "cannot write: No space"
}

fills_around_writes() {
    local kind
    for kind in create fsync close link; do
        sweep "$kind" 4 "cannot write: No space"
    done
}

@test "so is one that is full when a file is created, flushed, closed or named" {
    build_faults
    for_each_command fills_around_writes
}

protects_each_file() {
    local file
    for file in right/*; do
        file=out/${file#right/}
        attempt 4 "$file: cannot write: Operation not permitted" \
            env "LD_PRELOAD=$faults" FAULT=rename "FAULT_PATH=$file"
        assert_equal "$ended" 4
    done
}

@test "when one file cannot be moved into place, the others are taken back" {
    build_faults
    nameless_files_work || skip "this file system may be unable to exchange two names"
    prepare "${commands[0]}"
    protects_each_file
    rm old/* out/*
    protects_each_file
}

@test "a file that cannot be taken back is named, and the old one is kept if it can be" {
    build_faults
    nameless_files_work || skip "this file system may be unable to exchange two names"
    job=(env "LD_PRELOAD=$faults" FAULT_PATH=report gk-kmeans -k 3 -o rows --report report in/rows.csv)
    echo old >rows
    FAULT=rename-onward fails_with 4 "rows stays replaced, and the old one is .gk-" "${job[@]}"
    assert_equal "$(<"${stderr##* }")" old
    FAULT=rename FAULT_NAMED=yes fails_with 4 "not permitted; rows stays replaced" "${job[@]}"
}

@test "another user's file in a sticky directory is refused before anything is read" {
    stranger=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${stranger[@]}" true 2>/dev/null || skip "only root can act as another user"
    cp "$GK_BIN/gk-kmeans" .
    echo old >theirs
    chmod 666 theirs
    chmod 1777 .
    fails_with 4 "only its owner may replace it" "${stranger[@]}" ./gk-kmeans -k 3 -o theirs /dev/null
    chmod -t .
    "${stranger[@]}" ./gk-kmeans -k 3 -o theirs <in/rows.csv
}

@test "two outputs clash in a directory that is mounted twice" {
    mkdir a b
    mounted=(unshare --map-root-user --mount bash -c 'mount --bind a b && exec "$@"' -)
    "${mounted[@]}" true 2>/dev/null || skip "directories cannot be mounted here"
    fails_with 2 --save "${mounted[@]}" gk-kmeans -k 3 --save a/file -o b/file in/rows.csv
}

@test "a file that is mounted on its own is refused before anything is read" {
    echo old | tee given >seen
    mounted=(unshare --map-root-user --mount bash -c 'mount --bind given seen && exec "$@"' -)
    "${mounted[@]}" true 2>/dev/null || skip "files cannot be mounted here"
    run "${mounted[@]}" gk-kmeans -k 3 -o seen /dev/null
    assert_equal "$status" 4
    [[ $output == *"seen: cannot write: it is mounted on its own"* ]]
    assert_equal "$(<given)" old
}

signals() {
    local number
    for number; do
        FAULT_SIGNAL=$number sweep signal $((128 + number)) ""
    done
}

@test "a signal at any write leaves nothing behind, even SIGKILL" {
    build_faults
    numbers=(1 2 15)
    ! nameless_files_work || numbers+=(9)
    for_each_command signals "${numbers[@]}"
}

@test "where files must have names, failures and signals remove them" {
    build_faults
    prepare "${commands[0]}"
    export FAULT_NAMED=yes
    sweep write 4 "cannot write: No space"
    fills_around_writes
    signals 1 2 15
    run env "LD_PRELOAD=$faults" FAULT=signal FAULT_SIGNAL=9 "${words[@]}"
    compgen -G 'out/.gk-*.tmp'
}

@test "where a nameless file cannot be linked, it is copied" {
    build_faults
    nameless_files_work || skip "no nameless files here"
    prepare "${commands[0]}"
    chmod 604 out/rows
    attempt 0 "" env "LD_PRELOAD=$faults" FAULT=link-denied FAULT_WITNESS=witness
    [[ -e witness ]]
    assert_equal "$(stat -c %a out/rows)" 604
}

@test "a checkpoint that cannot be saved leaves the last one, from which the run resumes" {
    build_faults
    job=(gk-lrtrain -q -l 1 --solver lbfgs in/rows.csv)
    "${job[@]}" >unbroken.gk
    mkdir out
    "${job[@]}" --checkpoint out/job --max-iter 2 >/dev/null
    cp -r out old
    for fault in write:4 fsync:4 close:4 link:4 signal:143; do
        [[ $fault != link:* ]] || nameless_files_work || continue
        run env "LD_PRELOAD=$faults" "FAULT=${fault%:*}" FAULT_SIGNAL=15 \
            "${job[@]}" --checkpoint out/job -o out/model
        assert_equal "$fault $status" "$fault ${fault#*:}"
        diff -r old out
    done
    "${job[@]}" --checkpoint out/job | cmp - unbroken.gk
}

under_size_limit() {
    # Standard error is a pipe, which has no such limit.
    attempt 4 "cannot write: File too large" bash -c \
        'set -o pipefail; { (ulimit -f 0; exec "$@" 2>&1 >&3) | cat >&2; } 3>&1' -
    failures=$ended
}

@test "a limit on the size of files is exit 4" {
    for_each_command under_size_limit
}

@test "a read that fails anywhere in any input is exit 4" {
    build_faults
    for_each_command sweep read 4 "Input/output error"
}

@test "so is one in a file that is read by several threads" {
    build_faults
    for _ in {1..200}; do cat in/rows.csv; done >in/long.csv
    for _ in {1..200}; do cat in/rows.f32; done >in/long.f32
    commands=(
        "gk-kmeans -k 1 -l 1 -o out/rows in/long.csv"
        "gk-kmeans -k 1 --width 4 -o out/rows in/long.f32"
        "gk-knn -l 1 --ref in/long.csv -o out/rows in/rows.csv"
        "gk-lrtrain -q -l 1 --max-iter 1 -o out/model in/long.csv"
    )
    for_each_command sweep pread 4 "Input/output error"
}

@test "a mapped file that shrinks is exit 4" {
    build_faults
    for _ in {1..200}; do cat in/rows.f32; done >in/long.f32
    prepare "gk-lrtrain -l 1 --width 4 -o out/model --report out/report in/long.f32"
    attempt 4 "in/long.f32: it was cut" env "LD_PRELOAD=$faults" FAULT=shrink
    assert_equal "$ended" 4
}

# replacing_each_input PATH PART
replacing_each_input() {
    local at original=("${words[@]}")
    for at in "${!original[@]}"; do
        [[ ${original[at]} == in/* ]] || continue
        words=("${original[@]}")
        words[at]=$1
        attempt 4 "$1*$2"
        assert_equal "$ended" 4
        failures=1
    done
}

@test "an input that is an empty directory, or is not there, is exit 4" {
    mkdir folder.d
    for_each_command replacing_each_input folder.d "@(Is a directory|no data files)"
    for_each_command replacing_each_input absent.d "No such file"
}

@test "an allocation that is refused is exit 5" {
    build_faults
    thorough=20 for_each_command sweep memory 5 "$shortage"
}

@test "so is no memory at all, before the CUDA runtime registers its kernels" {
    build_faults
    built_with cuda || skip "built without CUDA"
    for tool in kmeans knn lrtrain predict eval; do
        fails_with 5 "gk: out of memory" \
            env "LD_PRELOAD=$faults" FAULT=memory-before-main FAULT_WITNESS=witness "gk-$tool" -V
    done
}

# From the least in which the system can load the tool, until there is enough.
under_address_limits() {
    local limit=1024
    until (ulimit -c 0 -v "$limit" && "${words[0]}" --version) &>/dev/null; do
        limit=$((limit * 5 / 4))
    done
    for (( ; limit < 1 << 20; limit += limit / 4)); do
        attempt 5 "$shortage" bash -c 'ulimit -v "$0"; exec "$@"' "$limit"
        ((ended != 0)) || break
    done
    assert_equal "$ended" 0
}

@test "a limit on the address space gives the right answer or exit 5" {
    skip_under_sanitizers
    for command in "${commands[@]}"; do
        prepare "$command -j 4"
        under_address_limits
    done
}

@test "many threads do not take the address space that the data needs" {
    skip_under_sanitizers
    seq 2000000 >in/long.csv
    prepare "gk-kmeans -q -k 1 -b -j 64 -o out/rows in/long.csv"
    attempt 5 "out of memory" bash -c 'ulimit -v 50000; exec "$@"' -
    assert_equal "$ended" 5
    attempt 0 "" bash -c 'ulimit -s 8192 -v 500000; exec "$@"' -
}

@test "threads that are refused give the right answer or exit 5" {
    build_faults
    for command in "${commands[@]}"; do
        prepare "$command -j 4"
        sweep thread 5 "cannot start a thread"
    done
}

# redirected REDIRECTIONS STATUS PART
redirected() {
    attempt "$2" "$3" bash -c "exec \"\$@\" $1" -
    failures=1
}

without_standard_streams() {
    redirected '<&- 2>&-' 0 ""
    assert_equal "$ended" 0
    if [[ -s right.stdout ]]; then
        redirected '>/dev/full' 4 "standard output: cannot write: No space"
        redirected '>&-' 4 "standard output: cannot write: Bad file"
    else
        redirected '<&- >&- 2>&-' 0 ""
    fi
    words[-1]=-
    redirected '<&-' 4 "standard input: Bad file"
    assert_equal "$ended" 4
}

@test "closed standard streams matter only if they are used" {
    for_each_command without_standard_streams
}

# shellcheck disable=SC2094 # the first descriptor lets the second open without waiting for a reader
each_output_to_closed_pipe() {
    local at original=("${words[@]}")
    for at in "${!original[@]}" none; do
        words=("${original[@]}")
        rm -rf out kept
        mkdir out
        cp -r right kept
        if [[ $at == none ]]; then
            [[ -s right.stdout ]] || continue
            run bash -c 'exec "$@" 8<>pipe >pipe 8<&-' - "${words[@]}"
        else
            [[ ${words[at]} == out/* ]] || continue
            rm "kept/${words[at]#out/}"
            words[at]=/dev/fd/9
            run bash -c 'exec "$@" >/dev/null 8<>pipe 9>pipe 8<&-' - "${words[@]}"
        fi
        assert_equal "${words[*]}: $status $output" "${words[*]}: 141 "
        diff -r -x report kept out
        [[ ! -e kept/report ]] || assert_equal "$(tail -n 1 out/report)" "}"
        failures=1
    done
}

@test "a closed pipe on any output ends the tool quietly, with the others written" {
    mkfifo pipe
    for_each_command each_output_to_closed_pipe
}

# may_replace OUTPUT INPUT: positions in the command. Rows come last.
may_replace() {
    [[ ${words[$1]} == out/rows && $2 == $((${#words[@]} - 1)) ]] ||
        [[ ${words[$1 - 1]} == --centroids && ${words[$2 - 1]} == --init ]]
}

each_output_onto_each_input() {
    local input output links=(--symbolic --physical) original=("${words[@]}")
    for input in "${!original[@]}"; do
        [[ ${original[input]} == in/* ]] || continue
        words=("${original[@]}")
        if [[ -s right.stdout ]]; then
            redirected ">>${words[input]}" 2 "standard output would write into the input"
        fi
        for output in "${!original[@]}"; do
            [[ ${original[output]} == out/* ]] || continue
            words=("${original[@]}")
            ! may_replace "$output" "$input" || continue
            words[output]="alias"
            ln -f "${links[failures++ % 2]}" "${words[input]}" alias
            attempt 2 "would replace the input"
            assert_equal "$ended" 2
            rm alias
        done
    done
}

@test "no output may be an input, by any name" {
    cp -r in before
    for_each_command each_output_onto_each_input
    diff -r before in
}
