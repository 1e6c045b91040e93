#!/usr/bin/env bats
# Installing the tools that are already built. scripts/check-install also tries fresh builds.

load common

setup() {
    skip_under_sanitizers
    common_setup
}

@test "the package installs, does the main job elsewhere, and purges without a trace" {
    command -v dpkg-shlibdeps >/dev/null || skip "no dpkg-dev"
    BIN=$GK_BIN run "$GK_ROOT/scripts/check-install" built
    assert_equal "${lines[-1]}" "ok built"
}

@test "make install honours DESTDIR and PREFIX, and make uninstall removes only its own files" {
    make=(make --silent -C "$GK_ROOT" --old-file=all CUDA=no "BIN=$GK_BIN" "DESTDIR=$PWD/a stage"
        PREFIX=/opt/gk)
    mkdir -p "a stage/opt/gk/bin"
    touch "a stage/opt/gk/bin/gk-mine"
    (umask 077 && MAKEFLAGS='' "${make[@]}" install)
    cmp "a stage/opt/gk/bin/gk-knn" "$GK_BIN/gk-knn"
    assert_contains "$(<"a stage/opt/gk/share/zsh/site-functions/_gk-knn")" --ref
    assert_equal "$(cd "a stage/opt/gk" && stat -c %a bin/gk-knn share/man/man7{,/gk.7} \
        share/zsh/site-functions/_gk-knn)" "$(rows 755/755/644/644)"
    MAKEFLAGS='' "${make[@]}" uninstall
    assert_equal "$(find . ! -type d)" "./a stage/opt/gk/bin/gk-mine"
}
