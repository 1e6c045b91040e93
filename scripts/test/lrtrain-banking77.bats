# Banking77 as TF-IDF, on the CPU and on a card. The objectives are scikit-learn's.

load common
load lrtrain

setup() {
    common_setup
    need_data banking77-train.csv.gz banking77-test.csv.gz
    skip_under_sanitizers
}

# Writes train.svm and test.svm as scikit-learn's TfidfVectorizer(ngram_range=(1, 2)) would, and
# card.svm, whose label is whether the category holds "card".
vectorise() {
    LC_ALL=C awk '
        FNR == 1 { part++; next }
        { text = text " " $0; quotes += gsub(/"/, "") }
        quotes % 2 { next }
        {
            label = text
            gsub(/.*,|\r/, "", label)
            sub(/,[^,]*$/, "", text)
            words = split(tolower(text), word, /[^a-z0-9_]+/)
            split("", count)
            text = last = ""
            for (i = 1; i <= words; i++) {
                if (length(word[i]) < 2) continue
                count[word[i]]++
                if (last != "") count[last " " word[i]]++
                last = word[i]
            }
        }
        part == 1 {
            rows++
            for (term in count) if (!holders[term]++) column[term] = ++columns
            next
        }
        {
            squares = 0
            for (term in count) {
                count[term] *= term in column ? 1 + log((1 + rows) / (1 + holders[term])) : 0
                squares += count[term] ^ 2
            }
            line = ""
            for (term in count) {
                if (count[term]) line = line sprintf(" %d:%.17g", column[term], count[term] / sqrt(squares))
            }
            print label line > (part == 2 ? "train.svm" : "test.svm")
            if (part == 2) print (label ~ /card/) line > "card.svm"
        }' <(zcat "$GK_DATA/banking77-train.csv.gz") <(zcat "$GK_DATA/banking77-train.csv.gz") \
        <(zcat "$GK_DATA/banking77-test.csv.gz")
}

# reaches_objectives_on DEVICE
reaches_objectives_on() {
    vectorise
    train --device "$1" -C 10 card.svm
    assert_equal "$(reported sparse) $(reported features)" "true 23608"
    assert_objective 1108.310947
    train --device "$1" --l1-ratio 1 --no-intercept card.svm
    assert_objective 2506.039628
    train --device "$1" -C 10 train.svm
    assert_objective 5121.597913
    assert_near "$(gk-eval -q --model model.gk test.svm | sed -n 's/^accuracy,//p')" 0.8942 4e-4
}

@test "two classes, L1 and 77 classes on the CPU" {
    reaches_objectives_on cpu
}

@test "the same on a card" {
    need_gpu
    reaches_objectives_on gpu
    assert_equal "$(reported kernel)" cuda-direct
}
