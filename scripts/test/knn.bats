# gk-knn's own flags, files and errors.

# bats' `run` sets output, lines and stderr.
# shellcheck disable=SC2154

load common
load knn
load tables

shops() {
    rows 'id,x,y,kind/007,0,0,deli/"b, c",3,4,bar/=d,6,8,bar' >ref.csv
}

@test "the default is five neighbours" {
    seq 10 >ref.csv
    lists 0,1,0,1/0,2,1,2/0,3,2,3/0,4,3,4/0,5,4,5 --ref ref.csv <<<0
}

@test "ids name both sides, as they were typed" {
    shops
    rows y,id,x/4,01,3 >in.csv
    lists "01,1,\"b, c\",0/01,2,007,5/01,3,'=d,5" -k 3 --id id -x kind --ref ref.csv in.csv
    lists "01,1,\"b, c\",0/01,2,007,5/01,3,'=d,5" -k 3 --id id -l kind --escape-formulas \
        --ref ref.csv in.csv
    rows ,x/p,1/q,4 >in.csv
    lists p,1,q,3/q,1,p,3 --self -k 1 in.csv
}

@test "a list is plain CSV whatever the input is" {
    printf 'x;y\r\n0,5;1\r\n2,25;1\r\n' >in.csv
    lists 0,1,1,1.75/1,1,0,1.75 -q --self -k 1 in.csv
    prints query,nn_rank,nn_neighbor,nn_distance/0,1,1,1.75/1,1,0,1.75 -q --self -k 1 --prefix nn_ in.csv
}

@test "several files of queries are one table, and the reference may be piped" {
    rows x,y/1,0 >a.csv
    rows y,x/8,6 >b.csv
    lists 0,1,0,1/1,1,1,0 -k 1 --ref - a.csv b.csv < <(rows x,y/0,0/6,8)
}

@test "scaling, means and categories are fitted on the reference" {
    finds 0,0/2,200 1,300 0,1,1,1.41421356/0,2,0,3.16227766 -k 2 --scale standard
    finds 0,0/2,200 8,0 0,1,1,3.16227766/0,2,0,4 -k 2 --scale minmax
    finds x,y/0,0/4,4 x,y/NA,0/100,4 0,1,0,2/1,1,1,96 -k 1 --missing mean
    finds x,c/0,red/0,blue x,c/0,blue/0,green 0,1,1,0/1,1,0,1 -k 1 --categorical c
    rows 0,0/1,1000 >ref.csv
    warns "consider --scale standard" gk-knn -k 1 --ref ref.csv <<<0,0
}

@test "skipped rows keep their numbers, and a skipped query its line" {
    finds x/NA/1/5 x/NA/4/NA/NA/0/NA 0,,,/1,1,2,1/2,,,/3,,,/4,1,1,1/5,,, -k 1 --missing skip \
        --report report.json
    assert_equal "$(reported rows) $(reported queries) $(reported skipped)" "2 2 5"
    gk-knn -k 1 --missing skip -o out.ivecs --ref ref.csv in.csv
    assert_equal "$(integers 4 out.ivecs)" "1 -1 1 2 1 -1 1 -1 1 1 1 -1"
    lists 0,,,/1,1,2,4/2,1,1,4 --self -k 1 --missing skip ref.csv
    prints x,group/NA,/1,1/5,1 --self --radius 4 --groups --missing skip ref.csv
    finds x/1 x/NA 0,,, -k 1 --missing skip
}

@test "votes count heads, or the inverse of distance" {
    rows x,kind/1,a/4,b/-4,b >ref.csv
    rows x/0/4 >in.csv
    local voting=(-k 3 --label kind --ref ref.csv in.csv)
    prints x,prediction,confidence/0,b,0.666666667/4,b,0.666666667 --vote "${voting[@]}"
    prints x,prediction,confidence/0,b,0.666666667/4,b,0.666666667 --vote=uniform "${voting[@]}"
    prints x,prediction,confidence/0,a,0.666666667/4,b,1 --vote=distance "${voting[@]}"
}

