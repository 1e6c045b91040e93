# What the tests of saved models share. Load it after common.

# signed: copies a model's text, and adds the checksum that gzip's trailer holds.
signed() {
    local text bytes
    text=$(cat)
    read -ra bytes < <(gzip <<<"$text" | tail -c 8 | od -An -tx1 -N4)
    printf '%s\ncrc32 %s\n' "$text" "${bytes[3]}${bytes[2]}${bytes[1]}${bytes[0]}"
}

# classifier 'CLASS...' 'WEIGHT INTERCEPT'...: prints a model of the feature x and the label kind.
classifier() {
    local classes
    read -ra classes <<<"$1"
    {
        rows 'gk-model 1/kind logistic/columns 2 named/label 2 "kind"/feature 1 "x"'
        rows "missing error/scaling none/classes$(printf ' "%s"' "${classes[@]}")/centre 0"
        printf 'weights %s\n' "${@:2}"
    } | signed
}

# edited MODEL SED_SCRIPT: prints the model with that change, under a checksum that matches.
edited() {
    sed -e '$d' -e "$2" "$1" | signed
}
