#!/usr/bin/env bats
# The test runner must not mistake a broken test program for a passing one.

# bats file_tags=no-tools

load common

# verdict SCRIPT: the runner's exit status and last line, for a test program that runs SCRIPT.
verdict() {
    printf '#!/bin/sh\n%s\n' "$1" >fake_test
    chmod +x fake_test
    run "$GK_ROOT/scripts/test/run" "$PWD/fake_test"
    echo "$status: ${lines[-1]}"
}

@test "passes, failures and skips are counted" {
    assert_equal "$(verdict 'echo ok 1 a; echo "ok 2 b # skip why"; echo 1..2')" \
        "0: 1 passed, 0 failed, 1 skipped"
    assert_equal "$(verdict 'echo 1..2; echo ok 1 a; echo not ok 2 b; exit 1')" \
        "1: 1 passed, 1 failed, 0 skipped"
}

@test "a crash, an early exit, silence and a hang are failures" {
    assert_equal "$(verdict 'echo ok 1 a; echo 1..1; kill -KILL $$')" "1: 1 passed, 1 failed, 0 skipped"
    assert_equal "$(verdict 'echo ok 1 a')" "1: 1 passed, 1 failed, 0 skipped"
    assert_equal "$(verdict true)" "1: 0 passed, 1 failed, 0 skipped"
    assert_equal "$(GK_TEST_TIMEOUT=0.1 verdict 'exec sleep 60')" "1: 0 passed, 1 failed, 0 skipped"
}

@test "a program that was not built is a failure" {
    run "$GK_ROOT/scripts/test/run" src/absent_test.c
    assert_equal "$status: ${lines[-1]}" "1: 0 passed, 1 failed, 0 skipped"
}

@test "a back end is left out only if gk says that the machine lacks it" {
    cat >gk-kmeans <<'END'
#!/bin/sh
case $GK_KERNEL in
lacking) echo "gk-kmeans: GK_KERNEL=lacking: this processor lacks the instructions" >&2; exit 5 ;;
failing) echo "gk-kmeans: out of memory" >&2; exit 5 ;;
crashing) kill -KILL $$ ;;
esac
END
    chmod +x gk-kmeans
    GK_BIN=$PWD GK_TEST_CACHE=$PWD run -0 --separate-stderr usable_kernels lacking failing crashing sound
    assert_equal "$output" "$(rows failing/crashing/sound)"
}

@test "a test that passes against tools that do nothing is found, unless it is not about them" {
    printf '%s\n' "load $GK_ROOT/scripts/test/common" \
        '@test "sound" {' 'gk-knn | assert_same - <(gk-knn)' '}' >sound.bats
    sed 's/sound/hollow/; s/assert_same/cmp/' sound.bats >hollow.bats
    sed '1i # bats file_tags=no-tools' hollow.bats >other.bats
    echo 'not a test file (' >broken.bats
    check=(env -i "PATH=${PATH//"$BATS_LIBEXEC:"/}" "BATS=${BATS:-bats}"
        "$GK_ROOT/scripts/test/against-idle-tools")
    run -0 "${check[@]}" "$PWD"/{sound,other}.bats
    run -1 "${check[@]}" "$PWD"/{sound,hollow}.bats
    assert_equal "$output" "$PWD/hollow.bats: passes: hollow"
    run -1 "${check[@]}" "$PWD/broken.bats"
    assert_equal "$output" "$PWD/broken.bats: hung or stopped after 0 tests"
}

@test "a sanitizer's report fails a test that would have passed" {
    cat >faulty.c <<'END'
#include <pthread.h>
#include <stdlib.h>
long shared, done;
void *write_shared(void *unused) { shared = 1; __atomic_store_n(&done, 1, __ATOMIC_RELAXED); return unused; }
int main(int count, char **words) {
    pthread_t thread;
    pthread_create(&thread, NULL, write_shared, NULL);
    while (!__atomic_load_n(&done, __ATOMIC_RELAXED)) {} // TSan can miss writes that coincide
    write_shared(NULL);
    pthread_join(thread, NULL);
    return ((char *)calloc(1, 1))[count] + (1 << (count + 40));
}
END
    local sanitizer
    for sanitizer in address undefined thread; do
        clang "-fsanitize=$sanitizer" -o empty -x c - <<<'int main(void) {}' ||
            skip "no clang with sanitizers"
        clang -pthread "-fsanitize=$sanitizer" -o faulty faulty.c
        assert_equal "$sanitizer $(verdict "$PWD/faulty; echo ok 1 a; echo 1..1")" \
            "$sanitizer 1: 1 passed, 1 failed, 0 skipped"
    done
}
