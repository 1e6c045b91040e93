# SciPy's sparse .npz files, which make_array_files.py wrote.

load common
load lrtrain

setup() {
    common_setup
    need_plugin zip
    export GK_DEVICE=cpu
    cp "$GK_TESTDATA"/arrays/{cs*,one}.npz .
    rows a/b/a/b >labels
    rows "a 0:1 7:2/b 7:1 1999:3/a/b 1999:4" >same.svm
}

@test "a sparse matrix trains and scores as the same LIBSVM rows do" {
    train same.svm
    mv model.gk libsvm.gk
    train --labels labels csr.npz
    assert_equal "$(reported sparse) $(reported features)" "true 3"
    assert_same <(grep ^weights model.gk) <(grep ^weights libsvm.gk)
    gk-predict --model libsvm.gk same.svm | cut -d, -f3- >expected
    for model in model.gk libsvm.gk; do
        gk-predict --verify 4 --model "$model" csr.npz | cut -d, -f2- | assert_same - expected
        gk-predict --model "$model" same.svm | cut -d, -f3- | assert_same - expected
    done
    objective=$(reported objective)
    train --labels <(cat labels labels) -C 0.5 csr.npz csr.npz
    assert_objective "$(calculate "2 * $objective")"
}

@test "other tools, and narrow matrices, get dense rows" {
    assert_same <(gk-knn --self -k 2 --labels labels csr.npz) <(gk-knn --self -k 2 same.svm)
    assert_same <(gk-kmeans -k 2 csr-narrow.npz) <(gk-kmeans -k 2 one.npz)
    train --labels labels csr-narrow.npz
    assert_equal "$(reported sparse)" false
}

@test "flags name its columns by number, as they do those of LIBSVM rows" {
    train --ignore f0 same.svm
    mv model.gk libsvm.gk
    for flags in --ignore=1 --columns=2-2000 --id=1; do
        train --labels labels "$flags" csr.npz
        assert_equal "$(reported sparse) $(reported features)" "true 2"
        assert_same <(grep ^weights model.gk) <(grep ^weights libsvm.gk)
    done
    assert_equal "$(gk-predict --model model.gk csr.npz | cut -d, -f1 | sed 1d | xargs)" "1 0 0 0"

    train --weight f7 same.svm
    objective=$(reported objective)
    train --labels labels --weight 8 csr.npz
    assert_objective "$objective"

    rows "1 7:2/0 7:1 1999:3/0/0 1999:4" >first.svm
    train first.svm
    objective=$(reported objective)
    train --label 1 csr.npz
    assert_objective "$objective"
    assert_same <(gk-eval --model model.gk --label 1 csr.npz) <(gk-eval --model model.gk --labels <(rows 1/0/0/0) csr.npz)
}

@test "flags name the columns of a matrix that is held densely" {
    for flags in "--ignore 2" "--id 1" "--weight 3" "--categorical 1" "--columns 3,1"; do
        read -r -a given <<<"-k 2 $flags"
        assert_same <(gk-kmeans "${given[@]}" csr-narrow.npz) <(gk-kmeans "${given[@]}" one.npz)
    done
}

@test "what cannot be read is refused by its cause" {
    fails_with 3 'in the format "csc"; save its .tocsr()' gk-lrtrain --labels labels csc.npz
    fails_with 3 "an index lies outside its shape" gk-lrtrain --labels labels csr-outside.npz
    fails_with 2 "give its labels with --labels" gk-lrtrain csr.npz
    fails_with 3 "csr-narrow.npz has 3 columns, but csr.npz has 2000" gk-kmeans -k 2 csr.npz csr-narrow.npz
    fails_with 2 "only one of them is a sparse matrix" gk-kmeans -k 2 one.npz csr-narrow.npz
    train --labels labels csr.npz
    fails_with 3 "has 3 feature columns, not the 2000 expected" gk-predict --model model.gk csr-narrow.npz
}
