#!/usr/bin/env bats
# The completions, typed into real interactive shells.

load common
load flags

setup() {
    skip_under_sanitizers
    common_setup
}

# typed SHELL KEYS...: prints the command line that each leaves. ^O inserts every match.
typed() {
    local keys
    {
        echo "source ./$1rc"
        for keys in "${@:2}"; do
            printf '%b\001record \n' "$keys"
        done
        echo exit
    } >keys
    local start=(bash --norc)
    [[ $1 == bash ]] || start=(zsh -f)
    HOME=$PWD INPUTRC=/dev/null TERM=xterm timeout 60 script -qec "${start[*]} -i" /dev/null \
        <keys >screen
    cat lines
}

write_startup_files() {
    local tool
    mkdir shell
    for tool in $(tools); do
        "$GK_ROOT/packaging/completions" "$1" "$GK_BIN/$tool" >"shell/_$tool"
    done
    cat >bashrc <<'RC'
for file in shell/*; do source "$file"; done
bind '"\C-o": insert-completions'
record() { (IFS='|'; echo "$*" >>lines); }
RC
    cat >zshrc <<'RC'
fpath=(${^fpath}/(compinit|_files|_arguments|_main_complete|_alternative)(N:h) $PWD/shell)
autoload compinit && compinit -u -D
insert_all() { _main_complete; compstate[insert]=all }
zle -C insert-all complete-word insert_all
bindkey -e && bindkey '^O' insert-all
record() { print -r -- ${(j:|:)@} >>lines }
RC
}

# Each case is KEYS, then the words that they must leave.
cases=(
    'gk-kmeans --cen\t' 'gk-kmeans|--centroids'
    'gk-kmeans --scale st\t' 'gk-kmeans|--scale|standard'
    'gk-kmeans --scale=mi\t' 'gk-kmeans|--scale=minmax'
    'gk-kmeans --metric m\t' 'gk-kmeans|--metric|m'
    'gk-knn --metric m\t' 'gk-knn|--metric|manhattan'
    'gk-knn -f li\t' 'gk-knn|-f|libsvm'
    'gk-knn --vote=d\t' 'gk-knn|--vote=distance'
    'gk-knn --vote my\t' 'gk-knn|--vote|my rows.csv'
    'gk-kmeans --init ra\t' 'gk-kmeans|--init|random'
    'gk-kmeans --init my\t' 'gk-kmeans|--init|my rows.csv'
    'gk-kmeans -k my\t' 'gk-kmeans|-k|my'
    'gk-lrtrain --solver s\t' 'gk-lrtrain|--solver|sgd'
    'gk-predict --model=fo\t\t' 'gk-predict|--model=folder/model.gk'
    'gk-eval --min acc\t0.9' 'gk-eval|--min|accuracy=0.9'
    'gk-eval --json my\t' 'gk-eval|--json|my rows.csv'
)

completes() {
    mkdir folder
    touch 'my rows.csv' folder/model.gk
    write_startup_files "$1"
    local i tool keys=() expected=() results offered
    for ((i = 0; i < ${#cases[@]}; i += 2)); do
        keys+=("${cases[i]}") expected+=("${cases[i + 1]}")
    done
    for tool in $(tools); do
        keys+=("$tool -\\x0f")
    done
    mapfile -t results < <(typed "$1" "${keys[@]}" | sed 's/=$//; s/=|/|/g')

    i=${#expected[@]}
    assert_equal "$(printf '%s\n' "${results[@]:0:i}")" "$(printf '%s\n' "${expected[@]}")"
    for tool in $(tools); do
        offered=${results[i++]#*|}
        assert_equal "$(tr '|' '\n' <<<"$offered" | LC_ALL=C sort)" "$(flags_in_help "$tool")"
    done
}

@test "bash completes every flag, their choices and files" {
    completes bash
}

@test "zsh completes every flag, their choices and files" {
    command -v zsh >/dev/null || skip "no zsh"
    completes zsh
}
