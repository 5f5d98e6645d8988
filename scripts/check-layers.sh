#!/usr/bin/env bash
# Usage: scripts/check-layers.sh [ROOT]
# Fails on an include that points the wrong way: a folder includes only from those before it, no
# command includes another, and render/ knows nothing of allocators. A file outside every layer
# fails too, and so do files that include or call each other in a circle.
set -euo pipefail
scripts=$(realpath "$(dirname "$0")")
cd "${1:-$scripts/..}"

layers=(allocators/{include,base,backends} allocators/memsys/{core,blocks,stats,debug}
    allocators/profile/{capture,analyse,scan,export,control} allocators/preload bench/{trace,workloads}
    bench/harness/{base,process,subjects,outcome,statistics,render}
    bench/harness/benchmark/{rows,analysis,present,measure} bench/harness/program/{report,inspect,collect,record,analysis,present,run}
    bench/harness/{commands,cli})

mapfile -t files < <(find allocators bench -name '*.[ch]' | LC_ALL=C sort)
status=0
awk -v layers="${layers[*]}" '
    function place(path, i) {
        for (i in layer)
            if (index(path, layer[i] "/") == 1)
                return i + 0
        return 0
    }
    function command(path, parts) {
        return split(path, parts, "/") > 4 && parts[3] == "commands" ? parts[4] : ""
    }
    function resolve(name, i, path, line) {
        root[0] = FILENAME
        sub(/\/[^\/]*$/, "", root[0])
        for (i = 0; i in root; i++)
            if ((getline line <(path = root[i] "/" name)) >= 0)
                return close(path) == 0 ? path : ""
        return ""
    }
    function refuse(why) {
        print FILENAME ":" FNR ": " why
        failed = 1
    }
    BEGIN {
        split(layers, layer, " ")
        split("allocators/include allocators bench bench/harness", root, " ")
    }
    FNR == 1 && !place(FILENAME) { refuse("this folder is in no layer; add it to scripts/check-layers.sh") }
    /^# *include +["<]/ {
        split($0, quoted, /["<>]/)
        target = resolve(quoted[2])
        if (quoted[2] ~ /\.\./)
            refuse("name " quoted[2] " from its root, without ..")
        else if (place(target) > place(FILENAME))
            refuse(target " is in a later layer; move what both need to an earlier one")
        else if (command(target) && FILENAME ~ /\/commands\// && command(target) != command(FILENAME))
            refuse(target " belongs to another command; move what both need to an earlier layer")
        else if (FILENAME ~ /\/render\// && target && target !~ /^bench\/harness\/(base|process|outcome|statistics|render)\//)
            refuse(target " is about allocators or their work; give render/ plain text and numbers")
    }
    END { exit failed }' "${files[@]}" || status=1

circles=$(awk -f "$scripts/circles.awk" "${files[@]}")
while read -r circle; do
    [ -n "$circle" ] || continue
    echo "These files lead to each other; move what they share to one that needs none of them: $circle"
    status=1
done <<<"$circles"
exit $status
