# gk-knn --unique, --duplicates and --show.

load common
load knn
load scale

# leaders RADIUS FILE: --duplicates -b under --self, by awk, for integers.
leaders() {
    awk -F, -v radius="$1" 'BEGIN { print "row,duplicate_of,distance" } {
        nearest = -1
        for (at = 0; at < kept; at++) {
            sum = 0
            for (j = 1; j <= NF; j++) sum += ($j - value[at, j]) ^ 2
            if (sqrt(sum) <= radius && (nearest < 0 || sum < least)) { nearest = row[at]; least = sum }
        }
        if (nearest >= 0) { printf "%d,%d,%.9g\n", NR - 1, nearest, sqrt(least); next }
        for (j = 1; j <= NF; j++) value[kept + 0, j] = $j
        row[kept++] = NR - 1
        print NR - 1 ",,"
    }' "$2"
}

@test "a row is dropped only for a kept row, so nothing chains" {
    rows sku,x/a,0/b,1/c,2/d,3/e,1.75/f,1 >in.csv
    local job=(--self --radius 1 --id sku --verify 6 in.csv)
    for_each_search_kernel prints sku,x/a,0/c,2 --unique "${job[@]}"
    for_each_search_kernel prints sku,x,duplicate_of,distance/a,0,,/b,1,a,1/c,2,,/d,3,c,1/e,1.75,c,0.25/f,1,a,1 \
        --duplicates "${job[@]}"
    prints sku/a/c --unique --brief --report report.json "${job[@]}"
    assert_equal "$(reported duplicates)" 4
}

@test "kept rows are as they came, with no header that they lacked" {
    printf 'name;x\r\n"a; b";1,50\r\nc;1,5\r\nd;NA\r\ne; 7 \r\n' >in.csv
    gives <(sed 3d in.csv) --self --unique --radius 0 -x name --missing skip in.csv
    rows 5,1/5,1/2,2 >in.csv
    prints 5,1/2,2 -q --self --unique --radius 0 in.csv
    gk-knn -q --self --unique --radius 0 -o in.csv in.csv
    assert_equal "$(xargs <in.csv)" "5,1 2,2"
}

@test "against a reference, queries do not drop each other" {
    rows id,x/p,NA/q,0/r,10 >ref.csv
    rows id,x/a,0.5/b,5/c,5/d,9 >in.csv
    local job=(--radius 1 --id id --missing skip --verify 4 --ref ref.csv)
    for_each_search_kernel prints id,x/b,5/c,5 --unique "${job[@]}" in.csv
    prints id,x,duplicate_of,distance/a,0.5,q,0.5/b,5,,/c,5,,/d,9,r,1 --duplicates "${job[@]}" <in.csv
    prints x,duplicate_of,distance/10,2,0 --duplicates --radius 0 -x id --missing skip --ref ref.csv < <(rows x/10)
    prints id,x --unique "${job[@]}" < <(rows id,x/a,0)
}

@test "zero vectors are duplicates only at a cosine radius of 1" {
    rows 1,0/0,0/2,0/0,0/-1,0 >in.csv
    local job=(-q --self --duplicates -b --metric cosine --verify 5 in.csv)
    prints row,duplicate_of,distance/0,,/1,,/2,0,0/3,,/4,, --radius 0.5 "${job[@]}"
    prints row,duplicate_of,distance/0,,/1,0,1/2,0,0/3,0,1/4,, --radius 1 "${job[@]}"
}

@test "duplicates agree with awk across batches, in little memory and on ranks" {
    points 9 18000 2 30 >in.csv
    leaders 6 in.csv >expected.csv
    local job=(--self --radius 6 -b --verify 20 in.csv)
    for kernel in cpu cpu-tree; do
        GK_KERNEL=$kernel gives expected.csv --duplicates "${job[@]}"
    done
    gives expected.csv --duplicates --memory 4M "${job[@]}"
    sed -n '1s/,.*//p; s/,,$//p' expected.csv >kept.csv
    gives kept.csv --unique "${job[@]}"
    need_mpi
    on_ranks 3 gk-knn --duplicates -o ranks.csv "${job[@]}"
    assert_same ranks.csv expected.csv
    on_ranks 3 gk-knn --unique -o ranks.csv "${job[@]}"
    assert_same ranks.csv kept.csv
}

@test "rows that have been dropped are not searched for" {
    { seq 5000 5 20000 && seq 20000 | awk '{ print $1 / 1e5 }'; } >in.csv
    GK_KERNEL=cpu gives <(head -n 3002 in.csv) --self --unique --radius 1 --report report.json in.csv
    (($(reported queries) == 23001))
    gk-knn --self --unique --radius 1 -v in.csv 2>messages >out.csv
    assert_contains "$(tail -n 1 messages)" " 0 pairs/s"
}

