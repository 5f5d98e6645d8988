#!/usr/bin/env bash
# Usage: scripts/check-layers.sh [ROOT]
# Fails on an include that points the wrong way: a folder includes only from those before it, and no
# command includes another. A file outside every layer fails too.
set -euo pipefail
cd "${1:-$(dirname "$0")/..}"

layers=(allocators/{include,base,backends} allocators/memsys/{core,blocks,stats,debug}
    allocators/profile/{capture,analyse,scan,export,control} allocators/preload bench/{trace,workloads}
    bench/harness/{base,process,subjects,outcome,statistics,render}
    bench/harness/benchmark/{rows,analysis,present,measure} bench/harness/program/{collect,record,analysis,present}
    bench/harness/{commands,cli})

find allocators bench -name '*.[ch]' -exec awk -v layers="${layers[*]}" '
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
        for (i = 1; i in root; i++)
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
    /^# *include +"/ {
        split($0, quoted, "\"")
        target = resolve(quoted[2])
        if (quoted[2] ~ /\.\./)
            refuse("name " quoted[2] " from its root, without ..")
        else if (place(target) > place(FILENAME))
            refuse(target " is in a later layer; move what both need to an earlier one")
        else if (command(target) && command(FILENAME) && command(target) != command(FILENAME))
            refuse(target " belongs to another command; move what both need to an earlier layer")
    }
    END { exit failed }' {} +
