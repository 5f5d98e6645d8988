#!/usr/bin/env bats
# The pages as a browser lays them out. CHROMIUM names another browser than `chromium`.
load ../support/command
load ../support/servers

STORED=$ROOT/tests/data/format1.csv

# inspect PAGE light|dark WIDTH: what page_probe.html finds, as JSON.
inspect() {
    local scheme=1 flags=()
    [ "$2" = light ] || scheme=0
    [ "$(id -u)" != 0 ] || flags=(--no-sandbox)
    sed "s/PAGE/$1/; s/WIDTH/$3/" "$ROOT/tests/interop/page_probe.html" >probe.html
    timeout 100 "${CHROMIUM:-chromium}" "${flags[@]}" --headless --disable-gpu --disable-quic \
        --no-first-run --disable-background-networking --disable-component-update --disable-sync \
        "--user-data-dir=$(mktemp -d -p "$PWD")" --allow-file-access-from-files \
        "--blink-settings=preferredColorScheme=$scheme" --dump-dom "file://$PWD/probe.html" 2>log |
        sed -n 's/.*<output>\(.*\)<\/output>.*/\1/p'
}

# sound JSON DARK [SCRIPTS]
sound() {
    equal "$(jq -c '[.dark, .scripts, .loaders, .overflows, .outside, .overlapping, .contrast >= 4.5]' <<<"$1")" \
        "[$2,${3:-0},0,false,[],[],true]"
}

@test "the report is whole and readable, in light on a wide screen and in dark on a narrow one" {
    # A second allocator, for the charts that need two, with a label that must stay text.
    {
        cat "$STORED"
        sed -n 's/,jemalloc,5/,<img src=x><script>a long label,5/p' "$STORED"
    } >results.csv
    "$HARNESS" report results.csv --html=report.html
    found=$(inspect report.html light 1280)
    sound "$found" false
    equal "$(jq -r '.charts | join(" ")' <<<"$found")" \
        'ranking workloads scaling modes tradeoff latency timeline'
    contains "$(jq -r .text <<<"$found")" '&lt;img src=x&gt;&lt;script&gt;a long label'
    contains "$(jq -r .text <<<"$found")" 'AMD EPYC'
    sound "$(inspect report.html dark 380)" true
}

@test "the comparison shows its changes" {
    awk -F, -v OFS=, '$5 == "jemalloc" && $3 == "tree" { $12 *= 2 } 1' "$STORED" >slower.csv
    run -1 "$HARNESS" compare "$STORED" slower.csv --html=changes.html
    found=$(inspect changes.html dark 1280)
    sound "$found" true
    equal "$(jq -r '.charts | join(" ")' <<<"$found")" 'time alloc-tail free-tail stats'
    contains "$(jq -r .text <<<"$found")" 'worse +100%'
}

@test "exec's page is readable, and its flame graphs zoom and search" {
    # Its file name is in the stacks, the tables and the chart's legend, and must stay text.
    cp "$ROOT/examples/cache_server.c" '<img src=x><script>.c'
    cc -g -O1 '<img src=x><script>.c' -o server
    port=$(free_port)
    URL=http://127.0.0.1:$port/
    "$HARNESS" exec --lost --watch=100ms --duration=1m --html=page.html \
        -- ./server "$port" --leak 2>lines 3>&- &
    await_url
    curl -fsS --noproxy '*' "${URL}?[1-2000]" >/dev/null
    kill $!
    wait $! || true
    found=$(inspect page.html light 1280)
    sound "$found" false 1
    equal "$(jq -c '[.charts, .flames]' <<<"$found")" '[["parts","timeline"],["leaks","resident","peak","allocations","allocated"]]'
    contains "$(jq -r .text <<<"$found")" 'note_request at &lt;img src=x&gt;&lt;script&gt;.c:'
    # 2,000 pages of 2,000 bytes, and as many notes of 200.
    equal "$(jq -c '.flame | .said |= round' <<<"$found")" \
        '{"first":[91,9],"zoomed":[0,100],"reset":[91,9],"found":["note_request"],"said":9}'
    sound "$(inspect page.html dark 380)" true 1
}

@test "the probe notices a bad page" {
    echo '<body style="background:#fff"><img src="x"><p style="width:999px;color:#ddd">a</p>
        <figure><svg width="50"><text y="20">far too long a text</text><text y="22">b</text></svg>' >bad.html
    equal "$(inspect bad.html light 380 |
        jq -c '[.loaders, .overflows, (.outside, .overlapping | length), .contrast < 2]')" '[1,true,1,1,true]'
}

@test "the history has a trend of each figure" {
    for run in $(seq 10 21); do
        awk -F, -v OFS=, -v run="$run" '$1 == 1 { $2 = "r" run } $1 == 1 && $3 == "tree" {
            if ($5 == "jemalloc" && run > 15) $12 *= 2
            print } NR == 1' "$STORED" | sed '1s/,run_rows,/,rows,/' >"$run.csv"
    done
    run -1 "$HARNESS" history . --html=history.html
    found=$(inspect history.html light 1280)
    sound "$found" false
    equal "$(jq -r '.charts | join(" ")' <<<"$found")" 'time peak_rss'
    contains "$(jq -r .text <<<"$found")" 'worse from here'
    sound "$(inspect history.html dark 380)" true
}
