#!/usr/bin/env bats
# When two labels or categories are the same, which are missing, and their encodings.

load common
load models
load tables

# classes [ARGUMENT]...: the classes of a model trained so.
classes() {
    gk-lrtrain "$@" | sed -n 's/^classes //p'
}

# figure NAME [ARGUMENT]...: one of gk-eval's metrics.
figure() {
    gk-eval -q "${@:2}" | sed -n "s/^$1,//p"
}

@test "codes that are equal as numbers stay distinct" {
    for pair in 042/0042 345.1/345.10; do
        rows "x,label/0,${pair%/*}/9,${pair#*/}" >in.csv
        assert_equal "$(classes in.csv)" "\"${pair%/*}\" \"${pair#*/}\""
        assert_equal "$(rows x/1/8 | gk-knn --vote -k 1 --ref in.csv | cut -d, -f2)" "$(rows "prediction/$pair")"
        assert_equal "$(rows "label,prediction/${pair/\//,}" | figure accuracy)" 0
    done
}

@test "spellings of one value are one class and one category, whatever stands beside them" {
    for pair in 1/1.0 1/+1 1/1e0 'a/" a "' $'é/e\xcc\x81'; do
        local short=${pair%/*} long=${pair#*/}
        rows "x,label/0,$long/1,$short/9,z" >in.csv
        assert_equal "$(classes in.csv | tr ' ' '\n' | LC_ALL=C sort)" "$(rows "\"$short\"/\"z\"" | LC_ALL=C sort)"
        assert_equal "$(rows x/0 | gk-knn --vote -k 2 --ref in.csv | tail -n 1)" "0,$short,1"
        assert_equal "$(rows "label,prediction/$long,$short/z,z" | figure accuracy)" 1
        gk-kmeans -q -k 1 -c label --categorical label --save model.gk -o fitted.csv in.csv
        assert_equal "$(grep ^feature model.gk | wc -w)" 5
        succeeds gk-predict -m model.gk -o scored.csv in.csv
        assert_same fitted.csv scored.csv
    done
}

@test "1,0 is 1 where commas are decimal marks, and only there" {
    assert_equal "$(rows 'x;label/0,5;1/1;1,0/9;z' | classes)" '"1" "z"'
    assert_equal "$(rows 'label;prediction/1,0;1/2;2,00' | figure accuracy)" 1
    reads_as x,c=1/1,1 'x;c\n0,5;1\n1,5;1,0\n' --categorical c -q
    assert_equal "$(rows 'x,label/0,1/1,"1,0"' | classes)" '"1" "1,0"'
}

@test "case keeps categories apart, with a warning, but an unseen value finds its only match" {
    warns 'column "c": categories "Red" and "red" differ only in case' means --categorical c <(rows c,x/red,1/Red,2)
    assert_equal "$output" c=Red,c=red,x/0.5,0.5,1.5
    rows c,label/red,stop/green,go >train.csv
    gk-lrtrain --categorical c -o model.gk train.csv
    succeeds gk-predict -m model.gk -b <(rows c/RED/Green)
    assert_equal "$output" "$(rows c/red/green | gk-predict -m model.gk -b)"
    rows c,label/red,Stop/green,GO >test.csv
    assert_equal "$(figure accuracy -m model.gk test.csv)" 1
    assert_equal "$(gk-predict -m model.gk test.csv | figure accuracy)" 1
    assert_equal "$(rows label,prediction/a,a/A,a | figure accuracy)" 0.5
    assert_equal "$(rows label,prediction,p_a,p_b/a,a,1,0/A,a,1,0 | figure accuracy)" 1
    succeeds gk-lrtrain --categorical c -o model.gk --report report.json --test test.csv train.csv
}

@test "NA as a place is refused, and kept by --na-values or by quotes" {
    refuses 3 '--na-values LIST' 'region,y\nNA,1\nEU,0\n' --categorical region
    reads_as region=EU,region=NA,y/0.5,0.5,0.5 'region,y\nNA,1\nEU,0\n' --categorical region --na-values ''
    reads_as region=EU,region=NA,y/0.5,0.5,0.5 'region,y\n"NA",1\nEU,0\n' --categorical region
    rows region,y/NA,1/EU,0 | gk-lrtrain -l y --categorical region --na-values '' >model.gk
    assert_equal "$(rows region/NA/EU | gk-predict -m model.gk | cut -d, -f2)" "$(rows prediction/1/0)"
}

