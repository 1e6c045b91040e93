# Talks to a tool that answers rows as they arrive. Load it after common.

# converse COMMAND...: starts it as a coprocess.
converse() {
    mkfifo queries answers
    "$@" <queries >answers 3>&- &
    partner=$!
    exec {asking}>queries {hearing}<answers
}

# exchange ROW/... ROW/...: sends the first, and hears the second while the input stays open. The
# limit only keeps a fault from hanging the tests.
exchange() {
    local expected heard
    rows "$1" >&"$asking"
    for expected in ${2//\// }; do
        read -r -t 60 -u "$hearing" heard || fail "no answer to $1" || return
        assert_equal "$heard" "$expected" || return
    done
}

# hang_up STATUS
hang_up() {
    local ended=0
    exec {asking}>&-
    assert_equal "$(cat <&"$hearing")" "" || return
    exec {hearing}<&-
    wait "$partner" || ended=$?
    rm queries answers
    assert_equal "$ended" "$1"
}