@test "by distance, neighbours at 0 vote alone and equally" {
    rows x,kind/0,a/0,b/0,b/1e-9,a >ref.csv
    prints c1,prediction,confidence/0,b,0.666666667 --vote=distance -k 4 -l kind --ref ref.csv <<<0
}

@test "spellings of one number are one class" {
    rows x,kind/1,2/2,1.0/3,1 >ref.csv
    prints c1,prediction,confidence/0,1,0.666666667 --vote -k 3 -l kind --ref ref.csv <<<0
}

@test "a query with no neighbour within the radius has no prediction" {
    rows x,kind/0,a >ref.csv
    rows x/1/9 >in.csv
    prints x,prediction,confidence/1,a,1/9,,0 --vote --radius 2 -l kind --ref ref.csv in.csv
}

@test "labels come from files, and --self votes without the row itself" {
    rows 0/1/10 >ref.csv
    rows a/b/c >ref.labels
    rows a >in.labels
    prints c1,label,prediction,confidence/9,a,c,1 --vote -k 1 --ref ref.csv --ref-labels ref.labels \
        --labels in.labels <<<9
    prints row,label,prediction,confidence/0,a,b,1/1,b,a,1/2,c,b,1 --vote -k 1 -b --self \
        --labels ref.labels ref.csv
    fails_with 3 "in.labels has 1 label" gk-knn --vote --ref ref.csv --ref-labels in.labels ref.csv
}

@test "beside --ref-labels, the label is still never a feature" {
    rows x,kind/0,0/3,100 >ref.csv
    rows a/b >ref.labels
    rows x,kind/1,100 >in.csv
    local voting=(--vote -k 1 -b --ref ref.csv --ref-labels ref.labels in.csv)
    prints row,kind,prediction,confidence/0,100,a,1 --label kind "${voting[@]}"
    rows x/0/3 >ref.csv
    prints row,kind,prediction,confidence/0,100,a,1 --label kind "${voting[@]}"
    prints row,kind,prediction,confidence/0,100,a,1 --label last "${voting[@]}"
}

@test "a result that clashes with a column needs --prefix" {
    rows x,group/0,a/1,b >in.csv
    fails_with 2 --prefix gk-knn --self --radius 1 --groups -x group in.csv
    prints x,group,dup_group/0,a,0/1,b,0 --self --radius 1 --groups -x group --prefix dup_ in.csv
}

@test ".npy and .ivecs hold row numbers, padded with -1" {
    rows 0/3 >ref.csv
    rows 1/2 >in.csv
    gk-knn -q -k 3 -o out.ivecs --ref ref.csv in.csv
    assert_equal "$(integers 4 out.ivecs)" "3 0 1 -1 3 1 0 -1"
    gk-knn -q -k 3 -o out.npy --ref ref.csv in.csv
    cmp <(head -c 128 out.npy) <(npy '<i8' '(2, 3)' '')
    assert_equal "$(integers 8 out.npy 128)" "0 1 -1 1 0 -1"

    mkfifo pipe.npy
    cat pipe.npy >piped &
    gk-knn -q -k 3 -o pipe.npy --ref ref.csv in.csv
    wait $!
    cmp piped out.npy
}

@test ".fvecs and .bvecs are read, on either side" {
    printf '\2\0\0\0\0\0\2\0\0\0\3\4' >points.bvecs
    printf '\2\0\0\0\0\0\100\100\0\0\0\0' >points.fvecs # 3, 0
    lists 0,1,0,3/0,2,1,4 -k 2 --ref points.bvecs points.fvecs
    lists 0,1,0,3/1,1,0,4 -k 1 --ref points.fvecs points.bvecs
}

