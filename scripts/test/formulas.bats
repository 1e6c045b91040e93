#!/usr/bin/env bats
# Text that a spreadsheet would run, in the cells that gk composes.

load common
load metrics

@test "a class that would run is guarded, and one that would not is left alone" {
    while read -r class written; do
        rows "x,kind/1,$class/-1,other" >in.csv
        gk-lrtrain -l kind -o model.gk in.csv
        succeeds gk-predict -m model.gk in.csv
        assert_equal "${lines[1]%,*}" "1,$class,$written"
    done <<'END'
=2+2 '=2+2
+SUM(A1) '+SUM(A1)
-2+cmd|x '-2+cmd|x
@Sheet!A1 '@Sheet!A1
-x -x
@name @name
+44 +44
a=b(c) a=b(c)
END
}

@test "every tool guards the cells that it composes, and passes the row's own" {
    rows 'id,=x,kind/=a,1,=2+2/b,1.1,=2+2/c,5,other' >in.csv
    succeeds gk-knn --self --radius 1 --groups --id id -l kind in.csv
    assert_equal "$output" "$(rows "id,=x,kind,group/=a,1,=2+2,'=a/b,1.1,=2+2,'=a/c,5,other,c")"
    succeeds gk-knn --self -k 1 --id id -l kind in.csv
    assert_equal "${lines[1]} ${lines[2]}" "'=a,1,b,0.1 b,1,'=a,0.1"
    succeeds gk-knn --self -k 1 --vote --brief --id id -l kind in.csv
    assert_equal "${lines[1]}" "=a,=2+2,'=2+2,1"

    gk-lrtrain --id id -l kind --positive =2+2 --coefficients coefficients.csv -o model.gk in.csv
    assert_contains "$(<coefficients.csv)" $'\n'"'=2+2,'=x,"
    assert_contains "$(gk-eval -m model.gk --per-class in.csv)" $'\n'"'=2+2,"
    gk-kmeans -k 2 --id id -l kind --centroids centroids.csv --profile profile.csv in.csv >out.csv
    assert_equal "$(head -n 1 centroids.csv)" "'=x"
    assert_contains "$(<profile.csv)" ",'=x,"
    succeeds gk-kmeans -k 1 --labels <(rows '=1/b') <(rows x/1/2)
    assert_equal "${lines[1]}" "1,'=1,0,0.5"
}

@test "a later file that is rewritten keeps its own cells" {
    succeeds gk-kmeans -k 1 -x note <(rows x,note/1,a) <(rows 'note;x/=2+2;3')
    assert_equal "${lines[2]}" "3,=2+2,0,1"
}

@test "gk reads its own guard back" {
    rows 'id,=x,kind/=a,1,=2+2/b,1.1,=2+2/c,5,other/d,5.1,other' >in.csv
    gk-lrtrain --id id -l kind -o model.gk in.csv
    succeeds gk-eval -l kind --positive =2+2 <(gk-predict -m model.gk --proba in.csv)
    assert_equal "$(metric accuracy) $(metric recall) $(metric roc_auc)" "1 1 1"

    gk-kmeans -k 2 --id id -l kind --centroids centroids.csv in.csv >out.csv
    assert_same out.csv <(gk-kmeans --init centroids.csv --id id -l kind in.csv)

    succeeds gk-eval --truth <(rows query,rank,neighbor/=a,1,b/b,1,=a/c,1,d/d,1,c) \
        <(gk-knn --self -k 1 --id id -l kind in.csv)
    assert_equal "$(metric recall)" 1
}
