#!/usr/bin/env bats
# report --benchfmt.
load ../support/command

HEADER=format,run_id,workload,params,allocator,mode,threads,round,status,ops,wall_ns,peak_rss_bytes,live_blocks,allocs,bytes_allocated,swap_guard,cpu_model

@test "each sound timing is a line, and the middle samples come first and last" {
    cat >r.csv <<END
$HEADER
1,r,churn,sizes=16-256:live=1k,my /é,on,2,1,ok,1000,9000,4096,0,500,8000,held,A CPU
1,r,churn,sizes=16-256:live=1k,my /é,on,2,2,ok,1000,1500,4096,0,500,8000,held,A CPU
1,r,churn,sizes=16-256:live=1k,my /é,on,2,3,ok,1000,3000,4096,0,500,8000,held,A CPU
1,r,churn,sizes=16-256:live=1k,my /é,on,2,4,ok,1000,2000,4096,0,500,8000,held,A CPU
1,r,churn,sizes=16-256:live=1k,my /é,on,2,5,leak,1000,10,4096,1,500,8000,held,A CPU
1,r,large,,system,direct,1,1,ok,1,90000000000,,,,,,A CPU
END
    run -1 "$HARNESS" report r.csv --benchfmt=out.txt
    name=BenchmarkChurn/sizes=16-256/live=1k/allocator=my%20%2F%C3%A9/mode=on/threads=2
    rest='ns/op 8 B/op 0.5000 allocs/op 4096 peak-RSS-bytes'
    equal "$(tr '\t' ' ' <out.txt)" "pkg: memsys
cpu: A CPU
$name 1000 3 $rest
$name 1000 9 $rest
$name 1000 1.5000 $rest
$name 1000 2 $rest
BenchmarkLarge/allocator=system/mode=direct/threads=1 1 90000000000 ns/op"
}

@test "results without a sound timing leave an earlier file alone" {
    printf '%s\n' "$HEADER" 1,r,churn,,mine,off,1,1,crash,,,,,,,,cpu >r.csv
    echo earlier >out.txt
    run -2 "$HARNESS" report r.csv --benchfmt=out.txt
    contains "$output" 'no sample here is a timing'
    equal "$(cat out.txt)" earlier
}
