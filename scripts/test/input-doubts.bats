#!/usr/bin/env bats
# Input that could be read in two ways: what a model or a first file settles, and what is refused.

load common
load tables

# distances [ARGUMENT]...: the last column of gk-knn's or gk-predict's rows, joined by "/".
distances() {
    "$@" | awk -F '[,;\t]' 'NR > 1 { print $NF }' | paste -sd /
}

@test "a stray quote that would swallow rows is refused" {
    local table='id\ttitle\tx\n1\t"Heroes\t0\n2\tplain\t1\n3\tvinyl 12"\t8\n'
    refuses 3 '--quote none' "$table" -c x
    refuses 3 '--quote none' "${table//\\t/,}" -c x
    refuses 3 '--quote none' 'title,x\n"Heroes,0\nplain,1\n' -c x
    reads_as x/3 "$table" -c x --quote none
    reads_as x/8 "$table" -c x --quote '"'
    reads_as x/8 'text,x\n"Well, I\nnever",8\n' -c x
    writes 'n,cluster,distance\n"a,0,0\n' 'n\n"a\n' --categorical n --quote none --header
    reads_as x/2 "n,x\n'a,''b',2\n" -c x --quote "'"
}

@test "Spark's escaped quotes name --escape, which reads them" {
    local table='text,x\n"said \\"hi\\", then left",1\n"a\\\\",3\n'
    refuses 3 "--escape '\\'" "$table" -c x
    writes 'text,cluster,distance\n"said ""hi"", then left",0,1\na\\,0,1\n' "$table" --id text --escape "\\" -b
}

@test "a model's categories show that a first row of text is data" {
    rows red,small,yes/blue,big,no | gk-lrtrain --no-header --categorical 1-2 -l 3 >model.gk
    assert_equal "$(rows red,small/blue,big | gk-predict -m model.gk | cut -d, -f3)" "$(rows prediction/yes/no)"
    assert_contains "$(rows red,small,yes/blue,big,no | gk-eval -m model.gk)" rows,2
    fails_with 3 --no-header gk-predict -m model.gk <(rows colour,size/blue,big)
    fails_with 3 --no-header gk-lrtrain --categorical 1-2 -l 3 <(rows red,small,yes/blue,big,no/red,big,no)
}

@test "a header of numbers is refused" {
    refuses 3 --header 'sample,900,902,904\ns1,0.11,0.12,0.13\ns2,0.82,0.83,0.84\n' --id 1
    reads_as 900,902,904/0.5,0.5,0.5 'sample,900,902,904\ns1,0,0,0\ns2,1,1,1\n' --id sample
    refuses 3 --header '8,7,6,5,4,3,2,1\n9,0,9,0,9,0,9,0\n0,9,0,9,0,9,0,9\n'
    reads_as c1,c2,c3/4,5,6 '1,2,3\n4,5,6\n7,8,9\n'
    refuses 3 --no-header '5,4x,3\n1,2,3\n4,5,6\n'
}

@test "a column called label is the label in every tool" {
    rows a,label/0,0/1,100/10,0/11,100 >in.csv
    assert_contains "$(gk-kmeans -k 2 in.csv | gk-eval)" ari,-0.5
    assert_equal "$(distances gk-knn --self -k 1 in.csv)" 1/1/1/1
    assert_equal "$(means in.csv)" a/5.5
    assert_equal "$(means -c 1-2 in.csv)" a/5.5
    assert_equal "$(means -q -c a,label --save model.gk in.csv)" a,label/5.5,50
    assert_equal "$(rows a,label/5.5,53 | distances gk-predict -m model.gk)" 3
}