@test "a class called NA is written so that it reads back" {
    rows 'x,label/0,"NA"/9,EU' >in.csv
    gk-lrtrain in.csv >model.gk
    assert_equal "$(gk-predict -m model.gk -b in.csv | figure rows)" 2
}

@test "NA and \\N are missing labels and features" {
    rows 'x,label/0,a/1,NA/2,\N/\N,a/9,b' >in.csv
    assert_equal "$(classes -q --missing skip in.csv)" '"a" "b"'
    assert_equal "$(rows x/2 | gk-knn --vote -k 1 --missing skip --ref in.csv | tail -n 1)" 2,a,1
    fails_with 3 '"\\N" is a missing value' gk-kmeans -k 1 in.csv
    fails_with 3 '--na-values LIST' gk-lrtrain <(sed 5d in.csv)
    assert_equal "$(rows 'label,prediction/a,a/NA,a/\N,a' | figure rows)" 1
    assert_equal "$(classes -q --missing skip --labels <(rows a/NA/b) <(rows 0/1/9))" '"a" "b"'
    assert_equal "$(classes -q --missing skip <(rows '1 1:1/NaN 1:2/2 1:3'))" '"1" "2"'
}

@test "penguins of unknown sex are no class" {
    need_data penguins.csv
    assert_equal "$(classes -q -l sex -c 3-6 --missing skip "$GK_DATA/penguins.csv")" '"female" "male"'
}

@test "--na-values replaces the list, with words or numbers, in any format" {
    reads_as x/2 'x\n1\n-999\n-999.0\n none \n3\n' --na-values=-999,NONE --missing skip
    refuses 3 'in.csv:3: column "x": "-999" is a missing value' 'x\n1\n-999\n' --na-values=-999
    refuses 3 '"NA" is not a number' 'x\n1\nNA\n3\n' --na-values none --missing skip
    npy '|u1' '(3,)' '\x01\xff\x03' >in.npy
    assert_equal "$(means --na-values 255 --missing mean in.npy)" c1/2
}

@test "a model of format 1 keeps the classes that it was trained with" {
    classifier '1.1 42' '1 0' >numbers.gk
    assert_equal "$(rows x,kind/-1,1.10/1,042 | figure accuracy -m numbers.gk)" 1
    classifier 'EU NA' '1 0' >places.gk
    assert_equal "$(rows x,kind/-1,EU/1,NA | figure rows -m places.gk)" 2
    classifier '1 1.0 z' '1 0' '-1 0' '0 -9' >split.gk
    assert_equal "$(rows x,kind/1,1/-1,1.0/1,1.0/1,1.0 | figure accuracy -m split.gk)" 0.5
}

