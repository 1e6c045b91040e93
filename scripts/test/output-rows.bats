#!/usr/bin/env bats
# The rows that come back.

load common
load tables

@test "rows come back byte for byte, with the results appended" {
    writes '"n", x ,cluster,distance\n"a,""b""\nc", 1.00 ,0,1\n5" nail,3e0,0,1\n' \
        '"n", x \n"a,""b""\nc", 1.00 \n\n5" nail,3e0' -x n
}

@test "results take the input's delimiter, decimal mark and line ending" {
    writes 'x;y;cluster;distance\r\n0,5;1;0;0,5\r\n1,5;1;0;0,5\r\n' 'x;y\r\n0,5;1\r\n1,5;1'
    writes 'x\ty\tcluster\tdistance\r0\t1\t0\t0.5\r1\t1\t0\t0.5\r' 'x\ty\r0\t1\r1\t1\r'
    writes 'x,y,cluster,distance\n"0,5",1,0,"0,5"\n"1,5",1,0,"0,5"\n' 'x,y\n"0,5",1\n"1,5",1\n'
    writes 'x,cluster,distance\n1,0,1\r\n3,0,1\n' 'x\n1\r\n3\n'
}

@test "columns without names become c1, c2" {
    writes 'c1|c2|cluster|distance\n1|2|0|0\n' '1|2\n'
}

@test "the input's encoding is kept, and brief output is UTF-8" {
    writes '\xef\xbb\xbfx,cluster,distance\n1,0,0\n' '\xef\xbb\xbfx\n1\n'
    local legacy='caf\xe9;x\r\n\x80;1\r\n'
    writes 'caf\xe9;x;\xe9cluster;\xe9distance\r\n\x80;1;0;0\r\n' "$legacy" --id café --prefix é --encoding CP1252
    writes 'café,cluster,distance\n€,0,0\n' "$legacy" --id café -b --encoding CP1252
    for encoding in UTF-16LE UTF-16BE; do
        for mark in '\xef\xbb\xbf' ''; do
            printf '%bn\tx\r\né😀\t1\r\n' "$mark" | iconv -f UTF-8 -t "$encoding" >wide.csv
            gk-kmeans -k 1 --id n --encoding "$encoding" wide.csv | iconv -f "$encoding" -t UTF-8 >out.csv
            printf '%bn\tx\tcluster\tdistance\r\né😀\t1\t0\t0\r\n' "$mark" | cmp - out.csv
            assert_equal "$(gk-kmeans -k 1 --id n -b --encoding "$encoding" wide.csv)" "$(rows n,cluster,distance/é😀,0,0)"
        done
    done
    fails_with 3 'UTF-16BE text is cut off' gk-kmeans -k 1 --id n --encoding UTF-16BE < <(head -c -1 wide.csv)
}

@test "brief output keeps the id as typed, and the columns' names" {
    writes 'sku,kind,cluster,distance\n007,"a,b",0,0.5\n1.0,c,0,0.5\n' \
        'x;kind;sku\r\n0,5;a,b;007\r\n1,5;c;1.0\r\n' -b --id sku -l kind
    writes 'row,label,cluster,distance\n007,a,0,0\n' '007,1,a\n' -b --id 1 -l last
}

@test "a skipped row is written with empty results" {
    writes 'x,cluster,distance\n1,0,1\nNA,,\n3,0,1\n' 'x\n1\nNA\n3\n' --missing skip
    writes 'row,cluster,distance\n0,,\n1,0,0\n' 'x\nNA\n3\n' --missing skip -b
    writes 'x y cluster distance\n1 2 0 0\n? 2 NA NA\n' 'x y\n1 2\n? 2\n' --missing skip
}

@test "a result's name may not clash with a column that is written" {
    local table='x,cluster\n1,2\n'
    refuses 2 'already has a column "cluster"; rename the results with --prefix' "$table"
    refuses 2 '--prefix' "$table" -b -l cluster
    writes 'x,cluster,new_cluster,new_distance\n1,2,0,0\n' "$table" --prefix new_
    writes 'row,cluster,distance\n0,0,0\n' "$table" -b
}

@test "--escape-formulas guards text and leaves numbers alone" {
    local table='=n,x\n=1+1,-1\n"@a,b",-1\n-5,-1\n+cmd,-1\n'
    writes "'=n,x,cluster,distance\n'=1+1,-1,0,0\n\"'@a,b\",-1,0,0\n-5,-1,0,0\n'+cmd,-1,0,0\n" \
        "$table" --id 1 --escape-formulas
    writes "'=n,cluster,distance\n'=1+1,0,0\n\"'@a,b\",0,0\n-5,0,0\n'+cmd,0,0\n" \
        "$table" --id 1 --escape-formulas -b
}

@test "later files are rewritten only where they differ from the first" {
    rows n,x/a,1.5 >first.csv
    writes 'n,x,cluster,distance\na,1.5,0,0\n"b", 1.50,0,0\n' 'n,x\r\n"b", 1.50\r\n' --id n first.csv
    writes 'n,x,cluster,distance\na,1.5,0,0\n"1,0",1.5,0,0\né,1.5,0,0\n' \
        'x;n\r\n1,5;1,0\r\n1,5;é\r\n' --id n first.csv
}

@test "the bytes do not depend on the threads, or on a pipe" {
    yes $'0,0\n0,1\n1,0\n1,1' | head -n 100000 >in.csv
    gk-kmeans -k 2 -j 1 in.csv >expected.csv
    tail -n +2 expected.csv | cut -d, -f1,2 | cmp - in.csv
    for threads in 2 7; do
        gk-kmeans -k 2 -j "$threads" in.csv | cmp - expected.csv
        gk-kmeans -k 2 -j "$threads" < <(cat in.csv) | cmp - expected.csv
    done
    gk-kmeans -k 2 -j 7 -b in.csv | tail -n +2 | cut -d, -f1 | cmp - <(seq 0 99999)
}

@test "a last line that has half of its CRLF gets the other half, from a large file as from a pipe" {
    awk 'BEGIN { printf "a,b\r\n"; for (i = 0; i < 60000; i++) printf "%d,1\r\n", i % 2; printf "1,1\r" }' >cut.csv
    gk-kmeans -q -k 2 cut.csv >from-file.csv
    gk-kmeans -q -k 2 < <(cat cut.csv) | cmp - from-file.csv
    assert_equal "$(tail -n 1 from-file.csv)" $'1,1,1,0\r'
}
