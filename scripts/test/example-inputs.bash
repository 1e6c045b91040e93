# Small inputs under the names that the manual's examples use. Load it after common, tables and
# lrtrain.

# uniform ROWS COLUMNS SEED: comma-separated values from 0 to 1.
uniform() {
    LC_ALL=C awk -v rows="$1" -v columns="$2" -v state="$3" 'BEGIN {
        for (i = 1; i <= rows * columns; i++) {
            state = (state * 48271 + 11) % 2147483647
            printf "%.6f%s", state / 2147483647, i % columns ? "," : "\n"
        }
    }'
}

# vectors ROWS SEED: a .npy file of four columns.
vectors() {
    npy '<f4' "($1, 4)" ''
    uniform "$1" 4 "$2" | float32
}

# fvecs ROWS SEED: each row is the integer 4, which float32 cannot make, and four floats.
fvecs() {
    printf '%b' "$(uniform "$1" 4 "$2" | float32 | od -An -v -w16 -tx1 |
        sed 's/^/ 04 00 00 00/; s/ /\\x/g' | tr -d '\n')"
}

# images PREFIX: twenty of 2 x 2 pixels and their labels, named as Fashion-MNIST's are.
images() {
    printf '\0\0\x08\x03\0\0\0\x14\0\0\0\x02\0\0\0\x02%s' "$(seq -s '' 10 49)" |
        gzip >"$1-images-idx3-ubyte.gz"
    printf '\0\0\x08\x01\0\0\0\x14%s' "$(printf '\1\1\1\1\1\2\2\2\2\2%.0s' 1 2)" |
        gzip >"$1-labels-idx1-ubyte.gz"
}

make_tables() {
    mkdir testdata
    tee testdata/customers.csv customers.csv next.csv <"$GK_TESTDATA/customers.csv" |
        gzip >today.csv.gz
    awk -F, -v OFS=, '{ print $3, $4, NR == 1 ? "churned" : $3 < 20 && $4 < 60 ? "yes" : "no" }' \
        customers.csv >churn.csv
    awk 'NR == 1 || NR % 2' churn.csv >train.csv
    awk 'NR == 1 || NR % 2 == 0' churn.csv >holdout.csv
    sed '1s/^name/account/' customers.csv >all.csv
    sed '1s/^name/customer/' customers.csv >accounts.csv
    sed '1s/segment/species/' customers.csv | cut -d, -f2- >iris.csv
    rows sku,price,weight/a1,10,5/b2,40,9/a1-copy,10.01,5/c3,25,30 >products.csv
    rows 'Sales by shop/in euros/shop,may,june/a,1,2/b,9,4/c,3,8/d,7,7/e,5,1' >sales.csv
    rows 0,0/3,3/9,9 >points.csv
}

make_arrays() {
    # Enough rows for k = 4096, and few distinct ones, which keeps that quick.
    vectors 8 1 | tail -c 128 >rows.f32
    { npy '<f4' '(4096, 4)' '' && printf 'rows.f32 %.0s' {1..512} | xargs cat; } >vectors.npy
    vectors 30 2 | tee catalogue.npy x.npy x2.npy >embeddings.npy
    vectors 5 3 >queries.npy
    npy '|u1' '(30,)' "$(printf '\\x0%s' {1..5}{,,,,,})" | tee y.npy >y2.npy
    fvecs 120 4 >base.fvecs
    fvecs 5 5 >queries.fvecs
    images train
    images t10k
    uniform 10 785 6 | float32 >train.bin
    local class
    for class in 0 1; do
        uniform 2 256 "7$class" | sed "s/^/$class,/" | float32 >"class-$class.f32"
    done
}

make_results() {
    gk-kmeans -k 4 -x name,segment --scale standard --save segments.gk customers.csv >/dev/null
    gk-lrtrain -l churned train.csv >churn.gk
    cp churn.gk new.gk
    gk-lrtrain -l species iris.csv >species.gk
    gk-lrtrain --labels y.npy x.npy >images.gk
    local result
    for result in approximate.npy groundtruth.ivecs found.csv neighbours.csv; do
        gk-knn -k 10 --ref base.fvecs -o "$result" queries.fvecs
    done
}

# Writes them all in the current directory.
make_example_inputs() {
    make_tables
    make_arrays
    make_results
}
