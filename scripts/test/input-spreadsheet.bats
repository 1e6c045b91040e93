#!/usr/bin/env bats
# What spreadsheets and people add to a table: titles, comments, empty rows and trailing delimiters.
# shellcheck disable=SC2154 # `run` sets stderr

load common
load coprocess
load tables

TITLES=('Sales in May\n' 'Sales,,\n,,\n' 'Sales report\nBy Ann\n\n' '"Sales, May"\n' 'Sales, May 2024\n'
    'Report 2024\n' '# one\n# two words\n' '# a, b, c\n' '#\n# rows: 2\nSales\n')

setup() {
    common_setup
    rows x,y,z/1,2,3/3,4,7 >clean.csv
    gk-kmeans -k 1 --save model.gk clean.csv >clean.out
}

# trickle FILE: a byte at a time.
trickle() {
    dd if="$1" bs=1 status=none
}

@test "a title or comments are passed over with a warning, and written back" {
    for title in "${TITLES[@]}"; do
        echo "$title"
        printf '%b' "$title" | cat - clean.csv >in.csv
        printf '%b' "$title" | cat - clean.out >expected.csv
        warns "say --skip $(printf '%b' "$title" | wc -l)" gk-kmeans -k 1 in.csv
        assert_equal "$output" "$(cat expected.csv)"
        trickle in.csv | gk-kmeans -q -k 1 | cmp - expected.csv
        gk-predict -q -m model.gk in.csv | cmp - expected.csv
        trickle in.csv | gk-predict -q -m model.gk | cmp - expected.csv
        gk-knn -q --ref in.csv in.csv | assert_same - <(gk-knn -q --ref clean.csv clean.csv)
    done
}

@test "titles go with any dialect, and with other flags" {
    writes 'May, all\r\nx;y;cluster;distance\r\n1,5;2;0;0\r\n' 'May, all\r\nx;y\r\n1,5;2\r\n'
    writes '# by hand\nc1,c2,cluster,distance\n1,2,0,0\n' '# by hand\n1,2\n'
    writes '# a b c\nc1 c2 cluster distance\n1 2 0 0\n' '# a b c\n1 2\n' --no-header
    writes '# note\nx,cluster,distance\n1,0,0\n' '# note\nx\n1\n'
    writes '# note\n# x,y,cluster,distance\n1,2,0,0\n' '# note\n# x,y\n1,2\n'
    writes "'=A1\nx,y,cluster,distance\n1,2,0,0\n" '=A1\nx,y\n1,2\n' --escape-formulas
    writes 'row,cluster,distance\n0,0,0\n' 'Sales\nx,y\n1,2\n' -b
    refuses 3 'in.csv:5: column "y"' 'Sales\n\nx,y\n1,2\n3,?\n'
    { echo Sales && cat clean.csv; } >later.csv
    gk-kmeans -q -k 1 clean.csv later.csv | cmp - <(cat clean.out && tail -n 2 clean.out)
}

@test "a line that could be a row or the header is no title" {
    reads_as c2,c3/3,4 '#a,1,2\n#b,3,4\nc,5,6\n' -x 1
    reads_as '#,x/6,2' '#,x\n5,1\n7,3\n'
    refuses 3 'see --skip' '1,2\nx,y,z\n1,2,3\n4,5,6\n'
    refuses 3 'see --skip' 'Sales\n1,2\n3,4\n'
    refuses 3 '"kg" is not a number' 'x,y\nkg,m\n1,2\n3,4\n'
    refuses 3 'in.csv:3: 1 cell' 'x,y\n1,2\n# late\n3,4\n'
}

@test "a title that passes for the table's start is refused, with the --skip that settles it" {
    titled='sales in 2024\nx y z\n1 2 3\n4 5 6\n'
    refuses 3 'if line 2 is the header, say --skip 1' "$titled"
    refuses 2 'if line 2 is the header, say --skip 1' "$titled" --label z
    reads_as x,y,z/2.5,3.5,4.5 "$titled" --skip 1
    refuses 3 'if line 4 is the header, say --skip 3' 'by the region\nthird quarter\n\nx y z\n1 2 3\n4 5 6\n'
    refuses 3 'if line 2 is the header, say --skip 1' 'Sales,May\nx,y\n1,2\n3,4\n'
    printf 'run 7 of 9 in 2024\nx y z\n1 2 3\n' >in.csv
    fails_with 3 'see --skip' gk-predict -m model.gk <(cat in.csv)
    warns 'say --skip 1' gk-predict -m model.gk in.csv
    assert_equal "${lines[2]}" "$(gk-predict -m model.gk --skip 1 in.csv | tail -n 1)"
}

@test "other faults near the top say nothing of a title" {
    for text in '1 2\n1 NA\n4 5\n' 'x y\n1 2\n1 z\n4 5\n' 'x,y\n1,2\nx,y\n3,4\n' 'a 1\nb 2\n' \
        'name x\na 1\nb two\nc 3\n'; do
        refuses 3 'in.csv:' "$text"
        [[ $stderr != *--skip* ]]
    done
}

@test "a stream answers its first row below a title, without waiting for another" {
    converse gk-predict -q -m model.gk
    exchange '#note/Sales/x,y,z/2,3,5' '#note/Sales/x,y,z,cluster,distance/2,3,5,0,0'
    hang_up 0
    converse gk-predict -q -m model.gk
    exchange '#note/2,3,5' '#note/c1,c2,c3,cluster,distance/2,3,5,0,0'
    hang_up 0
    converse gk-predict -m model.gk
    exchange x,y,z/,,/2,3,5, x,y,z,,cluster,distance/2,3,5,,0,0
    hang_up 0
}

