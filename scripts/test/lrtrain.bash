# What the gk-lrtrain tests share. Load it after common.

# shellcheck disable=SC2034 # for the tests
customers=(--label segment --ignore name "$GK_TESTDATA/customers.csv")

# train OPTION...: runs gk-lrtrain into model.gk, coefficients.csv and report.json. It must converge
# without a warning, and agree with the reference code.
train() {
    succeeds gk-lrtrain --verify 100 --coefficients coefficients.csv --report report.json \
        -o model.gk "$@"
}

# reported NAME: its value at the top level of report.json.
reported() {
    sed -n "s/^  \"$1\": //p" report.json | tr -d ',"'
}

# history_of NAME: its values in the report's history, one on each line.
history_of() {
    sed -n "s/^      \"$1\": //p" report.json | tr -d ,
}

# candidates NAME: its value for each candidate in report.json.
candidates() {
    sed -n "/^  \"candidates\"/,/^  ]/s/^      \"$1\": //p" report.json | tr -d ,
}

# calculate EXPRESSION
calculate() {
    LC_ALL=C awk "BEGIN { printf \"%.17g\", ($1) }"
}

# assert_close ACTUAL EXPECTED SHARE: the tolerance is relative.
assert_close() {
    assert_near "$1" "$2" "$(calculate "$3 * sqrt(($2) ^ 2)")"
}

# assert_objective EXPECTED [SHARE]
assert_objective() {
    assert_close "$(reported objective)" "$1" "${2:-1e-6}"
}

# assert_coefficients CLASS NUMBER...: all of that class's, the intercept last.
assert_coefficients() {
    local found at expected=("${@:2}")
    mapfile -t found < <(sed -n "s/,[^,]*$//; s/^$1,.*,//p" coefficients.csv)
    assert_equal "${#found[@]}" "${#expected[@]}"
    for at in "${!found[@]}"; do
        assert_close "${found[at]}" "${expected[at]}" 1e-4
    done
}

# kernel_takes CLASSES: whether $GK_KERNEL trains so many.
kernel_takes() {
    case $GK_KERNEL in
    cuda-mma | cuda-sm90) (($1 > 2)) ;;
    cuda-narrow) (($1 <= 16)) ;;
    esac
}

# examples ROWS WIDTH CLASSES: rows of a label and its features, sorted by class. Classes overlap,
# and columns are correlated and have different units. Every value is exact in float32. The
# generator is written out because every awk has another rand().
examples() {
    LC_ALL=C awk -v rows="$1" -v width="$2" -v classes="$3" '
        function draw(limit) { state = state * 16807 % 2147483647; return state % limit }
        BEGIN {
            state = 20011
            for (i = 0; i < classes * width; i++) centre[i] = draw(48)
            for (i = 0; i < rows; i++) {
                printf "%d", label = int(i * classes / rows)
                shared = draw(64)
                for (j = 0; j < width; j++) {
                    value = 1 + centre[label * width + j] + shared + draw(64) + draw(64)
                    printf ",%.4f", value * 4 ^ (j % 4) / 16
                }
                printf "\n"
            }
        }'
}

# words ROWS CLASSES: LIBSVM rows in which a few of 900 columns occur, the early ones most often, and
# each class has columns that it favours. Column 1 is in every row, and is from 1001 to 1003.
words() {
    LC_ALL=C awk -v rows="$1" -v classes="$2" '
        function draw(limit) { state = state * 16807 % 2147483647; return state % limit }
        BEGIN {
            state = 30011
            for (i = 0; i < rows; i++) {
                printf "%d 1:%d", label = draw(classes), 1001 + draw(3)
                for (j = 2 + draw(4); j < 900; j += 1 + draw(j + 2)) {
                    printf " %d:%.2f", j, (1 + draw(4) + 3 * (j % classes == label)) / 4
                }
                printf "\n"
            }
        }'
}

# 600 towns of two rows each, beside a number. Two cells are missing if there is an argument.
towns() {
    awk -v holes="$#" 'BEGIN {
        print "town,size,w,label"
        for (i = 0; i < 1200; i++) {
            town = holes && i == 7 ? "NA" : "t" i % 600
            size = holes && i == 9 ? "NA" : 1e6 + i * 7 % 11
            print town "," size "," i % 3 "," (i % 600 % 5 + i * 7 % 11 + i * i % 7 > 9 ? "y" : "n")
        }
    }'
}

# float32: turns such rows, in which nothing is negative, into raw little-endian floats.
float32() {
    printf '%b' "$(LC_ALL=C awk -F, '{
        for (i = 1; i <= NF; i++) {
            value = $i + 0
            for (exponent = 127; value >= 2; exponent++) value /= 2
            for (; value > 0 && value < 1; exponent--) value *= 2
            bits = value > 0 ? (exponent + value - 1) * 2 ^ 23 : 0
            for (byte = 0; byte < 4; byte++) printf "\\x%02x", int(bits / 256 ^ byte) % 256
        }
    }')"
}

# start_held BYTES OPTION...: starts gk-lrtrain -v as the process $held, which cannot get further
# than so many bytes of standard error. That is a FIFO with no more room, open as descriptor 8.
start_held() {
    local page
    page=$(getconf PAGESIZE)
    rm -f messages
    mkfifo messages
    exec 8<>messages
    dd if=/dev/zero of=messages bs="$page" oflag=nonblock 2>/dev/null || true
    dd bs="$page" count=1 status=none <&8 >/dev/null
    dd if=/dev/zero bs="$((page - $1))" count=1 status=none >&8
    gk-lrtrain -v "${@:2}" 2>messages 3>&- 8>&- &
    held=$!
}

# await COMMAND...: until it succeeds, which must be while $held is running.
await() {
    local deadline=$((SECONDS + 120))
    until "$@"; do
        if ! kill -0 "$held" 2>/dev/null || ((SECONDS > deadline)); then
            kill -9 "$held" 2>/dev/null || true
            fail "gk-lrtrain never got to: $*" "$(held_messages)"
            return
        fi
        sleep 0.01
    done
}

# Empties the FIFO, without waiting for more.
held_messages() {
    dd if=messages iflag=nonblock 2>/dev/null | tr -d '\0'
}