@test "JSON Lines and Parquet are filtered too" {
    need_plugin simdjson
    need_plugin arrow
    printf '%s\n' '{"id":"a", "x":1}' '{"id":"b","x":1}' '{"x":5,"id":"c"}' >in.jsonl
    local job=(--self --radius 0 --id id)
    gives <(sed 2d in.jsonl) --unique "${job[@]}" in.jsonl
    gk-knn --duplicates "${job[@]}" -o marked.jsonl in.jsonl
    assert_equal "$(sed -n 1,2p marked.jsonl)" '{"id":"a", "x":1,"duplicate_of":null,"distance":null}
{"id":"b","x":1,"duplicate_of":"a","distance":0}'
    gk-knn --groups "${job[@]}" -o all.parquet in.jsonl
    for input in in.jsonl all.parquet; do
        gk-knn --unique "${job[@]}" -c x -o kept.parquet "$input"
        lists a,1,c,4/c,1,a,4 --self -k 1 --id id -c x kept.parquet
    done
    gk-knn --unique --radius 0 --id id -c x --ref in.jsonl -o none.parquet all.parquet
    fails_with 3 "no rows" gk-knn --self -c x none.parquet
}

@test "--show puts both rows' cells beside each neighbour" {
    rows 'text,kind,x/"hi, you",a,0/=1+2,b,3/gone,c,NA' >ref.csv
    local head=query,rank,neighbor,distance
    prints "$head,query_text,query_kind,neighbor_text,neighbor_kind/0,1,1,3,\"hi, you\",a,'=1+2,b/1,1,0,3,'=1+2,b,\"hi, you\",a/2,,,,gone,c,," \
        --self -k 1 --missing skip --show text,kind ref.csv
    prints "$head,query_text,neighbor_text,neighbor_kind/0,1,0,1,new,\"hi, you\",a" \
        -k 1 --missing skip --show text,kind --ref ref.csv < <(rows x,text/1,new)
    gk-knn -k 1 --missing skip -x text --show kind -o out.jsonl --ref ref.csv < <(rows x/3)
    assert_equal "$(<out.jsonl)" '{"query":0,"rank":1,"neighbor":1,"distance":0,"neighbor_kind":"b"}'
    fails_with 2 'no column "txt"' gk-knn --self --show txt ref.csv
}

@test "--show never changes a distance" {
    rows x,price/0,0/3,4 >in.csv
    local head=query,rank,neighbor,distance,query_price,neighbor_price
    fails_with 2 'column "price" holds numbers' gk-knn --self --show price in.csv
    fails_with 2 'column "x" holds numbers' gk-knn --self --metric haversine --show x in.csv
    prints $head/0,1,1,5,0,4/1,1,0,5,4,0 --self -k 1 --show price -c '*' in.csv
    prints $head/0,1,1,3,0,4/1,1,0,3,4,0 --self -k 1 --show price -x price in.csv
    rows x,price/0,low/0,high >in.csv
    for columns in price auto; do
        prints $head/0,1,1,1.41421356,low,high/1,1,0,1.41421356,high,low --self -k 1 --show price \
            --categorical $columns in.csv
    done
}

@test "--show gives the same on ranks" {
    need_mpi
    points 10 3000 2 900 | awk 'BEGIN { print "x,y,note" } { print $0 ",n" NR }' >in.csv
    gk-knn --self -k 2 --show note in.csv >expected.csv
    on_ranks 3 gk-knn --self -k 2 --show note -o ranks.csv in.csv
    assert_same ranks.csv expected.csv
    awk -F, 'NR > 1 && ($5 != "n" $1 + 1 || $6 != "n" $3 + 1) { exit 1 }' ranks.csv
}

@test "flags that cannot go with these are usage errors" {
    exec </dev/null
    fails_with 2 "--unique needs --radius" gk-knn --self --unique
    fails_with 2 "takes no -k" gk-knn --self --duplicates --radius 1 -k 2
    fails_with 2 "--unique or --duplicates, not both" gk-knn --self --radius 1 --unique --duplicates
    fails_with 2 "--groups or --show, not both" gk-knn --self --radius 1 --groups --show x
    fails_with 2 "cannot go with --unique" gk-knn --self --radius 1 --unique -o out.npy
    fails_with 2 "cannot go with --show" gk-knn --self --show x -o out.npy
}
