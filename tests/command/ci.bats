#!/usr/bin/env bats
# The steps of the workflow, on a project whose origin is a local repository, with a stand-in for gh.
# bats file_tags=plain
load ../support/command

CI_SCRIPT=$ROOT/scripts/ci.sh

commit() {
    echo "$1" >choice
    git add choice
    git -c user.name=a -c user.email=a@b commit -q --allow-empty -m "$1"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
    export PATH=$ROOT/tests/support/stand-ins:$PATH COMMENTS=$PWD/comments.json
    export WRECK=kill GITHUB_REPOSITORY=team/mine GITHUB_STEP_SUMMARY=$PWD/step.md
    local brief='--workload=churn --threads=1 --scale=0.01 --retakes=0 --slices=1 --quiet'
    # The project's build picks one of the test allocators.
    # shellcheck disable=SC2016 # the script expands these
    export BUILD_COMMAND='cp "$ALLOCATORS/$(cat choice).so" libmine.so' \
        GATE='$OLD/libmine.so ./libmine.so --rounds=12 --threshold=10000 '$brief \
        MEASURE="run --allocator=mine=./libmine.so --rounds=1 $brief" HISTORY=--threshold=10000
    git init -q --bare origin.git
    git clone -q "$PWD/origin.git" project 2>/dev/null
    cd project || return
    commit moody
}

@test "the gate's verdict is the status, and one comment follows it" {
    echo '[{"id": 1, "user": {"type": "User"}, "body": "<!-- memsys gate --> a quote"}]' >"$COMMENTS"
    step() {
        commit "$1"
        run "-$2" "$CI_SCRIPT" gate "$base"
        run -0 "$CI_SCRIPT" comment 7
        equal "$(jq -c 'map(.id)' "$COMMENTS")" '[1,2]'
        contains "$(jq -r '.[1].body' "$COMMENTS")" "$3"
    }
    base=$(git rev-parse HEAD)
    step wrecking 1 Failed:
    step moody 0 Passed:
    step absent 2 'Not judged:'
    contains "$(jq -r '.[0].body' "$COMMENTS")" 'a quote'
    contains "$(cat "$GITHUB_STEP_SUMMARY")" Failed:
    equal "$(git worktree list | wc -l)" 1

    run -2 "$CI_SCRIPT" gate nowhere
    contains "$output" 'is no commit here'
    GH_REFUSES=1 run -2 "$CI_SCRIPT" comment 7
    contains "$output" 'pull-requests: write'
}

@test "each commit on main joins the history, even one that failed or lost a race" {
    recorded() {
        git -C ../origin.git ls-tree --name-only memsys-history | wc -l
    }
    run -2 "$CI_SCRIPT" record
    run -0 "$CI_SCRIPT" measure
    run -0 "$CI_SCRIPT" record
    equal "$(recorded)" 5
    equal "$(jq -r .latest_commit memsys-results/history.json)" "$(git rev-parse HEAD)"

    git fetch -q
    commit wrecking
    run -1 "$CI_SCRIPT" measure
    # Another job gets its push in first.
    cat >../origin.git/hooks/pre-receive <<'END'
#!/bin/sh
rm hooks/pre-receive
unset GIT_QUARANTINE_PATH GIT_OBJECT_DIRECTORY GIT_ALTERNATE_OBJECT_DIRECTORIES
git update-ref refs/heads/memsys-history "$(git -c user.name=a -c user.email=a@b \
    commit-tree -p memsys-history -m other 'memsys-history^{tree}')"
END
    chmod +x ../origin.git/hooks/pre-receive
    run -1 "$CI_SCRIPT" record
    equal "$(recorded)" 6
    equal "$(git -C ../origin.git log --format=%s memsys-history | sed -n 2p)" other
    contains "$(cat "$GITHUB_STEP_SUMMARY")" Failed:

    git remote set-url origin "$PWD/../gone.git"
    run -2 "$CI_SCRIPT" record
    contains "$output" 'cannot push'
}

@test "the workflow calls each step" {
    equal "$(grep -oP 'ci\.sh" \K\w+' "$ROOT/.github/workflows/benchmark.yml" | xargs)" 'gate comment measure record'
}
