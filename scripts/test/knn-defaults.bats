# Inputs on which gk-knn's defaults could give a wrong answer with exit 0.

load common
load knn

@test "two groups never get one name" {
    rows id,x/a,1/a,1.01/b,50/a,100 >in.csv
    echo old >out.csv
    fails_with 3 'in.csv:5: this row begins a new group, but its id "a"' \
        gk-knn --self --groups --radius 1 --id id -o out.csv in.csv
    assert_equal "$(<out.csv)" old

    # An id may repeat where it names no second group.
    rows id,x/a,1/a,1.01/b,50/a,50.5 >in.csv
    prints id,x,group/a,1,a/a,1.01,a/b,50,b/a,50.5,b --self --groups --radius 1 --id id in.csv
}

@test "differences whose squares underflow still count" {
    for_each_search_kernel finds 9.5e-200/1e-200/4e-200 5e-200 \
        0,1,2,1e-200/0,2,1,4e-200 --radius 4.0000001e-200
    for_each_search_kernel finds 1,9e-200/1,1e-200/5,0 1,0 0,1,1,1e-200/0,2,0,9e-200/0,3,2,4 -k 3
    for_each_search_kernel finds 0/5e-324/1e-323 1e-323 0,1,2,0/0,2,1,4.94065646e-324 -k 2
    rows 1e-200/2e-200/1e-200 >in.csv
    prints row,group/0,0/1,1/2,0 --self --groups --radius 0 --brief in.csv
}

@test "inner products that underflow are still ranked" {
    for_each_search_kernel finds 1e-200/3e-200/2e-200 1e-200 0,1,1,0/0,2,2,0 -k 2 --metric dot
    for_each_search_kernel finds 1e-200/3e-200/2e-200 2 0,1,1,-6e-200 --radius -5e-200 --metric dot
}
