#!/usr/bin/env bats
# Each ordinary way to save a table gives, in every tool, the result of the clean table.

# The dollar signs in single quotes are money, or sed's and awk's.
# shellcheck disable=SC2016

load common

setup() {
    common_setup
    cat >clean.csv <<'TABLE'
note,größe,price,share,kind
a,-1.5,1200.5,0.011,thé
b,2.25,2300,0.125,café
c,-3,980.75,0.57,thé
d,4.5,1234567,0.07,café
e,0.5,15000.25,0.29,thé
f,6,400,0.035,café
TABLE
    gk-lrtrain -q -x note -l kind --scale standard clean.csv >model.gk
    results clean.csv >expected
}

# results FILE [FLAG]...: what each tool makes of the table. Streams come through a pipe. Result
# files lose their first line, which has names as they were typed.
results() {
    local - flags=(-q -x note -l kind "${@:2}")
    set -o pipefail
    gk-kmeans "${flags[@]}" -k 2 -b --init first --scale standard "$1" | tail -n +2
    gk-knn "${flags[@]}" -k 2 --ref "$1" clean.csv | tail -n +2
    gk-knn "${flags[@]}" -k 2 --ref clean.csv < <(cat "$1") | tail -n +2
    gk-lrtrain "${flags[@]}" --scale standard < <(cat "$1") | grep -E '^(classes|shift|scale|centre|weights) '
    gk-predict -q "${@:2}" -m model.gk -b < <(cat "$1") | tail -n +2
    gk-eval -q "${@:2}" -m model.gk "$1"
}

# same_after COMMAND...: that filter changes the clean table, but no result.
same_after() {
    echo "$*"
    "$@" <clean.csv >in.csv
    ! cmp -s in.csv clean.csv || fail "nothing changed" || return
    results in.csv | diff expected -
}

@test "delimiters" {
    for delimiter in ';' '\t' '|' '   '; do
        same_after sed "s/,/$delimiter/g"
    done
    same_after sed -e '1i sep=;' -e 's/,/;/g'
    same_after sed 's/$/,/'
    same_after sed '2,$s/$/,/'
}

@test "decimal commas" {
    same_after tr ,. ';,'
    same_after tr ,. '\t,'
    same_after sed -E 's/(-?[0-9]+)\.([0-9]+)/"\1,\2"/g'
}

@test "titles, comments, and blank or empty rows" {
    same_after sed '1i Prices in May,,,,\n,,,,'
    same_after sed '1i # exported today\n# by hand'
    same_after sed -e 3G -e '4a ,,,,' -e '$a ,,,,'
}

@test "padding and quotes" {
    same_after sed 's/,/ , /g'
    same_after sed -E 's/[^,]+/"&"/g'
    same_after sed -E '2,$s/^./"&,;\n""&"""/'
}

@test "line endings and encodings" {
    same_after sed '1s/^/\xef\xbb\xbf/'
    same_after sed 's/$/\r/'
    same_after tr '\n' '\r'
    same_after head -c -1
    same_after iconv -f UTF-8 -t UTF-16
    same_after iconv -f UTF-8 -t UTF-32
}

@test "names in another case, or otherwise encoded" {
    same_after sed '1c NOTE,GRÖSSE,Price,SHARE,Kind'
    same_after sed '1s/ö/o\xcc\x88/; 1s/price/ｐｒｉｃｅ/'
}

@test "the index columns of pandas and R" {
    same_after awk '{ print (NR > 1 ? NR - 2 : "") "," $0 }'
    same_after awk '{ print "\"" (NR > 1 ? NR - 2 : "") "\"," $0 }'
    same_after awk -F , '{ $1 = "\"" $1 "\""; print (NR > 1 ? "\"" NR - 2 "\" " : "") $0 }'
}

@test "formatted numbers" {
    local grouped='s/,1234567,/,"1_234_567",/; s/,([0-9]+)([0-9]{3}(\.[0-9]+)?),/,"\1_\2",/'
    same_after sed 's/-/−/'
    same_after sed -E "$grouped; y/_/,/"
    same_after sed -E "$grouped; y/_,./.;,/"
    same_after sed -E "$grouped; y/,./;,/; s/_/\xc2\xa0/g"
    same_after sed -E '2,$s/,/,$/2'
}

@test "several files with their columns in different orders" {
    head -n 4 clean.csv >first.csv
    sed 2,4d clean.csv | awk -F , -v OFS=';' '{ print $5, $3, $1, $4, $2 }' >second.csv
    for command in 'gk-kmeans -k 2 -x note -l kind' 'gk-knn --self -x note -l kind' \
        'gk-knn --ref clean.csv --vote -x note -l kind' 'gk-lrtrain -x note -l kind' \
        'gk-predict -m model.gk' 'gk-eval -m model.gk'; do
        $command -q clean.csv >whole.out
        $command -q first.csv second.csv | cmp - whole.out
    done
}