@test "a row number is the id, and a year is a feature" {
    for name in 'Unnamed: 0' id CustomerID; do
        rows "$name,x/1001,0/1002,3/1003,6" >in.csv
        succeeds means in.csv
        assert_equal "$output" x/3
        assert_equal "$(gk-kmeans -k 1 -b in.csv | tail -n 1)" 1003,0,3
        assert_equal "$(gk-knn -k 1 --ref in.csv in.csv | tail -n 1)" 1003,1,1003,0
        assert_equal "$(means -q -c "$name,x" in.csv)" "$name,x/1002,3"
    done
    reads_as 'u[0],v[0]/1,2' 'u,id,v\n[1],1,[2]\n[1],2,[2]\n[1],3,[2]\n'
    assert_equal "$(means -q <(echo year,v && seq 2001 2031 | sed 's/$/,1/'))" year,v/2016,1
    assert_equal "$(means -q <(echo user_id,v && seq 7 7 210 | sed 's/$/,1/'))" v/1
    assert_equal "$(means -q <(echo user_id,v && seq 7 7 210 | sed 's/$/,1/;3p'))" v/1
    assert_equal "$(means -q <(echo shop_id,v && seq 30 | awk '{ print $1 % 3 ",1" }'))" shop_id,v/1,1
}

@test "a model remembers its id" {
    rows n,x/a,1/b,3 >in.csv
    gk-kmeans -k 1 --id n -b --save model.gk in.csv >fitted.csv
    gk-predict -m model.gk -b in.csv | assert_same - fitted.csv
    assert_equal "$(rows x/5 | gk-predict -m model.gk -b | tail -n 1)" 0,0,3
}

@test "a model, a reference or a first file settles 1.900" {
    printf 'income\tlabel\n900,5\tlow\n1.500,5\thigh\n' >train.tsv
    gk-lrtrain train.tsv >model.gk
    assert_contains "$(rows income/1.900 | gk-predict -m model.gk -b)" 0,high,
    assert_equal "$(rows income/1.900 | distances gk-knn -k 1 --ref train.tsv)" 399.5
    assert_equal "$(means train.tsv <(printf 'income\tlabel\n1.199\tlow\n'))" income/1200
    assert_equal "$(rows income/1.900/0.5 | distances gk-knn -k 1 --ref train.tsv)" 898.6/900
    assert_equal "$(rows income/1.900 | distances gk-knn -k 1 --ref <(rows income/0.5))" 1.4
    assert_equal "$(rows 'income;n/1,900;a' | distances gk-knn -k 1 -c income --ref <(rows income/0.5))" 1899.5
}

@test "--init reads its centroids in their own notation" {
    rows 'x;y/0,5;10%/2,5;30%' >in.csv
    succeeds gk-kmeans -q --init <(rows x,y/1.125,0.2) --max-iter 0 --centroids out.csv in.csv
    assert_equal "$(tail -n 1 out.csv)" 1.125,0.2
}

@test "percentages and plain numbers do not meet across a model or a reference" {
    rows x/10%/30% >percent.csv
    rows x/10/30 >plain.csv
    for pair in percent/plain plain/percent; do
        gk-kmeans -k 1 --save model.gk -o fitted.csv "${pair%/*}.csv"
        gk-predict -m model.gk "${pair%/*}.csv" | assert_same - fitted.csv
        fails_with 3 'is not in the unit' gk-predict -m model.gk "${pair#*/}.csv"
        fails_with 3 'is not in the unit' gk-knn -k 1 --ref "${pair%/*}.csv" "${pair#*/}.csv"
    done
}

@test "LIBSVM against another format needs its first index shown or given" {
    npy '|u1' '(1, 3)' '\x00\x03\x00' | gk-kmeans -k 1 --save model.gk -o /dev/null
    fails_with 3 --first-index gk-predict -m model.gk <(rows '0 1:3/0 2:4')
    assert_equal "$(rows '0 1:3/0 2:4' | distances gk-predict -m model.gk --first-index 0)" 0/5
    assert_equal "$(rows '0 2:3/0 1:4' | distances gk-predict -m model.gk --first-index 1)" 0/5
    assert_equal "$(rows '0 1:3/0 0:4' | distances gk-predict -m model.gk)" 0/5
    assert_equal "$(rows '0 2:3/0 3:4' | distances gk-predict -m model.gk)" 0/5
    assert_equal "$(means --first-index 0 <(rows '0 1:3'))" f0,f1/0,3
}