@test "--format leaves alone a table that shows its own, if the other does not" {
    npy '<f4' '(2, 1)' '\0\0\200\77\0\0\240\100' >points.npy # 1, 5
    printf '\0\0\200\100' >raw.bin                               # 4
    rows 1/5 >points.csv
    local raw=(-k 1 --format f32 --width 1)
    lists 0,1,1,1 "${raw[@]}" --ref points.npy <raw.bin
    lists 0,1,1,1 "${raw[@]}" --ref points.csv raw.bin
    lists 0,1,0,3/1,1,0,1 "${raw[@]}" --ref raw.bin points.npy
    lists 0,1,0,0 "${raw[@]}" --ref raw.bin raw.bin
    cp raw.bin misnamed.fvecs
    lists 0,1,0,0 "${raw[@]}" --ref misnamed.fvecs misnamed.fvecs
}

@test "files of float32 and of float64 queries can be mixed" {
    rows 0/3 >ref.csv
    npy '<f4' '(1, 1)' '\0\0\0\100' >single.npy
    npy '<f8' '(1, 1)' '\0\0\0\0\0\0\360\77' >double.npy
    lists 0,1,1,1/1,1,0,1/2,1,1,1 -k 1 --ref ref.csv single.npy double.npy single.npy
}

@test "gk-eval measures recall against each form of output" {
    points 1 200 4 50 >ref.csv
    points 2 30 4 50 >in.csv
    brute_force euclidean 10 1e9 ref.csv in.csv >truth.csv
    for found in found.csv found.npy found.ivecs; do
        gk-knn -k 10 -o "$found" --ref ref.csv in.csv
        succeeds gk-eval --truth "$found" --min recall=1 truth.csv
    done
    gk-knn -k 10 --metric manhattan --ref ref.csv in.csv >other.csv
    local shared
    shared=$(tail -qn +2 truth.csv other.csv | cut -d, -f1,3 | sort | uniq -d | wc -l)
    succeeds gk-eval --truth found.ivecs other.csv
    assert_near "$(sed -n 's/^recall,//p' <<<"$output")" "$((shared * 1000000 / 300))e-6" 2e-6
}

@test "features that do not match are named" {
    rows x,y,z/1,2,3 >ref.csv
    fails_with 3 'lacks the feature columns "y", "z"' gk-knn --ref ref.csv < <(rows x,v/1,2)
    fails_with 3 'not among the features: "w"' gk-knn --ref ref.csv < <(rows x,y,z,w/1,2,3,4)
    fails_with 3 'has 2 feature columns, not the 3 expected: "x", "y", "z"' gk-knn --ref ref.csv <<<1,2
    lists 0,1,0,0 -k 1 --columns x,y,z --ref ref.csv < <(rows w,x,y,z/a,1,2,3)
}

@test "distances that could overflow are refused, on either side" {
    rows x/1/1e200 >big.csv
    rows x/0/1e-100 >small.csv
    fails_with 3 'column "x": with values as large as 1e+200' gk-knn --self big.csv
    fails_with 3 'big.csv:3: column "x": 1e+200' gk-knn --metric dot --ref small.csv big.csv
    fails_with 3 'standard input:2: column "x"' gk-knn --scale minmax --ref small.csv < <(rows x/1e100)
    lists 0,1,1,1e+200/1,1,0,1e+200 --self -k 1 --metric manhattan big.csv
    lists 0,1,1,2/1,1,0,2 --self -k 1 --scale standard big.csv
    lists 0,1,1,0/1,1,0,0 --self -k 1 --metric cosine big.csv
}

@test "bad input is named" {
    rows x,kind/1,a/2, >ref.csv
    fails_with 3 "ref.csv:3: the label is missing" gk-knn --vote -l kind --ref ref.csv <<<1
    fails_with 3 "standard input" gk-knn -x kind --ref ref.csv </dev/null
    fails_with 4 "absent.csv" gk-knn --ref absent.csv <<<1
    fails_with 4 "absent.csv" gk-knn --ref ref.csv absent.csv
}

