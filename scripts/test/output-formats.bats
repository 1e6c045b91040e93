#!/usr/bin/env bats
# Output is what its name says: Parquet, JSON Lines or CSV.

load common
load tables

setup() {
    common_setup
    ln -s "$GK_TESTDATA"/tables/* .
}

# pairs ID LABEL FEATURE FILE: two of a table's columns, as CSV.
pairs() {
    gk-kmeans -q -k 1 --brief --prefix new_ --missing skip --id "$1" --label "$2" -c "$3" "$4" | cut -d, -f1,2
}

@test "Parquet output has the input's columns and the results, from any kind of input" {
    need_plugin arrow
    need_plugin simdjson
    gk-kmeans -k 3 --id id --brief lists.csv >expected
    for file in lists-{duckdb.parquet,float16.feather,pyarrow.arrows,polars.jsonl,python.csv}; do
        gk-kmeans -k 3 -o out.parquet "$file"
        pairs id cluster emb out.parquet | assert_same - <(cut -d, -f1,2 expected)
        gk-kmeans -k 3 --id id --brief out.parquet | assert_same - expected
        gk-kmeans -k 3 -o piped.parquet < <(gzip <"$file")
        assert_same piped.parquet out.parquet
    done
}

@test "columns of every type pass through" {
    need_plugin arrow
    flags=(-k 3 --id key --columns 'small,large,real,gap,flag' --categorical kind --missing skip --scale standard)
    gk-kmeans "${flags[@]}" --brief flat.csv >expected
    gk-knn --self --radius 5 --unique -c small flat.csv | cut -d, -f1,7 >unique
    for file in flat-*.{parquet,feather,arrows,arrow}; do
        gk-kmeans "${flags[@]}" -o out.parquet "$file"
        gk-kmeans "${flags[@]}" --brief out.parquet | assert_same - expected
        gk-knn --self --radius 5 --unique -c small -o out.parquet "$file"
        pairs key kind small out.parquet | assert_same - unique
    done
}

@test "a stream writes the same Parquet as a whole table, and may replace its input" {
    need_plugin arrow
    for files in long.parquet 'reordered.parquet no-rows.parquet lists-pyarrow.arrows' lists-python.csv; do
        read -ra files <<<"$files"
        gk-kmeans -q -k 3 --max-iter 1 -j 1 --save model.gk -o whole.parquet "${files[@]}"
        gk-predict -m model.gk -j 3 -o stream.parquet "${files[@]}"
        assert_same stream.parquet whole.parquet
    done
    cp lists-polars.parquet own.parquet
    fails_with 2 'would replace the input' gk-kmeans -k 1 --brief -o own.parquet own.parquet
    gk-kmeans -k 1 -o own.parquet own.parquet
    assert_equal "$(pairs text cluster emb own.parquet | head -3)" "$(rows text,cluster/even,0/odd,0)"
    fails_with 2 'already has a column "cluster"' gk-kmeans -k 1 -o again.parquet own.parquet
}

@test "polars' text passes through within lists and structs" {
    need_plugin arrow
    gk-kmeans -k 1 -c x -o out.parquet nested-polars.arrow
    assert_equal "$(pairs x cluster x out.parquet)" "$(rows x,cluster/1,0/3,0)"
    for word in tag-one kind-one field-one pair-one bytes-one; do
        grep -qa "$word" out.parquet
    done
}

@test "an array's features, or a word's, become a list, and --brief leaves them out" {
    need_plugin arrow
    rows 'one 1 -2/two 3 4' >in.vec
    gk-kmeans -k 1 -o out.parquet in.vec
    assert_equal "$(means out.parquet)" 'features[0],features[1]/2,1'
    assert_equal "$(pairs word cluster features out.parquet)" "$(rows word,cluster/one,0/two,0)"
    npy '|i1' '(2, 2)' '\x01\xfe\x03\x04' >in.npy
    gk-kmeans -k 1 -o out.parquet in.npy
    assert_equal "$(means out.parquet)" 'features[0],features[1]/2,1'
    gk-kmeans -k 1 --brief -o out.parquet in.npy
    fails_with 2 'it has "row", "cluster", "distance"' means -c features out.parquet
}

@test "neighbour lists in Parquet and JSON Lines are those of CSV" {
    need_plugin arrow
    need_plugin simdjson
    for name in list.csv list.parquet list.jsonl; do
        gk-knn -k 3 --self --id id -o "$name" lists-polars.parquet
        pairs query neighbor rank "$name" | assert_same - <(cut -d, -f1,3 list.csv)
        assert_contains "$(gk-eval --truth list.csv "$name")" recall,1
    done
    assert_contains "$(head -1 list.jsonl)" '{"query":1152921504606846976,"rank":1,"neighbor":11529'
}

@test "delimited text becomes JSON Lines with its numbers as they were read" {
    printf 'name;price;code\n"a ""b""";1.234,5;007\n;NA;\nc;1.000;8\n' >in.csv
    gk-kmeans -q -k 1 -c price --missing skip -o out.jsonl in.csv
    assert_equal "$(<out.jsonl)" \
        '{"name":"a \"b\"","price":1234.5,"code":"007","cluster":0,"distance":117.25}
{"name":null,"price":null,"code":null,"cluster":null,"distance":null}
{"name":"c","price":1000,"code":"8","cluster":0,"distance":117.25}'
    refuses 3 'is not UTF-8' 'x,s\n1,\xe9\n' -c x -o out.jsonl
}

@test "JSON Lines under the name of CSV is brief CSV" {
    need_plugin simdjson
    gk-kmeans -k 1 -o out.csv <<<'{"x":1}'
    assert_equal "$(<out.csv)" "$(rows row,cluster,distance/0,0,0)"
}

@test "a name that the results cannot live up to is exit 2" {
    for name in out.npz out.feather out.svm; do
        fails_with 2 'can be written as .csv, .jsonl or .parquet' gk-kmeans -k 1 -o "$name" lists.csv
    done
    fails_with 2 'can be written as' gk-knn --self -o out.feather lists.csv
    fails_with 2 'would not be xlsx' gk-kmeans -k 1 -o out.xlsx lists.csv
    fails_with 2 'would not be xz' gk-kmeans -k 1 -o out.csv.xz lists.csv
    fails_with 2 'would not be parquet' gk-kmeans -k 1 --centroids out.parquet lists.csv
    fails_with 2 'would not be npy' gk-lrtrain --label kind -c real -o out.npy flat.csv
    [[ ! -e out.npy && ! -e out.parquet ]]
}

@test "shards of different types are widened, or refused if a value would change" {
    need_plugin arrow
    gk-kmeans -k 1 -c x -o out.parquet unlike-{first,wider}.parquet
    gk-kmeans -q -k 2 --init first -c x --prefix new_ --centroids x.csv -o /dev/null out.parquet
    assert_equal "$(<x.csv)" "$(rows x/1/0.1)"
    assert_equal "$(pairs zip note x out.parquet)" "$(rows zip,note/10001,/10002,text)"
    grep -qa field-two out.parquet
    fails_with 3 "unlike-text.parquet: column zip is not like the first file's: its string values would change as int64" \
        gk-kmeans -k 1 -c x -o no.parquet unlike-{first,text}.parquet
    [[ ! -e no.parquet ]]
}

@test "--unique refuses a format that would drop the rows' columns, unless --brief is given" {
    need_plugin arrow
    job=(gk-knn -q --self --radius 0 --unique -o out.csv index-stored.parquet)
    fails_with 2 'would hold only the ids' "${job[@]}"
    "${job[@]}" --brief
    assert_equal "$(<out.csv)" "$(rows account/11/19/40)"
}

@test "random tables agree with pyarrow, in and out" {
    need_plugin arrow
    "${GK_PYTHON:-python3}" -c 'import numpy, pyarrow' 2>/dev/null || skip "GK_PYTHON has no pyarrow"
    "${GK_PYTHON:-python3}" "$GK_ROOT/scripts/test/check_with_pyarrow.py"
}

@test "a batch of an Arrow file that is not compressed may be larger than --memory" {
    need_plugin arrow
    skip_under_sanitizers
    "${GK_PYTHON:-python3}" -c 'import numpy, pyarrow' 2>/dev/null || skip "GK_PYTHON has no pyarrow"
    "${GK_PYTHON:-python3}" - <<'PYTHON'
import numpy, pyarrow.feather
lists = pyarrow.FixedSizeListArray.from_arrays(numpy.full(1 << 24, 3.0), 1 << 10)
table = pyarrow.table({"emb": lists, "other": numpy.zeros(len(lists))})
pyarrow.feather.write_feather(table, "in.feather", compression="uncompressed")
PYTHON
    gk-kmeans -q -k 1 --memory 32M in.feather | tail -1 | assert_same - <(echo 16383,0,0)
}

@test "JSON's integers and numbers keep their types" {
    need_plugin arrow
    need_plugin simdjson
    printf '%s\n' '{"id":9007199254740993,"e":[1],"n":2,"x":1,"long":18446744073709551617}' \
        '{"id":-4,"e":[3],"n":null,"x":0.5,"long":1}' >in.json
    gk-knn -k 1 --self --id id -o out.json in.json
    assert_equal "$(head -1 out.json)" '{"query":9007199254740993,"rank":1,"neighbor":-4,"distance":2}'
    gk-kmeans -k 1 -o out.parquet in.json
    assert_equal "$(means -q -c n,x --missing mean out.parquet)" n,x/2,0.75
    assert_equal "$(pairs id long x out.parquet)" "$(rows id,long/9007199254740993,18446744073709551617/-4,1)"

    { yes '{"id":1,"e":[1],"n":2}' | head -1000 && echo '{"id":"07","e":[1],"n":2.5}'; } >late.jsonl
    gk-kmeans -k 1 --id id --brief -o out.jsonl late.jsonl
    assert_contains "$(tail -1 out.jsonl)" '{"id":"07",'
    fails_with 3 'cannot hold the id "07"' gk-kmeans -k 1 --id id --brief -o no.parquet late.jsonl
    sed -i 's/"07"/7/' late.jsonl
    fails_with 3 'late.jsonl:1001: column "n": the output cannot hold "2.5"' gk-kmeans -k 1 -o no.parquet late.jsonl
    [[ ! -e no.parquet ]]
}

@test "converted rows keep their columns' order, whatever the features' is" {
    printf 'a,e,b\n1,"[2, 3]",4\n' >in.csv
    printf 'b,a,e\n8,5,"[6, 7]"\n' >more.csv
    gk-kmeans -q -k 2 --init first -c b,e,a -o out.jsonl in.csv more.csv
    assert_equal "$(<out.jsonl)" '{"a":1,"e":[2,3],"b":4,"cluster":0,"distance":0}
{"a":5,"e":[6,7],"b":8,"cluster":1,"distance":0}'
}
