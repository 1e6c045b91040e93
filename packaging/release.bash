# What the tarball and the package share. Source it from the root of the tree.

release_version() {
    sed -n 's/^#define GK_VERSION "\(.*\)"$/\1/p' src/common/version.h
}

# That of the last commit, which every file of the tarball also carries.
release_time() {
    if [[ -n ${SOURCE_DATE_EPOCH-} ]]; then
        echo "$SOURCE_DATE_EPOCH"
    elif [[ ! -e .git ]] || ! git log -1 --format=%ct 2>/dev/null; then
        stat -c %Y src/common/version.h
    fi
}