@test "another code page passes through untouched, and is converted under --encoding" {
    for pair in CP1251:да/нет SHIFT_JIS:犬/表; do
        local encoding=${pair%:*} names=${pair#*:}
        rows "x,label/0,${names%/*}/9,${names#*/}" | iconv -f UTF-8 -t "$encoding" >in.csv
        gk-lrtrain in.csv >bytes.gk
        gk-lrtrain --encoding "$encoding" in.csv >text.gk
        assert_equal "$(gk-predict -m bytes.gk -b in.csv | iconv -f "$encoding" -t UTF-8 | cut -d, -f3)" "$(rows "prediction/$names")"
        assert_equal "$(gk-predict -m text.gk --encoding "$encoding" -b in.csv | cut -d, -f3)" "$(rows "prediction/$names")"
        assert_same <(gk-predict -m bytes.gk in.csv) <(gk-predict -m text.gk --encoding "$encoding" in.csv)
        fails_with 3 --encoding gk-eval -m text.gk in.csv
        gk-eval -q -m bytes.gk --plot plot.svg --report report.json in.csv
        iconv -f UTF-8 -t UTF-8 plot.svg report.json >/dev/null
    done
}

@test "bytes that fail to match a flag or a model name --encoding" {
    rows größe,c/1,thé/2,café >in.csv
    iconv -f UTF-8 -t CP1252 in.csv >old.csv
    gk-kmeans -q -k 1 --categorical c --save model.gk -o /dev/null in.csv
    fails_with 2 --encoding gk-kmeans -k 1 -c größe old.csv
    fails_with 3 --encoding gk-predict -m model.gk old.csv
    fails_with 3 --encoding gk-predict -m model.gk <(head -n 1 in.csv && tail -n 1 old.csv)
    fails_with 3 --encoding gk-kmeans -k 1 -x c in.csv old.csv
    fails_with 3 --encoding gk-kmeans -k 1 <(rows x/1 | iconv -f UTF-8 -t UTF-16LE)
    fails_with 3 'damaged, or in another encoding' gk-kmeans -k 1 --encoding UTF-8 old.csv
    fails_with 3 'cannot write "да' gk-kmeans -q -k 1 -x c --encoding CP1252 --prefix да old.csv
    fails_with 2 iconv gk-kmeans -k 1 --encoding KLINGON old.csv
}

@test "a name matches without its case in any alphabet" {
    reads_as x/1 'Țară,x\nRO,1\n' -x țară
}

@test "--categorical auto takes the features that hold text" {
    rows 'c,x,on,gap,note,label/u,1,true,NA,p,a/v,2,false,4,q,b/NA,3,true,NA,r,a/u,9,true,2,s,b' >in.csv
    for command in 'gk-kmeans -k 2' 'gk-knn -k 2 --ref in.csv' gk-lrtrain; do
        read -ra words <<<"$command"
        assert_same <("${words[@]}" -q --missing mean -x note --categorical auto in.csv) \
            <("${words[@]}" -q --missing mean -x note --categorical c in.csv)
    done
    reads_as c=u,n=7/1,1 'c,n\nu,7\n' --categorical auto --categorical n
    reads_as 'v[0],v[1],c=u/1,2,1' 'v,c\n"[1, 2]",u\n' --categorical auto -c v,c
    reads_as auto=1,x/1,2 'auto,x\n1,2\n' --categorical auto
    refuses 3 '"4x" is not a number' 'x\n1\n2\n4x\n' --categorical auto
}

@test "--categorical auto refuses an id or a quantity, unless it is named" {
    { echo v,x && seq 200 | awk '{ print "k" $1 "," $1 % 2 }'; } >ids.csv
    { echo v,x && seq 200 | awk '{ print $1 % 40 " kg," $1 % 2 }'; } >weights.csv
    fails_with 3 'column "v" has 200 different values' gk-kmeans -k 1 --categorical auto ids.csv
    fails_with 3 'a quantity or a date' gk-kmeans -k 1 --categorical auto weights.csv
    assert_contains "$(means -q --categorical auto --categorical v ids.csv)" v=k1,
}

@test "--categorical auto does the same in JSON Lines and Parquet" {
    need_plugin arrow
    need_plugin simdjson
    { echo v,c,x && seq 200 | awk '{ print "k" $1 ",c" $1 % 3 "," $1 % 7 }'; } >in.csv
    for file in in.jsonl in.parquet; do
        gk-kmeans -k 1 -c x --prefix old_ -o "$file" in.csv
        fails_with 3 'column "v" has 200 different values' gk-kmeans -k 1 --categorical auto "$file"
        assert_equal "$(means -x "v,old_*" --categorical auto "$file")" \
            "$(means -x v --categorical c in.csv)"
    done
}

@test "labels that are measurements are refused, unless they are called categorical" {
    { echo x,price && seq 600 | awk '{ print $1 % 7 "," $1 % 200 ".5" }'; } >in.csv
    for command in 'gk-lrtrain --max-iter 1' 'gk-knn --self --vote'; do
        read -ra words <<<"$command"
        fails_with 3 'seem to be measurements' "${words[@]}" -l price in.csv
        assert_contains "$("${words[@]}" -q -l price --categorical price in.csv)" 199.5
    done
}

@test "a class that a sample of the labels would miss is still found" {
    { echo x,label && seq 9000 | awk '{ print $1 % 2 "," ($1 == 8000 ? "rare" : $1 == 20 ? "" : $1 % 2) }'; } >in.csv
    gk-lrtrain -q --missing skip in.csv -o model.gk --report report.json
    assert_contains "$(cat model.gk)" 'classes "0" "1" "rare"'
    assert_contains "$(cat report.json)" '"rows": 8999,'
}
