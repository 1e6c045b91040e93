#!/usr/bin/env bats
# Parquet and Arrow files, from make_table_files.py, give what the same tables give as CSV.

load common
load scale
load tables

setup() {
    common_setup
    need_plugin arrow
    ln -s "$GK_TESTDATA"/tables/* .
}

# cluster ARGUMENT...: each row's id, cluster and distance.
cluster() {
    gk-kmeans -k 3 --brief "$@"
}

# long_rows [ROW]...: what long.parquet holds, as CSV, with those rows missing.
long_rows() {
    awk -v gaps=" $* " 'BEGIN { for (r = 0; r < 40000; r++) {
        x = index(gaps, " " r " ") ? "NA" : int(r / 10)
        x = x "," x; x = x "," x; x = x "," x; x = x "," x; x = x "," x; print x "," x } }'
}

@test "numbers, booleans, text, dictionaries and nulls, from every library" {
    for missing in skip mean; do
        flags=(--id key --categorical kind --missing "$missing" --scale standard)
        cluster "${flags[@]}" flat.csv >expected
        for file in flat-*.{parquet,feather,arrows,arrow}; do
            cluster "${flags[@]}" "$file" | assert_same - expected
        done
    done
}

@test "the only list is the features, whatever its library, type and codec" {
    cluster --id id lists.csv >expected
    for file in lists-*.{parquet,feather,arrows,arrow}; do
        cluster --id id "$file" | assert_same - expected
    done
}

@test "they come through pipes and gzip, under any name" {
    cluster --id id lists.csv >expected
    for file in lists-pyarrow.{parquet,feather,arrows}; do
        gzip <"$file" | cluster --id id | assert_same - expected
        cp "$file" data.csv
        cluster --id id data.csv | assert_same - expected
    done
}

@test "flags name a list, its values, and the columns after it" {
    assert_equal "$(means --columns 'emb[1],emb[3]' lists-duckdb.parquet | cut -d/ -f2)" \
        "$(means --columns x1,x3 lists.csv | cut -d/ -f2)"
    assert_contains "$(means --ignore 'emb[0]' --categorical text lists-polars.parquet)" \
        'emb[1],emb[2],emb[3],emb[4],text=even,text=odd/'
    succeeds cluster --id 1 --columns 2 --label last lists-pyarrow.parquet
    assert_equal "${lines[0]}" id,text,cluster,distance
    fails_with 2 'it has "id", "emb", "text"' cluster --columns nothing lists-pyarrow.parquet
    fails_with 2 '"emb" is a list' cluster --categorical emb lists-pyarrow.parquet
}

@test "all five tools read them" {
    gk-lrtrain --label text -o list.gk lists-float16-none.parquet
    cut -d, -f2- lists.csv >plain.csv
    yes $'even\nodd' | head -24 >labels
    gk-lrtrain --labels labels -o plain.gk plain.csv
    gk-predict -m plain.gk --brief plain.csv | cut -d, -f2- >expected
    for file in lists-polars.parquet lists-pyarrow.arrows renamed.parquet; do
        gk-predict -m list.gk "$file" | cut -d, -f3- | assert_same - expected
    done
    gk-knn -k 2 --id id --ref lists.csv lists.csv >expected
    gk-knn -k 2 --id id --ref lists-duckdb.parquet lists-float16.feather | assert_same - expected
    gk-eval --label kind --predicted key flat.csv >expected
    gk-eval --label kind --predicted key flat-polars.parquet | assert_same - expected
}

@test "shards may be empty, in another order of columns, or of another type" {
    cluster --id id lists.csv lists.csv lists.csv >expected
    cluster --id id no-rows.parquet lists-int8-brotli.parquet reordered.parquet \
        lists-float16.feather | assert_same - expected
    fails_with 3 'renamed.parquet lacks columns that reordered.parquet has: "emb"' \
        cluster reordered.parquet renamed.parquet
    fails_with 3 'no rows' cluster no-rows.parquet
    fails_with 2 'only one of them is Parquet or Arrow' cluster lists.csv reordered.parquet
}

@test "decimals are numbers, and dates, UUIDs and a pandas index are ids" {
    for file in odd.parquet odd.feather; do
        assert_equal "$(means --columns price "$file")" "$(rows price/0.10/1234.57 | means)"
        assert_equal "$(gk-kmeans -k 1 -c price --id uuid --label day "$file" | cut -d, -f1,2)" \
            "$(rows uuid,day/00000000-0000-0000-0000-000000000001,2020-02-29/ff000000-0000-0000-0000-000000000000,)"
    done
    assert_equal "$(gk-kmeans -k 1 indexed.parquet)" "$(rows __index_level_0__,cluster,distance/a,0,1/b,0,1)"
}

@test "a pandas index with a name is the id, even if it is kept only as a range" {
    local file
    assert_equal "$(means index-stored.parquet)" x,y/4,2
    assert_equal "$(means index-damaged.parquet)" x/2
    assert_equal "$(gk-kmeans -k 1 index-stored.parquet | cut -d, -f1)" "$(rows account/11/17/19/40)"
    for file in index-range.{parquet,feather}; do
        assert_equal "$(means "$file")" x,y/4,2
        assert_equal "$(gk-kmeans -k 1 "$file" index-stored.parquet | cut -d, -f1)" \
            "$(rows account/108/106/104/102/11/17/19/40)"
        assert_equal "$(means -c account "$file")" account/105
        gk-knn -q --self --radius 0 --unique -o kept.parquet "$file"
        assert_equal "$(gk-kmeans -k 1 kept.parquet | cut -d, -f1)" "$(rows account/108/104/102)"
    done
    assert_equal "$(gk-kmeans -k 1 -l account index-stored.parquet | cut -d, -f1,2 | sed -n 1,2p)" \
        "$(rows row,account/0,11)"
}

@test "whole numbers called id are the id beside a list too" {
    need_plugin simdjson
    printf '{"id":%d,"emb":[1,2]}\n' 7 8 9 >in.jsonl
    gk-kmeans -k 1 --prefix old_ -o in.parquet in.jsonl
    for file in in.jsonl in.parquet; do
        assert_equal "$(gk-kmeans -k 1 --brief "$file" | cut -d, -f1)" "$(rows id/7/8/9)"
        assert_equal "$(gk-kmeans -k 1 --brief -x id "$file" | cut -d, -f1)" "$(rows row/0/1/2)"
    done
}

@test "a bad value is named by its file, row and column" {
    for file in odd.parquet odd.feather; do
        fails_with 3 "$file: row 1: column \"tokens\": the list has 1 value, but the table's first has 3" \
            means -c tokens "$file"
        fails_with 3 "$file: row 0: column \"holes[1]\": null or NaN is a missing value" means -c holes "$file"
        assert_equal "$(means -c holes --missing mean "$file")" 'holes[0],holes[1]/2,4'
        fails_with 3 "$file: row 1: column \"huge\": inf is infinite" means -c huge --missing skip "$file"
        fails_with 3 'column "day" has type "date32[day]", not numbers' means -c day "$file"
        fails_with 3 'can only be passed through' means -c place "$file"
    done
    fails_with 3 'flat-duckdb.parquet: row 5: column "gap"' means -c gap flat-duckdb.parquet
}

@test "threads share a row group's pages, around null and ragged lists" {
    long_rows | cluster --no-header --max-iter 1 -q >expected
    long_rows 5 30001 | cluster --no-header --max-iter 1 -q --missing skip >with-gaps
    for threads in 1 5; do
        cluster --max-iter 1 -q -j "$threads" long.parquet | assert_same - expected
        cluster --max-iter 1 -q -j "$threads" --missing skip long-null.parquet | assert_same - with-gaps
        fails_with 3 'long-null.parquet: row 5: column "emb[0]"' cluster -j "$threads" long-null.parquet
        fails_with 3 'row 20000: column "emb": the list has 63 values' cluster -j "$threads" long-ragged.parquet
    done
}

@test "a stream of batches and a small --memory give the same rows" {
    cluster --max-iter 1 -q --save model.gk long.parquet >expected
    gk-predict -m model.gk -j 5 long.parquet | assert_same - expected
    skip_under_sanitizers
    cluster --max-iter 1 -q long.parquet long.parquet long.parquet long.parquet >expected
    cluster --max-iter 1 -q --memory 48M long.parquet long.parquet long.parquet long.parquet |
        assert_same - expected
}

@test "a file that is cut anywhere is exit 3" {
    for file in lists-pyarrow.{parquet,feather,arrows}; do
        size=$(wc -c <"$file")
        for length in 9 $((size / 2)) $((size - 8)) $((size - 1)); do
            head -c "$length" "$file" >short
            fails_with 3 'cut off, damaged or unsupported' cluster short
        done
    done
    fails_with 3 "bytes follow the stream's end" cluster < <(cat lists-pyarrow.arrows{,})
}

@test "a length that lies takes no memory" {
    skip_under_sanitizers
    capped() {
        (ulimit -v 500000 && cluster -j 1 --device cpu "$@")
    }
    fails_with 3 damaged capped --format arrow < <(printf '\xff\xff\xff\xff\xf8\xff\xff\x7fabc')
    { head -c -8 long.parquet && printf '\xff\xff\xff\x7fPAR1'; } >liar.parquet
    fails_with 3 damaged capped liar.parquet
    # A compressed buffer has its length just before its LZ4 frame.
    frame=$(LC_ALL=C grep -obUaP '\x04\x22\x4d\x18' lists-pyarrow.feather | sed -n '1s/:.*//p')
    cp lists-pyarrow.feather liar.feather
    printf '\x7f' | dd of=liar.feather bs=1 seek=$((frame - 5)) conv=notrunc status=none
    fails_with 3 'claims far more bytes' capped --id id liar.feather
}

