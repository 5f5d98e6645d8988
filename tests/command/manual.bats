#!/usr/bin/env bats
# shellcheck disable=SC2016
# bats file_tags=plain
# What the manual names must exist. tests/interop/manual.bats runs its commands.
load ../support/command

PAGES=("$ROOT/README.md" "$ROOT"/docs/*.md)
# The manual also mentions these flags of pkg-config, the linker and the example server.
OTHER_FLAGS='--cflags --libs --static --eh-frame-hdr --leak'

broken_links() {
    local page link file
    for page; do
        grep -oP '\]\(\K(?!https?:)[^)]+' "$page" | while read -r link; do
            file=${link%%#*}
            file=$(dirname "$page")/${file:-$(basename "$page")}
            [ -e "$file" ] && { [[ $link != *#* ]] ||
                sed -nE 's/^#+ (.*)/\L\1/p' "$file" | tr -cd 'a-z0-9_ \n-' | tr ' ' - | grep -qxe "${link#*#}"; } ||
                echo "$page: $link"
        done
    done
}

flags_in() {
    grep -oP '(?<![\w-])--[a-z][a-z0-9-]*' || true
}

# A flag that stands beside its command must be that command's, and any other must be some command's.
unknown_flags() {
    local -A known=([any]="--help --version $OTHER_FLAGS")
    local command page span flag
    for command in $("$HARNESS" --help | sed -nE '/^Commands:/,/^$/s/^  ([a-z]+) .*/\1/p'); do
        known[$command]="--help $("$HARNESS" "$command" --help | grep -oP '^  \K--[a-z0-9-]+' | paste -sd' ')"
        known[any]+=" ${known[$command]}"
    done
    for page; do
        sed '/^```/,/^```/d' "$page" | grep -oP '`[^`]+`' | grep -P -- '--|harness' | while read -r span; do
            span=${span//\`/}
            span=${span/#.\/harness --/run --}
            command=${span#./harness }
            command=${command%% *}
            if [[ $span != ./harness\ * && -z ${known[$command]-} ]]; then
                [[ $span == --* ]] || continue
                command=any
            fi
            [ -n "${known[$command]-}" ] || echo "$page: $command"
            for flag in $(flags_in <<<"${span%% -- *}"); do
                [[ " ${known[$command]-} " == *" $flag "* ]] || echo "$page: $flag"
            done
        done
    done
}

# A path is found if it ends the path of a file, since pages leave out the leading folders.
unknown_goals_and_paths() {
    local word goals files
    goals=$(sed -n 's/^\.PHONY://p' "$ROOT/Makefile" "$ROOT"/mk/*.mk | paste -sd' ')
    files=$(cd "$ROOT" && find allocators bench examples mk scripts tests -printf '/%p\n')$'\n'
    grep -ohP '`make \K[a-z-]+' "$@" | sort -u | while read -r word; do
        [[ "$goals " == *" $word "* ]] || echo "make $word"
    done
    grep -ohP '`\K(?!build/)[\w-]+/[\w/-]+\.(c|h|sh|bats)\b' "$@" | sort -u | while read -r word; do
        [[ $files == *"/$word"$'\n'* ]] || echo "$word"
    done
}

@test "every link in the manual leads to a file and a heading, and every page is in the README" {
    printf '%s\n' '# A heading' '[a](#a-heading) [b](#another) [c](absent.md)' >page.md
    equal "$(broken_links page.md | paste -sd' ')" "page.md: #another page.md: absent.md"
    equal "$(broken_links "${PAGES[@]}" "$ROOT/CHANGELOG.md")" ""
    for page in "$ROOT"/docs/*.md; do
        contains "$(cat "$ROOT/README.md")" "(docs/${page##*/}"
    done
}

@test "every command and flag that the manual's text names is in --help" {
    echo '`--lost`, `--gone`, `./harness --stats`, `./harness exec --stats -- ls --all`, `soak --lost`, `./harness fly`' >page.md
    equal "$(unknown_flags page.md | cut -d' ' -f2 | paste -sd' ')" "--gone --stats --lost fly"
    equal "$(unknown_flags "${PAGES[@]}")" ""
}

@test "every goal of make and every source file that the manual's text names exists" {
    echo '`make bench`, `make gone`, `scripts/setup.sh build`, `rows/row.h`, `rows/gone.h`' >page.md
    equal "$(unknown_goals_and_paths page.md | paste -sd,)" "make gone,rows/gone.h"
    equal "$(unknown_goals_and_paths "${PAGES[@]}")" ""
}
