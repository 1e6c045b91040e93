#!/usr/bin/env bats
# Choosing columns, missing values, categories, labels, and several files as one table.

load common
load tables

@test "COLS takes names, numbers, last, ranges and globs" {
    local table='a,e_1,e_2,2,"p,q", Z \n1,2,3,4,5,6\n'
    reads_as e_2,a/3,1 "$table" -c e_2,1
    reads_as e_1,e_2/2,3 "$table" -c 'e_*'
    reads_as a,e_1/1,2 "$table" -x 3-last
    reads_as a,e_2/1,3 "$table" -c 1-3 -x E_1
    reads_as 2/4 "$table" -c 2
    reads_as '"p,q"/5' "$table" -c p,q
    reads_as '" Z "/6' "$table" -c z
    reads_as '" Z "/6' "$table" -c last
    reads_as c2/2 '1,2\n' -c c2
}

@test "a range leaves out the columns that other flags name" {
    reads_as x/2 'i,x,w,l\n7,1,1,a\n8,4,0.5,b\n' -c 1-4 --id i --weight w -l l
}

@test "a column that is absent or ambiguous is a usage error" {
    refuses 2 'in.csv has no column "z"; it has "x", "y"' 'x,y\n1,2\n' -x z
    refuses 2 'no column "3"' '1,2\n' -l 3
    refuses 2 'more than one column "x"' 'x,x\n1,2\n' -c x
    refuses 2 'more than one column "AB"' 'ab,Ab\n1,2\n' -c AB
    refuses 2 '--id takes one column' 'x,y,z\n1,2,3\n' --id 1-2
    refuses 2 'no column is left' 'x\n1\n' -x x
    reads_as Ab/2 'ab,Ab\n1,2\n' -c Ab
}

@test "the index that pandas and R write is the id" {
    local brief='row,cluster,distance\nu,0,1\nv,0,1\n'
    writes "$brief" ',x\nu,1\nv,3\n' -b
    writes "$brief" '"","x"\n"u",1\n"v",3\n' -b
    writes '"" "x" "y" cluster distance\n"u" 1 2 0 0\n' '"x" "y"\n"u" 1 2\n'
    writes "$brief" ',0,1,2\nu,1,0.5,0\nv,3,0.5,0\n' -b
}

@test "every spelling of a missing value follows --missing" {
    for missing in '' NA N/A NaN null '?' '""' ' na '; do
        local table="x,y\n1,2\n$missing,8\n3,2\n"
        refuses 3 'in.csv:3: column "x"' "$table"
        reads_as x,y/2,2 "$table" --missing skip -q
        reads_as x,y/2,4 "$table" --missing mean
    done
    reads_as x/1 'x,note\n1,NA\n' -x note
    reads_as x/3 'x,w\n1,\n3,2\n' --weight w --missing skip
    refuses 3 'missing weight' 'x,w\n1,\n3,2\n' --weight w --missing mean
    refuses 3 'every row has a missing value' 'x,y\n1,\n,2\n' --missing skip
    refuses 3 'column "y" has no values' 'x,y\n1,\n2,\n' --missing mean
}

@test "categories are one-hot encoded in place, in byte order" {
    local table='x,c,y\n1,red,0\n1,Blue,0\n1,"red",0\n1, red,0\n'
    reads_as x,c=Blue,c=red,y/1,0.25,0.75,0 "$table" --categorical c
    reads_as y,c=Blue,c=red/0,0.25,0.75 "$table" --categorical c -c y
    reads_as x,c=a/1,1 'x,c\n1,a\nNA,b\n1,\n' --categorical c --missing skip
}

@test "labels come from a file of lines or an array" {
    local expected='row,label,cluster,distance\n0,7,0,1\n1,9,0,1\n'
    printf '7\r\n9\r\n\r\n' >lines.txt
    printf '\0\0\x08\x01\0\0\0\x02\x07\x09' | gzip >idx.gz
    npy '>i2' '(2,)' '\0\x07\0\x09' >numbers.npy
    npy '<U2' '(2,)' '7\0\0\0\0\0\0\0\x39\0\0\0\0\0\0\0' >strings.npy
    for labels in lines.txt idx.gz numbers.npy strings.npy; do
        writes "$expected" '1\n3\n' -b --labels "$labels"
    done
    writes 'x,label,cluster,distance\n1,7,0,1\n3,9,0,1\n' 'x\n1\n3\n' --labels lines.txt
    refuses 3 'lines.txt has 2 labels, but the table has 3 rows' '1\n2\n3\n' --labels lines.txt
}

@test "several files are one table, matched by name" {
    rows x,y/1,10 >a.csv
    printf 'Y;x\r\n20,5;2\r\n' | gzip >b.csv.gz
    rows x,y >none.csv
    succeeds means -q a.csv none.csv b.csv.gz - <<<'3,29.5'
    assert_equal "$output" x,y/2,20
}

@test "files that do not match are an error that names the columns" {
    rows x,y/1,2 >a.csv
    refuses 3 'in.csv lacks columns that a.csv has: "y"' 'x,z\n1,2\n' a.csv
    refuses 3 'in.csv has columns that a.csv lacks: "z"' 'x,y,z\n1,2,3\n' a.csv
    refuses 3 'in.csv has 3 columns, but a.csv has 2' '1,2,3\n' a.csv
    refuses 3 'in.csv:2: column "x"' 'y,x\n1,?\n' a.csv
    fails_with 2 'only once' gk-kmeans -k 1 - - <a.csv
}

@test "the penguins' text columns and gaps" {
    need_data penguins.csv
    fails_with 3 '(also "island", "sex")' gk-kmeans -k 3 "$GK_DATA/penguins.csv"
    gk-kmeans -k 3 -l species --categorical island,sex --missing skip --scale standard \
        "$GK_DATA/penguins.csv" >out.csv
    cut -d, -f1-8 out.csv | cmp - "$GK_DATA/penguins.csv"
    assert_equal "$(grep -c ',,$' out.csv)" "$(grep -c NA "$GK_DATA/penguins.csv")"
}

@test "a repeated name is reported where it leaves a column in doubt" {
    gk-kmeans -k 1 --save k.gk -o /dev/null <(rows x,y/0,0)
    rows y,x,x/0,3,4 >moved.csv
    fails_with 3 'more than one column "x"; give the numbers of the wrong ones to --ignore' \
        gk-predict -m k.gk moved.csv
    succeeds gk-predict -m k.gk -b -x 2 moved.csv
    assert_equal "${lines[1]}" 0,0,4
    rows x,y,x/3,0,4 >added.csv
    fails_with 3 'more than one column "x"; give the numbers' gk-predict -m k.gk -b added.csv
    succeeds gk-predict -m k.gk -b -x 1 added.csv
    assert_equal "${lines[1]}" 0,0,4

    succeeds gk-kmeans -k 1 --save k.gk added.csv added.csv
    succeeds gk-predict -m k.gk -b added.csv
    assert_equal "${lines[1]}" 0,0,0
    fails_with 3 'cannot be matched by name' gk-kmeans -k 1 added.csv moved.csv
    succeeds means --skip 1 --no-header added.csv moved.csv
    assert_equal "$output" c1,c2,c3/1.5,1.5,4
}