@test "a LIBSVM index that the reference lacks counts in the distance" {
    rows '0 1:1/1 1:2 2:1' >ref.svm
    assert_equal "$(rows '0 1:1 3:100' | distances gk-knn -q -k 1 --ref ref.svm)" 100
    # A stated zero gives the reference those columns, which must change nothing.
    rows '0 1:1 5:0/1 1:2 2:1' >wide.svm
    rows '0 1:3 3:-1 5:2/0 2:1/1 1:1 2:2 4:0.5' >queries.svm
    for flags in --metric={euclidean,cosine,dot,manhattan} --radius=2.5 --scale=standard; do
        assert_same <(gk-knn -q -k 2 "$flags" --ref ref.svm queries.svm) <(gk-knn -q -k 2 "$flags" --ref wide.svm queries.svm)
    done
    for metric in euclidean cosine; do
        gk-kmeans -q -k 2 --metric "$metric" --save narrow.gk -o /dev/null ref.svm
        gk-kmeans -q -k 2 --metric "$metric" --save wide.gk -o /dev/null wide.svm
        assert_same <(gk-predict -q -m narrow.gk queries.svm) <(gk-predict -m wide.gk queries.svm)
    done
}

@test "a row of totals is left out of the fit, and written back empty" {
    rows n,a,b/p,1,8/q,2,1/r,3,4/s,4,2/t,5,9/u,6,0/v,7,4 >plain.csv
    { cat plain.csv && echo all,28,28; } >in.csv
    warns 'in.csv:9: leaving out the last row' gk-kmeans -k 2 --id n in.csv
    assert_equal "$output" "$(gk-kmeans -k 2 --id n plain.csv && echo all,28,28,,)"
    assert_equal "$(means -q --id n --missing mean in.csv in.csv)" a,b/4,4
    assert_same <(gk-knn -q --self -k 1 --id n in.csv) <(gk-knn --self -k 1 --id n plain.csv && echo all,,,)
    assert_same <(gk-lrtrain -q -l n in.csv) <(gk-lrtrain -q -l n plain.csv)
    assert_equal "$(means -q --id n <(rows n,a/p,1/q,3/Total,4))" a/2
    assert_equal "$(means -q <(seq 5000 | sed 's/.*/1,2/' && echo 5000,10000))" c1,c2/1,2
    reads_as c1,c2/5.5,5.5 '0,0\n1,1\n10,10\n11,11\n'
}

@test "no hint offers --categorical for a quantity" {
    for cell in '12 kg' '<0.5' '"(0.1; 0.2)"'; do
        refuses 3 --ignore "v,x\n$cell,1\n$cell,2\n"
        # shellcheck disable=SC2154 # set by bats' run
        [[ $stderr != *--categorical* ]]
    done
}

@test "ordinary files with an odd header, or with booleans, are read" {
    writes 'a,b,cluster,distance\n1,2,0,0\n1,2,0,0\n' 'a,b,\n1,2\n1,2\n'
    reads_as a,b/0.5,0.5 'a,b\nTrue,FALSE\nfalse,true\n'
    reads_as c1,c2/0.5,0.5 'True,FALSE\nfalse,true\n'
    assert_contains "$(rows true,guess/a,a/b,a | gk-eval -q -l 1 --predicted 2)" rows,2
    writes 'row,cluster,distance\n1,0,0\n' 'x\ty\n1\t0.5\t0.1\n' -b
    reads_as x,y/1,2 'x y\nfiat 0 1\nford 2 3\n'
    refuses 3 'cells' 'x,y\n1.5,2,0\n2.5,3,1\n'
}

@test "doubled tabs and ARFF are named" {
    refuses 3 '-d space' 'a\tb\n1\t2\n3\t\t4\n5\t6\n'
    reads_as a,b/3,4 'a\tb\n1\t2\n3\t\t4\n5\t6\n' -d space
    refuses 3 'is an ARFF file' '% Iris\n\n@RELATION iris\n@attribute x numeric\n@data\n1\n'
}
