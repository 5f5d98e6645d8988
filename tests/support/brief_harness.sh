#!/usr/bin/env bash
# Stands for ./harness while tests/interop/manual.bats runs the commands of $PAGE. It cuts the work
# short, and succeeds if the command ended as a reader of that page would expect.
set -u
command=run
[[ $1 == -* ]] || { command=$1 && shift; }
options=()
while [ $# -gt 0 ] && [ "$1" != -- ]; do
    options+=("$1")
    shift
done

# Later options override earlier ones.
words=" ${options[*]} "
case $command in
run) options+=(--rounds=1 --scale=0.002 --retakes=0 --budget=1ms) ;;
gate) if [ $# = 0 ]; then options+=(--rounds=1 --scale=0.002); else options+=(--rounds=1); fi ;;
time)
    options+=(--rounds=1 --warm-up=0)
    [[ $words != *" --tune "* ]] || options+=(--allocator=system --input=/dev/null --budget=20s)
    ;;
soak) options+=(--duration=200ms) ;;
stress) options+=(--duration=200ms --max-memory=128MiB) ;;
snapshot) [[ $words != *" --duration="* ]] || options+=(--duration=2s) ;;
exec)
    # A watch without an end runs in the background, and the page goes on to use its process ID.
    [[ $words != *" --watch="* || $words == *" --duration="* ]] || exec "$HARNESS" exec "${options[@]}" "$@"
    [[ $words != *" --duration="* ]] || options+=(--duration=2s)
    ;;
esac

said=$(mktemp -p .)
"$HARNESS" "$command" "${options[@]}" "$@" 2>"$said" | tee "$said.out"
status=${PIPESTATUS[0]}
cat "$said" >&2
case $status in
0) ;;
1) grep -q '^Failed: ' "$PAGE" && grep -q '^Failed: ' "$said" "$said.out" ;;
# These need more time than they were given to reach a verdict.
2) [[ $command =~ ^(gate|compare|history|soak|stress|report)$ || $words == *" --watch="* ]] &&
    grep -q '^Not judged: ' "$said" "$said.out" && ! grep -q 'could not do its job' "$said" "$said.out" ;;
*) false ;;
esac
