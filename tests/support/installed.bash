# shellcheck shell=bash
# For tests against an installed copy, which is in $INSTALLED.

project_make() {
    make -C "$ROOT" --no-print-directory BUILD="${BUILD:-build}" "$@"
}

# install_with TARGET: for a setup_file.
install_with() {
    export INSTALLED=$BATS_FILE_TMPDIR/prefix
    export PKG_CONFIG_PATH=$INSTALLED/lib/pkgconfig
    project_make "$1" PREFIX="$INSTALLED"
}

# link_with PACKAGES COMPILER [ARGUMENT...]: PACKAGES is what pkg-config is asked for.
link_with() {
    local flags packages
    read -ra packages <<<"$1"
    read -ra flags < <(pkg-config --cflags --libs "${packages[@]}")
    "${@:2}" "${flags[@]}" -Wl,-rpath,"$(pkg-config --variable=libdir memsys)"
}