@test "quoted line breaks across the blocks of a large file" {
    { head -n 1 clean.csv && yes "$(tail -n +2 clean.csv)" | head -n 6000; } >plain.csv
    # Each note looks like rows of the table, and blocks mostly end inside one.
    awk -F , -v OFS=, 'NR > 1 { row = $0 "\n"; $1 = "\"" row row row row row row "\"" } 1' plain.csv >in.csv
    results plain.csv -j 1 >expected
    results in.csv -j 5 --quote '"' | cmp - expected
}

@test "--missing and --categorical in every tool" {
    rows x,c,kind/1,u,a/NA,v,b/3,u,b/8,v,a >gaps.csv
    rows x,c=u,c=v,kind/1,1,0,a/4,0,1,b/3,1,0,b/8,0,1,a >filled.csv
    for command in 'gk-kmeans -k 2 -b' 'gk-knn --self -k 2'; do
        $command -q -l kind filled.csv >filled.out
        $command -q -l kind --missing mean --categorical c gaps.csv | cmp - filled.out
    done
    gk-lrtrain -l kind filled.csv >filled.gk
    gk-lrtrain -l kind --missing mean --categorical c gaps.csv >gaps.gk
    for command in 'gk-predict -b' gk-eval; do
        $command -q -m filled.gk filled.csv >filled.out
        $command -q -m gaps.gk gaps.csv | cmp - filled.out
        fails_with 3 'gaps.csv:3: column "x": "NA" is a missing value' \
            bash -c "$command -m gaps.gk --missing error gaps.csv"
    done
    assert_contains "$(gk-predict -m gaps.gk --missing skip gaps.csv)" $'\nNA,v,b,,\n'
    assert_contains "$(gk-eval -q -m gaps.gk --missing skip gaps.csv)" $'rows,3\nskipped,1'
    assert_contains "$(gk-knn -q --self --vote -l kind --missing skip -x c gaps.csv)" $'\nNA,v,b,,\n'
    gk-lrtrain -l kind --missing skip -x c gaps.csv |
        assert_same - <(grep -v NA gaps.csv | gk-lrtrain -l kind --missing skip -x c)
}

@test "--precision 32 reads what the nearest float32 values would, in every tool" {
    rows note,größe,price,share,kind/a,16777217,1,0,thé/b,16777216,1,0,café/c,16777223,2,1,thé >clean.csv
    sed 's/16777217/16777216/; s/16777223/16777224/' clean.csv >rounded.csv
    results rounded.csv --precision 32 >expected
    results clean.csv --precision 32 | diff expected -
    assert_contains "$(gk-knn --self -k 1 -x note,kind --precision 32 clean.csv)" $'\n0,1,1,0\n'
    assert_contains "$(gk-knn --self -k 1 -x note,kind clean.csv)" $'\n0,1,1,1\n'
}

@test "--prefix and --escape-formulas in every tool that writes text" {
    rows '=x,kind/1,=a/2,@b' >in.csv
    gk-lrtrain -l kind --escape-formulas --coefficients coefficients.csv in.csv >model.gk
    assert_contains "$(cat coefficients.csv)" "'@b,'=x,"
    for command in 'gk-predict -m model.gk' 'gk-knn --vote -k 1 -l kind --ref in.csv'; do
        assert_contains "$($command --prefix new_ --escape-formulas in.csv)" \
            "$(rows "'=x,kind,new_prediction,new_confidence/1,'=a,'=a,")"
    done
    assert_contains "$(gk-knn --self -k 1 --id kind --escape-formulas in.csv)" "'=a,1,'@b,1"
    assert_contains "$(gk-eval -m model.gk --confusion --escape-formulas in.csv)" "kind,'=a,'@b"
}

@test "labels that differ only in case or inner spaces draw a warning" {
    for pair in 'Été/éTÉ' 'New York/NewYork' $'a b/a\xc2\xa0b' 'ДА/да'; do
        rows "x,label,prediction/1,${pair%/*},${pair%/*}/2,${pair#*/},${pair#*/}" >in.csv
        warns 'differ only in case or spaces' gk-lrtrain -c x -l label in.csv
        warns 'differ only in case or spaces' gk-eval in.csv
        warns 'differ only in case or spaces' gk-knn --self -k 1 --vote -b -c x -l label in.csv
    done
    succeeds gk-lrtrain -l label <(rows x,label/1,café/2,cafe)
}

@test "a row of units below the header is named as the likely fault" {
    sed '1a ,cm,$,%,' clean.csv >in.csv
    fails_with 3 'in.csv:2: column "größe": "cm" is not a number; if this row holds units' \
        gk-kmeans -k 1 -x note,kind in.csv
}
