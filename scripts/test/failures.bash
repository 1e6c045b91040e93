# Runs every tool, with every file that it can write, while the system fails. Load it after common.

# Their inputs are in in/, and every file that they write is in out/.
commands=(
    "gk-kmeans -k 3 -l 1 -o out/rows --save out/model --centroids out/centroids.npy --report out/report in/rows.csv"
    "gk-kmeans --init in/kmeans.gk --labels in/labels --centroids out/centroids.csv -f f32 --width 4 in/rows.zst"
    "gk-knn -l 1 --ref in/rows.csv -o out/nearest.npy --report out/report in/rows.gz"
    "gk-knn -l 1 --self -o out/nearest.ivecs in/rows.csv"
    "gk-knn -l 1 --ref in/rows.gz --vote --report out/report in/rows.csv"
    "gk-lrtrain -l 1 -o out/model --coefficients out/coefficients --report out/report --test in/rows.gz in/rows.csv"
    "gk-lrtrain -l 1 -f f32 --width 4 --coefficients out/coefficients in/rows.f32"
    "gk-predict -m in/logistic.gk -o out/rows --report out/report in/rows.csv"
    "gk-predict -m in/logistic.gk in/rows.gz"
    "gk-eval -m in/logistic.gk -o out/metrics in/rows.csv"
    "gk-eval --truth in/nearest.ivecs in/nearest.csv"
)

# Gives the test a copy of its own of the inputs, which are made once for all the tests of a run.
make_inputs() {
    local made=${GK_TEST_CACHE:-$BATS_RUN_TMPDIR}/failure-inputs
    if [[ -d $made ]]; then
        cp -r "$made" in
        return
    fi
    write_inputs
    cp -r in "$made.$BASHPID"
    mv -T "$made.$BASHPID" "$made" 2>/dev/null || [[ -d $made ]] # another file may have been first
}

write_inputs() {
    mkdir in
    examples 120 3 3 >in/rows.csv
    gzip <in/rows.csv >in/rows.gz
    float32 <in/rows.csv >in/rows.f32
    zstd_stored in/rows.f32 >in/rows.zst
    cut -d , -f 1 in/rows.csv >in/labels
    gk-kmeans -k 3 --width 4 --save in/kmeans.gk in/rows.f32 >/dev/null
    gk-lrtrain -l 1 in/rows.csv >in/logistic.gk
    gk-knn -l 1 --self -k 2 -o in/nearest.ivecs in/rows.csv
    gk-knn -l 1 --self -k 2 -o in/nearest.csv in/rows.csv
}

# zstd_stored FILE: one frame of one uncompressed block, which needs no compressor.
zstd_stored() {
    local header
    header=$(($(stat -c %s "$1") << 3 | 1))
    printf '\x28\xb5\x2f\xfd\x00\x38'
    printf '%b' "$(printf '\\x%02x' $((header & 255)) $((header >> 8 & 255)) $((header >> 16)))"
    cat "$1"
}

build_faults() {
    skip_under_sanitizers
    faults=$BATS_RUN_TMPDIR/faults.so
    [[ -e $faults ]] && return
    command -v "${CC:-cc}" >/dev/null || skip "no C compiler"
    "${CC:-cc}" -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -shared -fPIC -o "$faults" \
        "$GK_ROOT/scripts/test/faults.c" -ldl
}

nameless_files_work() {
    [[ $(stat -f -c %T .) =~ ^(ext2/ext3|xfs|btrfs|tmpfs)$ ]]
}

# prepare COMMAND: leaves what it should write in right/, and earlier files in both old/ and out/.
prepare() {
    local file
    read -r -a words <<<"$1"
    rm -rf out old right
    mkdir out old
    "${words[@]}" >right.stdout
    mv out right
    [[ -s right.stdout || -n $(find right -type f -size +0) ]] || fail "$1" "wrote nothing" || return
    for file in right/*; do
        [[ ! -e $file ]] || echo old >"old/${file#right/}"
    done
    cp -r old out
}

# attempt STATUS PART WRAPPER...: the prepared command either does all its work, or ends with that
# status and one line that holds the pattern PART, having changed no file. Sets $ended.
attempt() {
    local message
    ended=0
    { timeout 60 "${@:3}" "${words[@]}" >stdout 2>stderr; } 2>/dev/null || ended=$?
    message=$(<stderr)
    if [[ $ended == 0 && -z $message ]]; then
        cmp stdout right.stdout && diff -r -x report right out &&
            [[ ! -e out/report || $(tail -n 1 out/report) == "}" ]] && cp -r old/. out
    else
        [[ $ended == "$1" && $1 != 0 && $message == *$2* && $message != *$'\n'* ]] && diff -r old out
    fi || fail "${*:3} ${words[*]}" "exit $ended, with:" "$message"
}

# sweep KIND STATUS PART: fails the first call of that kind, then in a new run the second, and so on
# until there are no more, sampling those after the first $thorough. Adds the runs that failed to
# $failures.
sweep() {
    local at=1
    while
        attempt "$2" "$3" env "LD_PRELOAD=$faults" "FAULT=$1" "FAULT_AT=$at" FAULT_WITNESS=witness ||
            return
        [[ -e witness ]]
    do
        rm witness
        # A tool can do without a thread, or a buffer that it only hoped for.
        [[ $ended != 0 || $1 == thread || $1 == memory ]] ||
            fail "${words[*]}" "exit 0, although $1 number $at failed" || return
        failures=$((failures + (ended != 0)))
        at=$((at < ${thorough:-1000} ? at + 1 : at * 3 / 2))
    done
}

# for_each_command CHECK...: the check must see each of them fail at least once.
for_each_command() {
    local command
    for command in "${commands[@]}"; do
        prepare "$command"
        failures=0
        "$@"
        ((failures > 0)) || fail "$command" "never failed under: $*"
    done
}