@test "a full disk is exit 4, whatever is being written" {
    rows x,kind/1,a/2,b >in.csv
    ln -s /dev/full full.npy
    local search=(gk-knn -q --self -l kind in.csv)
    fails_with 4 "No space left" "${search[@]}" -o /dev/full
    fails_with 4 "No space left" "${search[@]}" -o full.npy
    fails_with 4 "No space left" "${search[@]}" --report /dev/full
    fails_with 4 "No space left" "${search[@]}" --radius 1 --groups -o /dev/full
    fails_with 4 "standard output: cannot write" bash -c '"$@" >/dev/full' - "${search[@]}" --vote
}

@test "flags that contradict each other are usage errors" {
    shops
    exec </dev/null
    fails_with 2 "--ref FILE, or give --self" gk-knn ref.csv
    fails_with 2 "not both" gk-knn --self --ref ref.csv
    fails_with 2 "standard input" gk-knn --ref -
    fails_with 2 "use --labels" gk-knn --self --ref-labels ref.csv
    fails_with 2 '-k: "0"' gk-knn --self -k 0
    fails_with 2 '--radius: "nan"' gk-knn --self --radius nan
    fails_with 2 "negative only with --metric dot" gk-knn --self --radius -1
    fails_with 2 "euclidean|cosine|dot|manhattan" gk-knn --self --metric hamming
    fails_with 2 "uniform|distance" gk-knn --self -l kind --vote=loud
    fails_with 2 "write --vote=distance" gk-knn --self -l kind --vote distance ref.csv
    fails_with 2 "--ref-labels FILE" gk-knn --vote --ref ref.csv --labels ref.csv
    fails_with 2 "not --metric dot" gk-knn --self -l kind --vote=distance --metric dot
    fails_with 2 "needs --self and --radius" gk-knn --self --groups
    fails_with 2 "needs --self and --radius" gk-knn --ref ref.csv --radius 1 --groups
    fails_with 2 "takes no -k" gk-knn --self --radius 1 --groups -k 3
    fails_with 2 "not both" gk-knn --self --radius 1 --groups --vote -l kind
    fails_with 2 "cannot go with --radius" gk-knn --self --radius 1 -o out.npy
    fails_with 2 "cannot go with --vote" gk-knn --self --vote -l kind -o out.ivecs
    fails_with 2 "can hold at most" gk-knn --self -k 3000000000 -o out.ivecs
    fails_with 2 "unknown option" gk-knn --self --weight x
    GK_KERNEL=cuda-narrow fails_with 2 "is not for this job" gk-knn --self ref.csv
}

@test "--device gpu never falls back" {
    need_no_gpu
    rows 1/2 >ref.csv
    fails_with 5 "cannot use GPU 0" gk-knn --device gpu --ref ref.csv ref.csv
}

@test "the report and -v describe the run" {
    points 1 500 3 1000 >ref.csv
    points 2 60 3 1000 >in.csv
    warns "batch 1: 60 queries, " gk-knn -v -k 2 --report report.json --ref ref.csv in.csv
    assert_equal "$(for name in device rows features queries k radius; do reported $name; done | xargs)" \
        "cpu 500 3 60 2 null"
    assert_equal "$(grep gpu report.json | xargs)" "gpu_peak_bytes: 0,"
    assert_near "$(reported rechecked)" 0.05 0.046
    GK_KERNEL=ref gk-knn --radius 9 --report report.json --ref ref.csv in.csv >out.csv
    assert_equal "$(for name in kernel k radius rechecked; do reported $name; done | xargs)" "ref null 9 1"
}

@test "on a GPU the report gives its memory" {
    need_gpu
    points 1 500 3 1000 >in.csv
    gk-knn --self --device gpu --report report.json in.csv >out.csv
    (($(reported gpu_peak_bytes) > 0))
}

@test "either table may lack the id, but not both" {
    rows name,x/a,1/b,5 >named.csv
    rows x/4/2 >plain.csv
    lists 0,1,b,1/1,1,a,1 -k 1 --id name --ref named.csv plain.csv
    lists a,1,1,1/b,1,0,1 -k 1 --id name --ref plain.csv named.csv
    fails_with 2 'no column "name"' gk-knn --id name --ref plain.csv plain.csv
}
