#!/usr/bin/env bats
# JSON Lines, and lists in the cells of delimited text.

load common
load coprocess
load tables

setup() {
    common_setup
    ln -s "$GK_TESTDATA"/tables/* .
}

cluster() {
    gk-kmeans -k 3 --brief "$@"
}

@test "JSON Lines from pandas and polars gives what CSV does" {
    need_plugin simdjson
    flags=(--id key --categorical kind --missing mean --scale standard)
    cluster "${flags[@]}" flat.csv >flat
    cluster --id id lists.csv >lists
    for library in pandas polars; do
        cluster "${flags[@]}" "flat-$library.jsonl" | assert_same - flat
        gzip <"lists-$library.jsonl" | cluster --id id | assert_same - lists
    done
}

@test "keys may come in any order, be absent, or be extra" {
    need_plugin simdjson
    reads_as x,y/2,3 '\xef\xbb\xbf{"x":1,"y":2}\r\n\n { "y" : 4, "\\u0078":3 } ' -f jsonl
    reads_as x,y/2,4 '{"x":1}\n{"x":NaN,"y":3}\n{"x":3,"y":null}\n{"y":5}' -f jsonl --missing mean
    reads_as 'e[0],e[1]/1,2' '{"e":null}\n{"e":[1,2],"more":{"a":[true,"]"]}}\n' -f jsonl --missing skip
    { yes '{"x":1}' | head -1000 && echo '{"x":1,"y":2}'; } >late.jsonl
    fails_with 3 'late.jsonl:1001: column "y": "2" is under a key that the first rows lack' means late.jsonl
    assert_equal "$(means -c x late.jsonl)" x/1
}

@test "a bad line is named" {
    need_plugin simdjson
    bad() {
        refuses 3 "in.csv:2: $1" "{\"e\":[1,2],\"s\":\"\"}\n$2\n" -f jsonl
    }
    bad 'column "e": the list has 3 values, but' '{"e":[1,2,3]}'
    bad 'column "e": "null" is a missing value' '{"e":null}'
    bad 'column "e": the absent key is a missing value' '{}'
    bad 'column "e[1]": inf is infinite' '{"e":[1,Infinity]}'
    bad 'column "e": "[1,\"2\"]" is not a list of numbers' '{"e":[1,"2"]}'
    bad 'column "e": "[1,2]" is under a key that the line already has' '{"e":[1,2],"e":[1,2]}'
    for line in '{"e":[1,2' '{"e":[1,2]}{}' '[1,2]' '{"e":[1,2],"s":tru}' '{"e":[1 2]}' '{"e":[1,2],"s":"\xff"}'; do
        bad 'the line is not one JSON object' "$line"
    done
    fails_with 3 'goes on in the next line' means < <(printf '{\n "x": 1\n}\n')
    refuses 3 'is empty' '\n' -f jsonl
}

@test "lines come back as they were, with the results" {
    need_plugin simdjson
    printf '{"x": 1.0, "s":"\\ud83d" }\r\n\n{ }\n{"x":3e0}' >in.jsonl
    gk-kmeans -k 1 -c x --missing skip -q in.jsonl >out
    assert_same out <(printf '%b' '{"x": 1.0, "s":"\\ud83d" ,"cluster":0,"distance":1}\r\n' \
        '{ "cluster":null,"distance":null}\n{"x":3e0,"cluster":0,"distance":1}\n')
    printf '%s\n' '{"x":0,"c":"a\"\n"}' '{"x":9,"c":"b"}' >ref.jsonl
    assert_equal "$(gk-knn -k 1 --vote --label c --ref ref.jsonl <<<'{"x":1}')" \
        '{"x":1,"prediction":"a\"\u000a","confidence":1}'
    { yes '{"x":1}' | head -1000 && echo '{"x":1,"cluster":2}'; } >late.jsonl
    fails_with 2 'late.jsonl:1001 already has a key "cluster"' gk-kmeans -k 1 -c x -o out late.jsonl
}

@test "each line is answered as it arrives" {
    need_plugin simdjson
    gk-kmeans -k 1 --save model.gk -o /dev/null <<<'{"e":[0,0]}'
    converse gk-predict -m model.gk
    exchange '{"e":[3,4]}' '{"e":[3,4],"cluster":0,"distance":5}'
    exchange '{"e":[0,1]}' '{"e":[0,1],"cluster":0,"distance":1}'
    hang_up 0
}

@test "a large file reads as it does from a pipe, and as CSV" {
    need_plugin simdjson
    awk 'BEGIN { srand(1); for (r = 0; r < 20000; r++) print rand() "," rand() }' >big.csv
    sed 's/.*/{"e":[&]}/' big.csv >big.jsonl
    cluster big.csv >expected
    cluster -j 3 big.jsonl | assert_same - expected
    cluster -j 3 < <(cat big.jsonl) | assert_same - expected
}

@test "a cell may hold a list, as Python or NumPy prints it" {
    cluster --id id lists.csv >expected
    cluster --id id lists-python.csv | assert_same - expected
    cluster --id id lists-numpy.csv | assert_same - expected
    reads_as 'c1[0],c1[1]/2,3' '"[1, 2]"\n"[3\n 4]"\n'
    reads_as 'e[0],e[1],z/2,4,6' 'e\tz\n[1,None]\t5\n[3,4]\t7\n\t6\n' -c e,z --missing mean
    writes 'e,s,cluster,distance\n"[1, 2]",a,0,0\n' 'e,s\n"[1, 2]",a\n'
    refuses 3 'in.csv:3: column "e": the list has 1 value, but' 'e\n[1 2]\n[3]\n'
    refuses 3 'shortened when it was printed' 'e\n[1 2]\n[1 ... 2]\n'
    refuses 3 'is not a list of numbers' 'e\n[1 2 3 4]\n"[0,5 0,7]"\n'
}

@test "such cells serve a model, follow their names, and may still be labels" {
    gk-kmeans -k 3 --id id --save model.gk --brief lists-python.csv >expected
    gk-predict -m model.gk --brief lists-numpy.csv | assert_same - expected
    rows 'a;e;b/p;[1 2];q' >one.csv
    rows 'b;e;a/s;[1 2];r' >two.csv
    assert_equal "$(gk-kmeans -k 1 one.csv two.csv | tail -1)" 'r;[1 2];s;0;0'
    reads_as x/2 'x,y\n1,[0 1]\n3,[1 0]\n' --label y
    reads_as '[0 5],[5 9]/1,2' '[0 5],[5 9]\n1,2\n'
}

@test "a key that numbers the rows is the id, as it is in CSV" {
    printf '{"x": %d, "id": %d}\n' 0 1001 3 1002 6 1003 >in.jsonl
    succeeds gk-kmeans -k 1 --brief in.jsonl
    assert_equal "$output" "$(rows id,cluster,distance/1001,0,3/1002,0,0/1003,0,3)"
}

@test "a JSON array, and a pointer of Git LFS, are refused for what they are" {
    need_plugin simdjson
    fails_with 3 'begins a JSON array' means < <(printf '[\n  {\n    "x": 1\n  }\n]\n')
    refuses 3 'git lfs pull' 'version https://git-lfs.github.com/spec/v1\nsize 9\n'
}
