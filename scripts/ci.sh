#!/usr/bin/env bash
# Usage: scripts/ci.sh gate BASE | comment PULL_REQUEST | measure | record
# The steps of .github/workflows/benchmark.yml, run at the top of the checkout that is measured.
#   gate     builds BASE in $OLD and this checkout with $BUILD_COMMAND, and runs `gate $GATE`
#   comment  puts what `gate` wrote into the one comment that it keeps on that pull request
#   measure  builds this checkout, and runs `$MEASURE`, which starts with run or time
#   record   adds that to the branch $HISTORY_BRANCH of origin, and runs `history $HISTORY` on it
# The variables hold shell words. Only comment and record need $GH_TOKEN.
# The files go to $RESULTS. The exit status is that of the harness, or 2 for any other trouble.
set -euo pipefail
harness=${HARNESS:-$(cd "$(dirname "$0")/.." && pwd)/harness}
results=${RESULTS:-memsys-results}
branch=${HISTORY_BRANCH:-memsys-history}
summary=$results/summary.md
marker='<!-- memsys gate -->'
words=()
status=0

fail() {
    echo "ci: $1" >&2
    exit 2
}

require() {
    for name in "$@"; do
        [ -n "${!name:-}" ] || fail "set $name, as .github/workflows/benchmark.yml does"
    done
}

build_in() {
    (cd "$1" && bash -ec "$BUILD_COMMAND") >&2 || fail "the build failed in $1; see the messages above"
}

make_tree() {
    tree=$(mktemp -d)
    trap 'rm -rf "$tree"; git worktree prune' EXIT
}

conclude() {
    [ ! -e "$summary" ] || cat "$summary" >>"${GITHUB_STEP_SUMMARY:-/dev/null}"
    exit "$status"
}

gate() {
    rm -f "$summary"
    require BUILD_COMMAND GATE
    base=$(git rev-parse --quiet --verify "$1^{commit}") ||
        fail "'$1' is no commit here; in a shallow clone, fetch it first"
    make_tree
    export OLD=$tree
    { git worktree add --quiet --detach "$OLD" "$base" &&
        git -C "$OLD" submodule --quiet update --init --recursive; } || fail "cannot check out $base"
    build_in "$OLD"
    build_in .
    eval "words=($GATE)"
    "$harness" gate "--csv=$results/gate.csv" "--markdown=$summary" "--html=$results/changes.html" \
        "--junit=$results/junit.xml" "${words[@]}" || status=$?
    conclude
}

# A gate that came to no verdict must not leave an earlier pass standing.
comment() {
    require GITHUB_REPOSITORY
    local issues=repos/$GITHUB_REPOSITORY/issues body=$results/comment.md id
    {
        echo "$marker"
        if [ -e "$summary" ]; then
            # GitHub takes 65,536 characters.
            awk '(size += length + 1) > 60000 { print "\nThe summary of the job has the rest."; exit } 1' "$summary"
        else
            echo 'Not judged: the gate did not come to an end. The log of the job says why.'
        fi
    } >"$body"
    id=$(gh api --paginate "$issues/$1/comments" \
        --jq ".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$marker\"))) | .id") ||
        fail "cannot list the comments of pull request $1"
    if [ -n "$id" ]; then
        gh api --silent --method PATCH "$issues/comments/${id%%$'\n'*}" --field "body=@$body"
    else
        gh api --silent --method POST "$issues/$1/comments" --field "body=@$body"
    fi || fail "cannot write the comment; give the job the permission 'pull-requests: write'"
}

# `history` needs five runs, so a new history starts with as many.
measure() {
    rm -rf "$results/runs"
    require BUILD_COMMAND MEASURE
    mkdir "$results/runs"
    build_in .
    eval "words=($MEASURE)"
    local runs=5 name
    ! git show-ref --quiet --verify "refs/remotes/origin/$branch" || runs=1
    name=$(date -u +%Y%m%dT%H%M%S.%N)-$(git rev-parse --short=10 HEAD)
    for ((run = 1; run <= runs && status == 0; run++)); do
        "$harness" "${words[0]}" "--csv=$results/runs/$name-$run.csv" "${words[@]:1}" || status=$?
    done
    exit "$status"
}

history_git() {
    git -C "$tree" -c credential.helper='!gh auth git-credential' \
        -c user.name=memsys -c user.email=memsys@localhost "$@"
}

# Each attempt starts from what origin has, since the job of another commit may have pushed first.
push_runs() {
    local found
    found=$(history_git ls-remote "$1" "refs/heads/$branch") || return
    if [ -n "$found" ]; then
        history_git fetch --quiet --depth=1 "$1" "refs/heads/$branch" || return
        history_git reset --quiet --hard FETCH_HEAD || return
    fi
    cp "$results"/runs/*.csv "$tree" && history_git add . || return
    history_git diff --cached --quiet || history_git commit --quiet -m "Add $(git rev-parse HEAD)" || return
    history_git push --quiet "$1" "HEAD:refs/heads/$branch"
}

record() {
    rm -f "$summary"
    compgen -G "$results/runs/*.csv" >/dev/null || fail "there is no run to record; see what 'measure' said"
    local origin attempt=1
    origin=$(git remote get-url origin) || fail 'the checkout has no remote called origin'
    make_tree
    history_git init --quiet --initial-branch="$branch"
    until push_runs "$origin"; do
        ((attempt++ < 5)) || fail "cannot push to $branch; give the job the permission 'contents: write'"
    done
    eval "words=(${HISTORY:-})"
    "$harness" history "--markdown=$summary" "--html=$results/history.html" \
        "--json=$results/history.json" "${words[@]}" "$tree" || status=$?
    conclude
}

case "$#:${1:-}" in
2:gate | 2:comment | 1:measure | 1:record)
    mkdir -p "$results" || fail "cannot make $results"
    "$@"
    ;;
*) fail 'usage: scripts/ci.sh gate BASE | comment PULL_REQUEST | measure | record' ;;
esac
