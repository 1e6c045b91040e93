#!/usr/bin/env bats
# LIBSVM input.

load common
load tables
load coprocess

# sparse_of BASE: turns CSV with a header and a leading label into LIBSVM, without its zeros.
sparse_of() {
    awk -F, -v base="$1" 'NR > 1 {
        line = $1
        for (i = 2; i <= NF; i++) if ($i != 0) line = line " " (i - 2 + base) ":" $i
        print line
    }'
}

# table ROWS: makes a.csv, half of it zeros, and the same table as a.txt.
table() {
    awk -v rows="$1" 'BEGIN {
        print "label,f1,f2,f3,f4,f5"
        for (row = 1; row <= rows; row++) {
            line = row % 3
            for (i = 1; i <= 5; i++) {
                state = (state * 75 + 74) % 65537
                line = line "," (state % 2 && row > 1 ? 0 : state % 997 + 100 * (row % 3) "e-2")
            }
            print line
        }
    }' >a.csv
    sparse_of 1 <a.csv >a.txt
}

# same_output CSV-COMMAND -- LIBSVM-COMMAND
same_output() {
    local first=()
    while [[ $1 != -- ]]; do
        first+=("$1")
        shift
    done
    "${first[@]}" >expected && "${@:2}" >actual && [[ -s actual ]] && cmp expected actual
}

# sparse_means TEXT [FLAG]...
sparse_means() {
    printf '%b' "$1" | means -q "${@:2}"
}

# rejects PART TEXT: found by content or named by flag, the text is bad data.
rejects() {
    refuses 3 "$1" "$2" -f libsvm || return
    fails_with 3 "${1/in.csv/standard input}" gk-kmeans -k 1 <in.csv
}

@test "every tool answers as it does for the same table in CSV" {
    table 200
    same_output gk-kmeans -k 3 -b -l label a.csv -- gk-kmeans -k 3 a.txt
    same_output gk-knn -l label --ref a.csv a.csv -- gk-knn --ref a.txt a.txt
    same_output gk-knn -l label --ref a.csv a.csv -- gk-knn -l label --ref a.csv a.txt
    same_output gk-knn --self --vote -b -l label a.csv -- gk-knn --self --vote a.txt
    gk-lrtrain a.csv >csv.gk
    gk-lrtrain --test a.txt a.txt >sparse.gk
    same_output grep ^weights csv.gk -- grep ^weights sparse.gk
    same_output gk-predict -b -m csv.gk a.csv -- gk-predict -m sparse.gk a.txt
    same_output gk-predict -b -m csv.gk a.csv -- gk-predict -m csv.gk a.txt
    same_output gk-predict -b -m csv.gk a.csv -- gk-predict -b -m sparse.gk a.csv
    same_output gk-eval -m csv.gk a.csv -- gk-eval -m sparse.gk a.txt
}

@test "flags name columns as they do in CSV" {
    table 60
    for flags in '-c f4,f2' '-x 2-3' '--weight f1' '--categorical f2' '--precision 32'; do
        # shellcheck disable=SC2086 # several words
        same_output gk-kmeans -q -k 2 -b -l label $flags a.csv -- gk-kmeans -q -k 2 $flags a.txt
    done
    same_output cut -d, -f6 <(sed 1d a.csv) -- \
        cut -d, -f1 <(gk-kmeans -k 2 --id f5 a.txt | sed 1d)
    gk-lrtrain -c f4,f2 a.csv >csv.gk
    gk-lrtrain -c f4,f2 a.txt >sparse.gk
    same_output gk-predict -b -m csv.gk a.csv -- gk-predict -m sparse.gk a.txt
    fails_with 2 'first field must be the label' gk-kmeans -k 1 -l f2 a.txt
    gk-lrtrain a.txt >all.gk
    fails_with 2 'first field must be the label' gk-predict -m all.gk --id f2 a.txt
}

@test "a table of many blocks is the same from a file, a pipe, gzip and several files" {
    table 30000
    gk-lrtrain a.csv >csv.gk
    gzip -1 <a.txt >a.gz
    split -n l/3 a.txt part
    same_output means -l label a.csv -- means -j 3 a.txt
    same_output means -l label a.csv -- means <(cat a.gz)
    same_output means -l label a.csv -- means part??
    same_output gk-predict -b -m csv.gk a.csv -- gk-predict -m csv.gk <(cat a.txt)
    sed -i '20000s/$/ 9:x/; 29000s/$/ y:1/' a.txt
    fails_with 3 'a.txt:20000: field "9:x"' gk-kmeans -k 1 -j 3 a.txt
    fails_with 3 'cut off' gk-kmeans -k 1 < <(head -c 100000 a.gz)
    fails_with 3 'cut off' gk-predict -m csv.gk -o out < <(head -c 100000 a.gz)
}

@test "zstd is recognised" {
    command -v zstd >/dev/null || skip "no zstd"
    assert_equal "$(rows '1 1:2/0 2:4' | zstd | means)" f1,f2/1,2
}

