#!/usr/bin/env bats
# Files that other people made, against what other programs read in them.

load common
load tables

# json_strings FILE: sets $strings to every key and value, in order.
json_strings() {
    local string
    strings=()
    while read -r string; do
        string=${string:1:-1}
        printf -v string '%b' "${string//'\"'/\"}"
        strings+=("$string")
    done < <(grep -oE '"(\\.|[^"\\])*"' "$1")
}

csv_cell() {
    if [[ $1 == *[,\"$'\r\n']* ]]; then
        printf '"%s"\n' "${1//\"/\"\"}"
    else
        printf '%s\n' "$1"
    fi
}

# reads_like_awk FILE DELIMITER FIRST LAST [FLAG]...: the means of those columns, and every row back.
reads_like_awk() {
    need_data "$1"
    local file=$GK_DATA/$1 column=0 expected actual
    gk-kmeans -q -k 1 -c "$3-$4" --centroids means.csv "${@:5}" "$file" >out.csv
    sed -E "s/(${2}[^$2]*){2}\$//" out.csv | cmp - <(tr -d '\r' <"$file" | grep '')
    IFS=, read -ra actual < <(tail -n 1 means.csv)
    assert_equal "${#actual[@]}" $(($4 - $3 + 1))
    while read -r expected; do
        assert_near "${actual[column++]}" "$expected" 1e-9
    done < <(tr -d '\r' <"$file" | LC_ALL=C awk -F "$2" -v first="$3" -v last="$4" 'NR > 1 {
        for (i = first; i <= last; i++) if ($i != "NA") { cell = $i; sub(",", ".", cell); sum[i] += cell; n[i]++ }
    } END { for (i = first; i <= last; i++) printf "%.12f\n", sum[i] / n[i] }')
    assert_equal "$column" "${#actual[@]}"
}

@test "csv-spectrum reads as its answers say, cell by cell" {
    need_data csv-spectrum
    local file width column at
    for file in "$GK_DATA"/csv-spectrum/csvs/*.csv; do
        echo "$file"
        json_strings "$GK_DATA/csv-spectrum/json/$(basename "$file" .csv).json"
        width=$(($(head -n 1 "$file" | tr -cd , | wc -c) + 1))
        for ((column = 0; column < width; column++)); do
            {
                csv_cell "${strings[2 * column]}"
                for ((at = 2 * column + 1; at < ${#strings[@]}; at += 2 * width)); do
                    csv_cell "${strings[at]}"
                done
            } >expected
            gk-kmeans -q -k 1 -b -c 1 --categorical 1 --id $((column + 1)) "$file" |
                sed -E '1s/,cluster,distance$//; s/,0,[0-9.]+$//' | cmp - expected
        done
    done
}

@test "iris" {
    reads_like_awk iris.csv , 1 4
}

@test "breast cancer" {
    reads_like_awk breast_cancer.csv , 1 30
}

@test "digits" {
    reads_like_awk digits.csv , 1 65
}

@test "penguins, which have gaps" {
    reads_like_awk penguins.csv , 3 6 --missing mean
}

@test "wine, with semicolons and quoted names" {
    reads_like_awk winequality-red.csv ';' 1 12
}

@test "wine, with decimal commas" {
    need_data winequality-red.csv
    reads_like_awk winequality-red-decimal-comma.csv ';' 2 13
    expected=$(means -q "$GK_DATA/winequality-red.csv")
    assert_equal "$(means -q --id Id "$GK_DATA/winequality-red-decimal-comma.csv")" "$expected"
}

@test "heart_scale, in LIBSVM" {
    need_data heart_scale
    LC_ALL=C awk '{
        split("", value)
        for (i = 2; i <= NF; i++) { split($i, pair, ":"); value[pair[1]] = pair[2] }
        printf "%s", $1
        for (i = 1; i <= 13; i++) printf ",%s", i in value ? value[i] : 0
        print ""
    }' "$GK_DATA/heart_scale" >dense.csv
    gk-knn --self "$GK_DATA/heart_scale" >sparse.out
    gk-knn --self -l 1 dense.csv | assert_same - sparse.out
}
