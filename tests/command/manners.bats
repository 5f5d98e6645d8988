#!/usr/bin/env bats
# Help, version, the man page and completion.
load ../support/command

visible_commands() {
    "$HARNESS" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z][a-z]*\) .*/\1/p'
}

# options_of COMMAND: as help shows them, such as --csv=FILE.
options_of() {
    "$HARNESS" "$1" --help | sed -n '/^Options:/,/^$/s/^  \(--[^ ]*\).*/\1/p'
}

# offers LINE: the replies at its end. Bash passes the text after the last word break.
offers() {
    # shellcheck disable=SC2016 # for the inner shell
    bash -uc 'source script.bash; COMP_LINE=$1 COMP_POINT=${#1}
        compopt() { [ "$2" != default ] || echo FILES; }
        _memsys_harness harness "${1##*[ =:]}"; printf "%s" "${COMPREPLY[*]}"' bash "$1"
}

@test "--version gives the library's version" {
    run -0 "$HARNESS" --version
    equal "$output" "memsys-harness $(sed -n 's/^#define MEMSYS_VERSION "\(.*\)"/\1/p' \
        "$ROOT/allocators/include/memsys/core.h")"
}

@test "every command has help, with an example that parses" {
    equal "$(visible_commands | paste -sd " ")" \
        "run list gate compare history report check stress soak exec snapshot time manual completion"
    for name in $(visible_commands); do
        run -0 "$HARNESS" "$name" --help
        contains "${lines[0]}" "Usage: memsys-harness $name"
        equal "${lines[-2]}" "Example:"
        # --help stops the command once all before it has parsed.
        example=${lines[-1]#  memsys-harness }
        example=${example%% -- *}
        read -ra words <<<"${example%% [|>] *}"
        [[ ${words[0]} == "$name" || ($name == run && ${words[0]} == --*) ]]
        "$HARNESS" "${words[@]}" --help >/dev/null
    done
    run -2 "$HARNESS" run --rounds=0 --help
}

@test "the man page sets without a warning, and has every option under its command" {
    "$HARNESS" manual >page.1
    run -0 --separate-stderr groff -man -ww -Tutf8 -P-cbou page.1
    # shellcheck disable=SC2154 # set by run
    equal "$stderr" ""
    for name in $(visible_commands); do
        section=$(sed -n "/^   $name\$/,/Example:/p" <<<"$output")
        contains "$section" "memsys-harness $name"
        for form in $(options_of "$name"); do
            contains "$section" "     $form"
        done
    done
    contains "$(tr -s ' \n' ' ' <<<"$output")" "For one sample, less its rest (1ms to 24h; default 30s)"
    lacks "$output" "_worker"
}

@test "completion offers every command and each one's options" {
    "$HARNESS" completion >script.bash
    equal "$(offers './harness ')" "$(visible_commands | paste -sd " ") help"
    for name in $(visible_commands); do
        equal "$(offers "./harness $name --")" \
            "$({ options_of "$name" && echo --help; } | sed 's/=.*/=/' | paste -sd " ")"
    done
    equal "$(offers './harness --ver')" "--verify --version"
    run -0 bash -c 'source script.bash; complete -p memsys-harness ./harness'
}

@test "completion knows values, lists, files and programs" {
    "$HARNESS" completion >script.bash
    mkdir libs
    touch libs/libmine.so
    equal "$(offers './harness --timer=')" "internal hyperfine instructions"
    equal "$(offers './harness run --timer h')" "hyperfine"
    equal "$(offers './harness --timer internal --stat')" "--stats"
    equal "$(offers './harness check --allocator=system,je')" "system,jemalloc"
    equal "$(offers './harness --allocator=new=mi')" "mimalloc"
    equal "$(offers './harness --allocator=system,./li')" "system,./libs/"
    equal "$(offers './harness exec --allocator=./libs/l')" "./libs/libmine.so"
    equal "$(offers './harness --workload=churn:live=1k,tre')" "1k,tree"
    equal "$(offers './harness --workload=qu')" "quick"
    equal "$(offers './harness --rounds=')" ""
    equal "$(offers './harness help so')" "soak"
    equal "$(offers './harness --csv=')" "FILES"
    equal "$(offers './harness compare ')" "FILES"
    contains "$(offers './harness exec --leaks -- sqlit')" "sqlite3"
    equal "$(offers './harness exec sqlite3 --le')" "FILES"
}