@test "ranks share a file, or several, and write the same Parquet" {
    need_mpi
    # Files as small as the fixtures are never cut.
    awk 'BEGIN { srand(1); print "x,y,key"; for (r = 0; r < 30000; r++) print rand() "," rand() ",k" r }' >big.csv
    gk-kmeans -k 1 --id key --prefix old_ -o big.parquet big.csv
    for files in '-c x,y --id key big.parquet' '--id id lists-polars.parquet reordered.parquet lists-float16.feather'; do
        read -ra files <<<"$files"
        gk-kmeans -q -k 3 --max-iter 2 -o one.parquet "${files[@]}"
        on_ranks 2 gk-kmeans -q -k 3 --max-iter 2 -o two.parquet "${files[@]}"
        assert_same one.parquet two.parquet
    done
}

@test "a column of row numbers is the id, as it is in CSV" {
    cluster -x emb --categorical text -k 2 lists-python.csv >expected.csv
    assert_equal "$(head -n 2 expected.csv | cut -d, -f1)" $'id\n1152921504606846976'
    for file in lists-pyarrow.{parquet,feather,arrows}; do
        assert_same expected.csv <(cluster -x emb --categorical text -k 2 "$file")
        assert_same expected.csv <(cluster -x emb --categorical text -k 2 <(cat "$file"))
    done
}