@test "comments, query ids, line endings and unsorted indices make no difference" {
    for text in '1 1:2\n0 2:4' '1 1:2 \r\n0\t2:4\t\r\n' '# a, b\n\n1 1:2 # 3:1\n0 2:4#x\n#' \
        '1 qid:7 1:2\n0 qid:7 2:4\n' '\xef\xbb\xbf1 1:2\n0 2:4\n' 'cat 2:0 1:2\ndog 2:4\n' \
        '1\n0 1:2 2:4\n'; do
        assert_equal "$(sparse_means "$text")" f1,f2/1,2
    done
    assert_equal "$(sparse_means 'a title\r\n\r\nmore\r\n1 1:2\n0 2:4\n' --skip 3)" f1,f2/1,2
    assert_equal "$({ printf '1 1' && sleep 0.1 && printf ':2\n0 2:4\n'; } | means)" f1,f2/1,2
}

@test "the flag and the extension come before the content" {
    rows 'Mon 12:30/Tue 12:10' | tee a.txt a.svm a.svmlight | gzip >a.libsvm.gz
    assert_equal "$(means -c f12 -f libsvm a.txt)" f12/20
    for file in a.svm a.svmlight a.libsvm.gz; do
        assert_equal "$(means -c f12 "$file")" f12/20
    done
    fails_with 2 'has no column "f12"' means -c f12 a.txt
    assert_equal "$(sparse_means '1 12:30\n3 12:10\n' -f csv -x 2)" c1/2
    rows x/1 >b.csv
    fails_with 2 'only one of them is LIBSVM' gk-kmeans -k 1 a.svm b.csv
}

@test "any file may widen the table, or make it count from 0" {
    rows '1 1:2' >a
    rows '1 0:4 3:6' >b
    assert_equal "$(means -q a b)" f0,f1,f2,f3/2,1,0,3
}

@test "a model and a reference remember base and width" {
    rows 'a 0:3 1:0 2:0/b 2:4' >zero.svm
    gk-kmeans -q -k 2 --init first --save zero.gk zero.svm >/dev/null
    grep -qx 'libsvm 0' zero.gk
    succeeds gk-predict -m zero.gk <<<$'7\n8 2:4\n9 1:3 2:4 3:0'
    assert_equal "$output" "$(rows row,label,cluster,distance/0,7,0,3/1,8,1,0/2,9,1,3)"
    succeeds gk-knn -k 1 --ref zero.svm <<<'9 1:3 2:4'
    assert_equal "${lines[1]}" 0,1,1,3
    warns 'input:2: the model or the reference has no index above 2' gk-predict -m zero.gk <<<$'8 2:4\n9 2:4 3:5'
    assert_equal "${lines[2]}" 1,9,1,5
    gk-kmeans -k 1 --save one.gk <<<'1 1:1' >/dev/null
    fails_with 3 'zero.svm:1: field "0:3" has index 0' gk-predict -m one.gk zero.svm
}

@test "a stream answers each row as it arrives" {
    gk-kmeans -k 1 --save model.gk <<<'1 1:3 2:4' >/dev/null
    converse gk-predict -m model.gk
    exchange '+1 1:3' row,label,cluster,distance/0,+1,0,4
    exchange '# none/-1' 1,-1,0,5
    hang_up 0
}

@test "faults are named by file, line and field" {
    rejects 'in.csv:3: field "2:5" repeats an index' '1 1:1\n\n1 2:1 1:1 2:5\n'
    rejects 'in.csv:1: field "1:2" repeats an index' '1 1:1 1:2\n'
    rejects 'in.csv:1: field "x:2" has an index that is not' '1 1:1 x:2\n'
    rejects 'in.csv:1: field "-1:2" has an index that is not' '1 -1:2\n'
    rejects 'in.csv:2: field "7" is not index:value' '1 1:1\n1 7\n'
    rejects 'in.csv:1: field "1:" has a value that is not a number' '1 1:'
    for value in nan inf 1e999; do
        rejects "in.csv:1: field \"1:$value\" has a value that is not finite" "1 1:$value\n"
    done
    rejects 'in.csv:1: field "1,2" is several labels' '1,2 1:1\n'
    rejects 'in.csv:2: field "1:1" stands where the label should' '1 1:1\n 1:1\n'
    rejects 'bare CR' '1 1:1 # a\r0 1:2\r'
    refuses 3 'too large for --precision 32' '1 1:1e300\n' -f libsvm --precision 32
    refuses 3 'is empty' '# nothing\n' -f libsvm
    refuses 3 'no index:value fields' '1\n0\n' -f libsvm
}

@test "input past a limit is refused" {
    rejects 'above the limit of 1000000' '1 1000001:1\n'
    rejects 'above the limit of 2147483648' '1 18446744073709551617:1\n'
    fails_with 3 'above the limit of 2^33 values' gk-kmeans -k 1 < <(yes '1 1000000:1')
}

# scikit-learn 1.9.1: LogisticRegression(tol=1e-12, solver="newton-cholesky") on load_svmlight_file.
@test "heart_scale trains to scikit-learn's optimum" {
    need_data heart_scale
    gk-lrtrain --report report.json "$GK_DATA/heart_scale" >heart.gk
    assert_near "$(sed -n 's/^ *"objective": \([^,]*\).*/\1/p' report.json | head -1)" \
        94.6552242173 1e-6
    succeeds gk-eval -m heart.gk "$GK_DATA/heart_scale"
    assert_contains "$output" accuracy,0.844444444
}