@test "rows of empty cells are blank, with a warning where they could be missing values" {
    for delimiter in ',' ';' '\t'; do
        rows ',,/x,y,z/,,/1,2,3/ , ,/3,4,7/,,/,' | tr , "$delimiter" >in.csv
        succeeds gk-kmeans -k 1 in.csv
        assert_equal "$output" "$(tr , "$delimiter" <clean.out)"
        trickle in.csv | gk-predict -m model.gk | tr "$delimiter" , | cmp - clean.out
    done
    rows x,y/1,2/,/3,4/, >in.csv
    warns 'in.csv:3: passing over rows whose cells are all empty' means --missing mean in.csv
    rows ,/1,2/3,4 >in.csv
    warns 'in.csv:1: passing over' means --missing skip in.csv
    warns 'in.csv:1: passing over' means --header in.csv
    refuses 3 'in.csv:3: column "x": "" is a missing value' 'x,y\n1,2\n,4\n'
}

@test "empty rows keep their place across the blocks of a large file" {
    { echo x,y && yes $'1,2\n,\n3,6' | head -n 300000; } >in.csv
    gk-kmeans -q -k 1 in.csv | assert_same - <(grep -vx , in.csv | gk-kmeans -q -k 1)
}

@test "a delimiter may end the data rows alone" {
    rows x,y,z/1,2,3,/3,4,7, >in.csv
    rows x,y,z,,cluster,distance/1,2,3,,0,2.44948974/3,4,7,,0,2.44948974 >expected.csv
    gk-kmeans -k 1 in.csv | cmp - expected.csv
    trickle in.csv | gk-predict -m model.gk | cmp - expected.csv
    reads_as x,y/2.5,3.5 'x;y\r\n1,5;2,5;\r\n3,5;4,5;\r\n'
    reads_as x/2 'x,y\n1,2,\n3,4,\n' -x last
    reads_as x/2 'x,y,\n1,2,\n3,4,\n' -x last
    writes 'Sales\nx,y,,cluster,distance\n1,2,,0,0\n' 'Sales\nx,y\n1,2,\n'
}

@test "a value after a trailing delimiter is never dropped" {
    { echo x,y && yes 1,2, | head -n 2000 && echo 1,2,3; } >in.csv
    fails_with 3 'in.csv:2002: column "c3": "3" lies beyond the header' gk-kmeans -k 1 in.csv
    refuses 3 'in.csv:2: 3 cells, but the header has 2' 'x,y\n1,2,\n3,4\n'
    refuses 3 'row names or end with a delimiter' '"x","y"\n"1",2,\n"2",4,\n'
    { echo x,y, && yes 1,2, | head -n 2000 && echo 1,2,3; } >in.csv
    fails_with 3 'in.csv:2002: column "c3": "3" follows the delimiter' gk-kmeans -k 1 in.csv
    reads_as x,y/1,2 "$(<in.csv)" --ignore c3
}

@test "money with three digits after its mark is in doubt" {
    # shellcheck disable=SC2016 # dollars
    refuses 3 'say --decimal , if it is a fraction' 'x;y\n$1,234;0\n$999;0\n'
}

@test "files whose units differ are refused" {
    rows x,y/12%,1 >a.csv
    rows y,x/1,12 >b.csv
    fails_with 3 'b.csv:2: column "x": "12" is not in the unit' means a.csv b.csv
}

@test "an ignored column of a later file keeps its points" {
    rows 'x;version/1,5;1.10' >a.csv
    rows 'version;x/1.10;2' >b.csv
    assert_equal "$(gk-kmeans -k 1 -x version a.csv b.csv | cut -d';' -f2)" "$(rows version/1.10/1.10)"
}

@test "a header that might be a row is refused" {
    for first in Ann,NA,NA A17,3.5,1.5; do
        rows "$first/18,3,1/19,4,2" >in.csv
        fails_with 3 "header or data; say --header or --no-header" gk-kmeans -k 1 --id 1 in.csv
    done
    reads_as NA,EU/1,2 'name,NA,EU\na,1,2\n' -x 1
}

@test "a label may have a Unicode minus, but no NUL" {
    assert_equal "$(rows x,y/1,−1/2,1 | gk-lrtrain -l y --coefficients - -o /dev/null)" \
        "$(rows x,y/1,-1/2,1 | gk-lrtrain -l y --coefficients - -o /dev/null)"
    refuses 3 'in.csv:3: column "y": ' 'x,y\n1,a\n2,a\0\0' -l y
}

@test "a feature that counts the rows is left out with a warning, unless it was asked for" {
    numbered() {
        echo x,n && seq "$@" | awk '{ print NR * 7 % 30 "," $1 }'
    }
    for start in 0 1; do
        warns 'column "n" counts the rows' gk-kmeans -k 1 <(numbered "$start" 30)
    done
    numbered 1 30 >in.csv
    succeeds gk-kmeans -k 1 --id n in.csv
    succeeds gk-kmeans -k 1 -c x,n --save counter.gk in.csv
    succeeds gk-predict -m counter.gk in.csv
    succeeds gk-kmeans -k 1 <(numbered 1 19)
    succeeds gk-kmeans -k 1 <(numbered 1 30 && echo 1,5)
}
