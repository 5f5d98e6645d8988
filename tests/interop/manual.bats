#!/usr/bin/env bats
# shellcheck disable=SC2016
# Runs the `sh` blocks of each page of the manual in order, as a reader would, with the work cut
# short. Scripts and make's long goals have tests of their own, so here they need only exist.
load ../support/command
load ../support/servers

make() {
    local goals word
    goals=$(cat "$ROOT/Makefile" "$ROOT"/mk/*.mk | sed -n 's/^\.PHONY://p' | paste -sd' ')
    for word; do
        case $word in
        install) command make -C "$ROOT" BUILD="${BUILD:-build}" "$@" || return ;;
        *=*) grep -qwe "${word%%=*}" "$ROOT/Makefile" "$ROOT"/mk/*.mk || return ;;
        *) [[ "$goals " == *" $word "* ]] || return ;;
        esac
    done
}

# Fills the current folder with what a checkout has, and with the reader's own files.
furnish() {
    local file side
    cp "$ROOT/tests/support/brief_harness.sh" harness
    cp -r "$ROOT"/{examples,traces} .
    sed -i "s/8080/$PORT/" examples/nginx.conf
    mkdir scripts results old new
    for file in "$ROOT"/scripts/*.sh; do
        ln -s /bin/true "scripts/${file##*/}"
    done
    ln -s "$BUILT" build
    for side in old new; do
        cp "$(cc -print-file-name=libmimalloc.so)" "$side/libmine.so"
        cp /bin/echo "$side/server"
        cp /bin/echo "$side/app"
    done
    cp new/libmine.so .
    git init --quiet
    git -c user.name=reader -c user.email=reader@localhost commit --quiet --allow-empty -m Start
}

# follow PAGE
follow() (
    cd "$(mktemp -d -p "$BATS_TEST_TMPDIR")" || exit
    PORT=$(free_port)
    furnish
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$1" | sed -E "s/8080/$PORT/g; s/ -d[0-9]+s / -d1s /" >commands
    export -f make
    PAGE=$1 HOME=$PWD TMPDIR=$PWD no_proxy=127.0.0.1 GOCACHE=$(go env GOCACHE) \
        bash -exo pipefail -c 'trap wait EXIT; source ./commands' </dev/null 3>&-
)

@test "a page fails if one of its commands does not work" {
    page_of() {
        printf '%s\n' '```sh' "$@" '```' >page.md
    }
    page_of './harness exec --peak -- true' 'make bench ROUNDS=3' 'scripts/setup.sh'
    follow "$PWD/page.md"
    for command in './harness exec --gone -- true' './harness --workload=gone' './harness report gone.csv' \
        './harness --workload=churn --allocator=system --inject=leak:1' 'make gone' 'make bench GONE=3' scripts/gone.sh; do
        page_of "$command" true
        run ! follow "$PWD/page.md"
    done
}

@test "the commands of every page work" {
    for page in "$ROOT/README.md" "$ROOT"/docs/*.md; do
        run follow "$page"
        [ "$status" = 0 ] || printf '%s:\n%s\n' "$page" "$(tail -n 8 <<<"$output")" >>failures
    done
    [ ! -e failures ] || { cat failures && false; }
}
