#!/usr/bin/env bats
# A folder or a quoted glob is its data files, in natural order.

load common

setup() {
    common_setup
    mkdir parts
    for n in 1 2 9 10 11; do
        rows "x,y,kind/$n.5,1,a/$n.25,$n,b" >"parts/part-$n.csv"
    done
    in_order=(parts/part-{1,2,9,10,11}.csv)
    rows x,y,kind/9.4,1,a/2.3,2,b >q.csv
}

# reads X... OPERAND...: the first values of the files that it stands for.
reads() {
    succeeds gk-kmeans -q -k 1 -l kind "${@:2}" || return
    assert_equal "$(sed -n 's/\.5,.*//p' <<<"$output" | xargs)" "$1"
}

@test "every tool reads a folder, or a glob, as it would the files named in order" {
    touch parts/{_SUCCESS,.part-1.csv.crc,README.md}
    mkdir parts/_temporary
    cp "${in_order[0]}" parts/_temporary
    gk-lrtrain -l kind "${in_order[@]}" >model.gk
    for job in "gk-kmeans -k 2 -l kind" "gk-knn --self -l kind" "gk-knn -l kind --ref q.csv" \
        "gk-lrtrain -l kind" "gk-predict -m model.gk" "gk-eval -m model.gk"; do
        read -r -a words <<<"$job"
        "${words[@]}" "${in_order[@]}" >expected
        for operand in parts parts/ 'parts/*' 'p*/part-*.csv' 'p?rts'; do
            "${words[@]}" "$operand" | assert_same - expected
        done
    done
}

@test "operands keep their order, and inner folders are read where they sort" {
    reads "9 10 11 1 2" parts/part-9.csv 'parts/part-1?.csv' 'parts/part-[12].csv'
    mkdir -p days/day={2,10}
    mv parts/part-{10,11}.csv days/day=2
    mv parts/part-1.csv days/day=10
    gzip days/day=2/part-10.csv
    reads "10 11 1" days
}

@test "a name is a file before it is a glob, and a glob may ask for what is passed over" {
    cp parts/part-9.csv 'parts/part-[12].csv'
    reads 9 'parts/part-[12].csv'
    cp parts/part-2.csv parts/_old.csv
    reads 2 'parts/_*'
    mkdir ./-
    reads 11 - <parts/part-11.csv
}

@test "a folder that is empty, of mixed kinds or versioned is refused, like a glob of nothing" {
    mkdir empty
    touch empty/_SUCCESS
    fails_with 4 "empty is a folder with no data files" gk-kmeans -k 1 empty
    for glob in 'empty/*' 'absent/*.csv' 'q.csv/*'; do
        fails_with 4 "cannot open $glob: " gk-kmeans -k 1 "$glob"
    done
    cp parts/part-1.csv{,.bak}
    fails_with 2 "parts/part-1.csv and parts/part-1.csv.bak; choose among them with a quoted glob" \
        gk-kmeans -k 1 parts
    reads "1 2 9 10 11" 'parts/*.csv'
    mkdir parts/_delta_log
    fails_with 3 "only its _delta_log says which files are current" gk-kmeans -k 1 parts
}

@test "parts may be numbered in place of an extension" {
    for n in 1 2 9 10 11; do
        mv "parts/part-$n.csv" "parts/part.$n"
    done
    reads "1 2 9 10 11" parts
}

@test "no file is passed over because it cannot be read" {
    ln -s gone parts/part-3.csv
    for operand in parts 'parts/*.csv'; do
        fails_with 4 "cannot open parts/part-3.csv: No such file" gk-kmeans -k 1 -l kind "$operand"
    done
    rm parts/part-3.csv
    ln -s . parts/again
    fails_with 4 "Too many levels of symbolic links" gk-kmeans -k 1 -l kind parts
}

@test "a member's name after a folder or a glob goes with each file" {
    need_plugin zip
    mkdir arrays
    cp "$GK_TESTDATA/arrays/several.npz" arrays/1.npz
    cp arrays/{1,2}.npz
    gk-kmeans -k 2 arrays/{1,2}.npz:half >expected
    for operand in arrays:half 'arrays/*.npz:half'; do
        gk-kmeans -k 2 "$operand" | assert_same - expected
    done
}

@test "a fault is blamed on its own file" {
    echo 1,oops,a >>parts/part-10.csv
    fails_with 3 'parts/part-10.csv:4: column "y"' gk-kmeans -k 1 -l kind parts/
}

@test "an output may not be one of the files, even the first" {
    for n in 1 9; do
        fails_with 2 "--output would replace the input, parts/part-$n.csv" \
            gk-kmeans -k 1 -l kind -o "parts/part-$n.csv" parts
        fails_with 2 "--output would replace the input of --ref, parts/part-$n.csv" \
            gk-knn -l kind --ref parts -o "parts/part-$n.csv" q.csv
    done
}

@test "--ref takes a folder or a glob, may be repeated, and numbers the rows straight through" {
    for flags in "--ref parts" "--ref parts/*.csv" "-r parts/part-?.csv --ref=parts/part-1?.csv" \
        "${in_order[*]/#/--ref }"; do
        read -r -a words <<<"$flags"
        succeeds gk-knn -k 1 -l kind "${words[@]}" q.csv
        assert_equal "$(cut -d, -f3 <<<"$output" | xargs)" "neighbor 4 3"
    done
    fails_with 2 "standard input" gk-knn --ref - --ref - q.csv
}

@test "a glob that the shell expanded after --ref is refused" {
    message="--ref takes only parts/part-1.csv, so parts/part-2.csv would be queries; quote the glob"
    fails_with 2 "$message" gk-knn -l kind --ref parts/part-[12].csv q.csv
    fails_with 2 "$message" gk-knn -l kind q.csv -r parts/part-[12].csv
    fails_with 2 "$message" gk-knn -l kind --ref parts/part-[12].csv - <q.csv
    fails_with 2 "parts/part-10.csv would be queries" gk-knn --ref parts/part-1{,0}.csv -k 1 q.csv
}

@test "siblings are queries where that is all they can be" {
    for operands in "parts/part-2.csv parts/part-9.csv" "-- parts/part-2.csv q.csv" \
        "q.csv parts/part-2.csv" "parts/part-1.csv q.csv"; do
        read -r -a words <<<"$operands"
        succeeds gk-knn -q -k 1 -l kind --ref parts/part-1.csv "${words[@]}"
        assert_equal "${#lines[@]}" 5
    done
}
