#!/usr/bin/env bash
# Usage: scripts/compare-lost.sh [PATTERN]
# Runs real programs under `exec --lost` and under Valgrind, and prints the bytes that each finds
# lost as a Markdown table. PATTERN keeps the rows whose name matches. The exit status is 1 if the
# two differ on any program. Needs the packages of `make test-interop`.
#   ALLOCATOR=NAME   for exec, instead of system
#   KEEP=FOLDER      keeps both tools' reports there
set -euo pipefail
cd "$(dirname "$0")/.."
pattern=${1:-.}
harness=$(realpath "${BUILD:-build}/bin/memsys-harness")

fail() {
    echo "$1" >&2
    exit 2
}

[ -x "$harness" ] || fail 'the harness is not built: run make'
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
reports=$(realpath -m "${KEEP:-$scratch/reports}")
mkdir -p "$reports" "$scratch/work"
cd "$scratch/work"

# The same surroundings for both, and the system's own programs rather than a wrapper's.
plainly() {
    env -i PATH=/usr/bin:/usr/sbin:/bin HOME="$scratch" LANG=C.UTF-8 "$@" </dev/null
}

make_inputs() {
    seq 2000 | awk '{ print $1 * 7919 % 1009, "word" $1 % 97 }' >words
    sed 's/word1$/other/' words >changed
    echo 'int main(void) { return 0; }' >main.c
    echo '<a><b c="d">e</b></a>' >page.xml
    printf 'all:\n\t@:\n' >Makefile
    plainly gcc -S main.c
    plainly gcc -c main.c
    plainly git init -q
    plainly git add words
    plainly git -c user.name=a -c user.email=a@example.org commit -qm first
}

# valgrind_bytes NAME KIND: summed over the processes.
valgrind_bytes() {
    sed -n "s/,//g; s/.* $2 lost: \([0-9]*\) bytes.*/\1/p" "$reports/$1".valgrind.* |
        awk '{ sum += $1 } END { print sum + 0 }'
}

rows=0 alike=0

# row NAME COMMAND...
row() {
    local name=$1 ours theirs verdict=NO
    shift
    [[ $name =~ $pattern ]] || return 0
    rm -f "$reports/$name".*
    plainly "$harness" exec --lost --error-exitcode=0 --allocator="${ALLOCATOR:-system}" \
        --json="$reports/$name.json" -- "$@" >/dev/null 2>"$scratch/errors" ||
        fail "$name failed under exec: $(tail -n 3 "$scratch/errors")"
    plainly valgrind --leak-check=full --show-leak-kinds=all --trace-children=yes \
        --log-file="$reports/$name.valgrind.%p" "$@" >/dev/null 2>"$scratch/errors" ||
        fail "$name failed under Valgrind: $(tail -n 3 "$scratch/errors")"
    grep -q 'HEAP SUMMARY' "$reports/$name".valgrind.* || fail "Valgrind did not judge $name"
    ours=$(jq -r '.leaks | "\(.lost_bytes) | \(.indirect_bytes)"' "$reports/$name.json")
    theirs="$(valgrind_bytes "$name" definitely) | $(valgrind_bytes "$name" indirectly)"
    rows=$((rows + 1))
    if jq -e '.misuse != []' "$reports/$name.json" >/dev/null &&
        ! grep -qE '(Invalid|Mismatched) free' "$reports/$name".valgrind.*; then
        verdict='NO: misuse that Valgrind does not report'
    elif [ "$ours" = "$theirs" ]; then
        alike=$((alike + 1)) verdict=yes
    fi
    echo "| $name | $ours | $theirs | $(valgrind_bytes "$name" possibly) | $verdict |"
}

make_inputs
echo '| Program | Lost | Indirect | Valgrind: definitely | indirectly | possibly | Same |'
echo '|---|--:|--:|--:|--:|--:|---|'
row ls ls -l /usr/bin
row git-status git status
row git-log git log -p
row bash bash -c true
# shellcheck disable=SC2016
row bash-subshell bash -c 'if true; then word=$(echo a); fi'
row dash dash -c 'for word in a b; do echo; done'
row curl curl -s "file://$PWD/words"
row python3 python3 -c 'import json, re; print(json.dumps(re.findall("a.", "abac")))'
row sqlite3 sqlite3 :memory: 'create table t(a); insert into t values (1), (2); select sum(a) from t'
# shellcheck disable=SC2016
row perl perl -e 'my %h = map { $_ => 1 } 1 .. 1000'
row node node -e 'JSON.stringify([1, 2])'
row java java -Xint -Xmx32m -XX:+UseSerialGC -version
row sort sort words
row sed sed 's/word\(.\)/\1/' words
row grep grep -E 'word(1|2)+' words
# shellcheck disable=SC2016
row mawk mawk '{ count[$2]++ } END { print length(count) }' words
row find find /usr/include -maxdepth 1 -name '*.h'
row diff diff -q words words
row tar tar cf words.tar words changed
row xz xz -T2 -c words
row cp cp words copy
row du du -s /usr/include/linux
row df df /
row date date -d 'next monday'
row ps ps -p 1
row jq jq -n '[range(100)] | map(tostring)'
row make make
row cmake cmake -E sha256sum words
row gcc gcc -O2 -S -o other.s main.c
row as as -o other.o main.s
row ld ld -e main -o main main.o
row objdump objdump -d main.o
row readelf readelf -a main.o
row nm nm main.o
row gdb gdb -nx -batch -ex 'print 1 + 1'
row wget wget --version
row gpg gpg --print-md sha256 words
row openssl openssl dgst -sha256 words
row xmllint xmllint --format page.xml
row troff troff -Tascii words
row pkg-config pkg-config --libs zlib
row dpkg-query dpkg-query -W libc6
row iconv iconv -f UTF-8 -t UTF-16 words
row nginx nginx -V
row memcached memcached -V
echo
echo "$alike of $rows agree to the byte."
[ "$rows" != 0 ] || fail "no program's name matches '$pattern'"
[ "$alike" = "$rows" ]
