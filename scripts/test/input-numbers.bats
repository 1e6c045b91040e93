#!/usr/bin/env bats
# Numbers as spreadsheets format them, and those that could mean two things.

# The dollar signs in single quotes are money, and `run` sets stderr.
# shellcheck disable=SC2016,SC2154

load common
load coprocess
load tables

@test "thousands separators are read where they leave no doubt" {
    reads_as x,y/1234.5,-1234567 'x,y\n"1,234.5","-1,234,567"\n'
    reads_as x,y/1234.5,1234567 'x;y\n1.234,5;1.234.567\n'
    reads_as x,y/1234.567,1234567 "x;y\n1'234.567;1’234’567\n"
    reads_as x,y/1234567.5,1 'x\ty\n12,34,567.5\t1\n'
    for space in ' ' '\xc2\xa0' '\xe2\x80\xaf'; do
        reads_as x,y/1234.567,12000 "x\ty\n1${space}234,567\t12${space}000\n"
    done
    for cell in 1,23.5 1234,567.5 0,123.5 1,234,56 1,234.567,8 '1 23' '1,234 567' 1,234.5e3 "1'5"; do
        refuses 3 "\"$cell\" is not a number" "x\ty\n1.5\t2\n$cell\t2\n"
    done
}

@test "money, percentages and the minus sign are read" {
    reads_as a,b,c,d/-5,-5,-1200.5,7 'a,b,c,d\n-$5,$-5,"($1,200.50)", $ 7 \n'
    reads_as a,b,c/-1200.5,3,4 'a;b;c\n−1.200,50\xc2\xa0€;£3;₹4\n'
    reads_as a,b/1.5,3 'a;b\n1,5 \x80;\xa33\n' --encoding CP1252
    reads_as a,b,c,d/0.125,-0.0007,12.345,2e-05 'a,b,c,d\n12.5%,−.07 %,"1,234.5%",2e−3%\n'
    reads_as x/0.011 'x\n1.1%\n' # dividing by 100 gives 0.011000000000000001
    reads_as x/2 'x\n$1\n3\n'
    reads_as x/3 'x,w\n1,0%\n3,50%\n' --weight w
    for cell in '12 USD' '$' % '$5%' '$5€' '--$5' '-$-5' '($5' '(5%)' '−−5' '5%%' '$inf'; do
        refuses 3 "\"$cell\" is not a number" "x,y\n1,2\n$cell,2\n"
    done
}

@test "1,234 is thousands only where the decimal mark is certain" {
    refuses 3 'in.csv:2: column "x": "1,234" is not a number for certain; say --decimal , if it is a fraction, or --decimal . if it is thousands' \
        'x,y\n"1,234",5\n'
    refuses 3 'for certain' 'x\ty\n$1,234\t5.678\n'
    reads_as x,y/1234,0.5 'x,y\n"1,234",50%\n' --decimal .
    reads_as x,y/1.234,5 'x,y\n"1,234",5\n' --decimal ,
    reads_as x,y/12.34,2.5 'x;y\n1,234%;2.5\n'
    reads_as x,y/1000000,5 'x,y\n"1,000",5\n"1,999,000",5\n' -q
    reads_as x,y/500.25,5 'x;y\n1.000;5\n0,5;5\n' -q
    reads_as x,y/1.234,5 'x;y\n1,234;5\n'
    reads_as x,y/1.234,5 'x\ty\n1.234\t5\n'
    refuses 3 'in.csv:3: column "x": "0,5" is not a number' 'x\ty\n1.000\t5\n0,5\t5\n'
    refuses 3 'in.csv:2: column "x": "1.234" is not a number for certain; say --decimal' 'x;y\n1.234;5\n'
}

