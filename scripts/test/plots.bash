# Reads pictures back as a person would, by the labels on their axes. `load plots` after common.

well_formed() {
    command -v python3 >/dev/null || skip "no python3 to parse XML"
    python3 -c 'import sys, xml.etree.ElementTree as t; [t.parse(f) for f in sys.argv[1:]]' "$@"
}

# texts FILE: each piece of text, still escaped, with " | " between them.
texts() {
    sed -n 's/^<text[^>]*>\(.*\)<\/text>$/\1 | /p' "$1" | tr -d '\n'
}

# cells FILE: the confusion matrix's counts, row after row.
cells() {
    sed -n 's/^<g class="cell"><title>\([0-9]*\)<.*/\1/p' "$1" | paste -sd ' '
}

# drawn FILE PANEL WHAT: "x y" in the axes' units for each point of a panel, counted from 1. WHAT is
# "rows" or "centroids", or the colour of a line.
drawn() {
    LC_ALL=C awk -F '[<>]' -v panel="$2" -v what="$3" '
        function along(axis, pixel,    slope) {
            slope = (value[axis, 2] - value[axis, 1]) / (at[axis, 2] - at[axis, 1])
            return value[axis, 1] + (pixel - at[axis, 1]) * slope
        }
        function show(x, y) { print along("x-axis", x), along("y-axis", y) }
        /^<g class="x-axis"/ { seen++ }
        seen != panel { next }
        /^<g class=/ { split($0, word, "\""); group = word[2]; labels = 0 }
        /^<\/g>/ { group = "" }
        /^<(path|circle)/ { shape = $2; gsub(/[^0-9.]+/, " ", shape); split(shape, place, " ") }
        group ~ /axis/ && /^<text/ {
            end = labels++ ? 2 : 1
            value[group, end] = $3
            at[group, end] = place[group == "x-axis" ? 1 : 2]
        }
        group == what && /^<(path|circle)/ { show(place[1], place[2]) }
        /^<polyline/ && index($0, what) && !lines++ {
            sub(/.*points="/, "")
            count = split($0, place, /[ ,]/)
            for (i = 1; i < count; i += 2) show(place[i], place[i + 1])
        }' "$1"
}

# assert_points ACTUAL X Y/X Y/... TOLERANCE
assert_points() {
    assert_equal "$(wc -l <<<"$1")" "$(rows "$2" | wc -l)"
    paste -d ' ' <(echo "$1") <(rows "$2") | LC_ALL=C awk -v most="$3" '
        NF != 4 || ($1 - $3) ^ 2 > most ^ 2 || ($2 - $4) ^ 2 > most ^ 2 { print "drawn, due:", $0; bad = 1 }
        END { exit bad }'
}