@test "a stream reads numbers as a whole file does, however they arrive" {
    # A distance is then a length, and the model has seen no number that would fix a mark or a unit.
    { echo x,y && yes NA,NA | head -n 1000 && echo 0,0; } | gk-kmeans -k 1 --missing skip --save origin.gk -o /dev/null
    for table in 'x,y/3,4/"3,000",4000/0.5,0' 'x;y/3.000;4.000/0,5;0' 'x,y/3,4/"0,5",0' 'x;y/3;4/1,250;0' \
        'x|y/3|4/1,250|0' 'x|y/1.250|0/0,5|0' 'x,y/NA,0/5%,0/5,0' 'x,y/1,0/$1,0/€1,0'; do
        rows "$table" >in.csv
        echo "$table"
        # gk-knn --self reads the file whole.
        run --separate-stderr gk-knn --self --missing skip <in.csv
        [[ $status == [03] ]]
        whole="$status $(sed -n 's/^gk-knn: \(.*standard input:\)/\1/p' <<<"${stderr%% unit of*}")"
        run --separate-stderr gk-predict -m origin.gk -b --missing skip <in.csv
        assert_equal "$status $(sed 's/^gk-predict: //; s/ unit of.*//' <<<"$stderr")" "$whole"
        at_once=$output
        run --separate-stderr gk-predict -m origin.gk -b --missing skip < <(while read -r line; do
            echo "$line" && sleep 0.02
        done <in.csv)
        assert_equal "$status $(sed 's/^gk-predict: //; s/ unit of.*//' <<<"$stderr")" "$whole"
        ((status != 0)) || assert_equal "$output" "$at_once"
    done
    converse gk-predict -m origin.gk -b
    exchange 'x,y/3,4' 'row,cluster,distance/0,0,5'
    exchange '"3,000",4000/0.5,0' '1,0,5000/2,0,0.5'
    exchange '"2,000",0' '3,0,2000'
    hang_up 0
}

@test "a column may not mix currencies, or percentages with other numbers" {
    refuses 3 'in.csv:4: column "x": "€2" is not in the unit of the numbers before it, which have "$"' \
        'x\n$1\n5\n€2\n'
    refuses 3 '"12" is not in the unit' 'x,y\n12%,1\n12,1\n'
    refuses 3 '"12%" is not in the unit of the numbers before it, which have none' 'x,y\n1,12\n1,12%\n'
    reads_as x,y/1,2 'x,y\n$1,€2\n'
}

@test "a unit or a mark that changes far down is blamed on the same row at any thread count" {
    late() {
        echo 'x;y' && yes '1;NA' | head -n 100000 && yes "1;$1" | head -n 100000 && yes "1;$2" | head -n 100000
    }
    for pair in '5% 5' '5 5%' '$5 £5' '2.5 1,234' '2,5 1.234' '1,234.5 1.234,5'; do
        late "${pair% *}" "${pair#* }" >in.csv
        expected=":200002: column \"y\": \"${pair#* }\" is not"
        fails_with 3 "$expected" gk-kmeans -k 1 --missing skip -j 1 in.csv
        fails_with 3 "$expected" gk-kmeans -k 1 --missing skip -j 5 < <(cat in.csv)
    done
}

@test "percentages or money above plain numbers may be a header" {
    rows 25%,50%/1,2 >in.csv
    warns 'as a header' means in.csv
    assert_equal "$output" 25%,50%/1,2
    rows '$1,$5/3,7' >in.csv
    fails_with 3 'may be a header or data' means in.csv
    reads_as c1,c2/0.5,6 '25%,$5\n75%,$7\n'
}

@test "a date, a shortened list, an accountant's negative and a ragged row are named for what they are" {
    for date in 2024-01-31 31/01/2024 1/31/24 31.01.2024 '31 Jan 2024' '2024-01-31T10:00:00Z' 10:30; do
        refuses 3 "\"$date\" is not a number but a date or a time; give the column to --ignore" \
            "day;x\n$date;1\n"
    done
    refuses 3 'printed with "..." for most of its numbers' 'x,e\n1,[0.1 0.2 ... 0.9]\n'
    refuses 3 'put a minus sign before it' 'x\n1\n(2.5)\n'
    refuses 3 'put a minus sign before it' 'x\n1\n2.5-\n'
    refuses 3 'quote a cell that holds the delimiter, or see --delimiter' 'x,y\n1,2\n1,234.5,6\n7,8\n'
    refuses 3 'write NA for each missing value' 'x,y\n1,2\n3\n7,8\n'
}

@test "a later file's numbers are rewritten in the first file's marks" {
    rows 'n,x/a,1234.5' >first.csv
    writes 'n,x,cluster,distance\na,1234.5,0,0\n10.100.200.250,"1,234.5 €",0,0\n' \
        'n;x\n10.100.200.250;1.234,5 €\n' -x n first.csv
}
