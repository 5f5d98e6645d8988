#!/usr/bin/env bats
# Installed programs write the same and end the same under `exec` as alone: plain and with --leaks,
# on four allocators. On two of them, every recognised stack is checked against a full unwinding.
# None may be said to misuse the heap.
# shellcheck disable=SC2016 # the programs expand these
load ../support/exec
load ../support/servers

unset GLIBC_TUNABLES

COREUTILS=(arch b2sum base32 base64 basename basenc cat chgrp chmod chown cksum comm cp csplit cut
    date dd df dir dircolors dirname du env expand expr factor fmt fold groups head hostid id install
    join link ln logname ls md5sum mkdir mkfifo mktemp mv nice nl nohup nproc numfmt od paste pathchk
    pr printenv ptx readlink realpath rm rmdir seq sha1sum sha256sum sha512sum shuf sleep sort split
    stat stdbuf stty sum tac tail tee timeout touch tr truncate tsort tty uname unexpand uniq wc)
SYSTEM=(chrt choom findmnt flock getopt ionice ipcs lsblk lscpu lsns mountpoint namei nsenter prlimit
    rev setarch setsid taskset unshare whereis free pgrep pmap ps uptime vmstat w watch bash dpkg
    dpkg-query apt-get apt-cache getconf getent iconv locale find xargs grep sed diff cmp tar gzip xz)
TOOLS=(addr2line ar as c++filt gprof ld nm objcopy objdump ranlib readelf size strings strip gcc g++
    cpp gcov make git jq perl python3 sqlite3 xmllint troff pkg-config hyperfine curl wget gpg cmake
    psql gdb node java memcached)

# outcome COMMAND...: all that it writes, and its status.
outcome() {
    local status=0
    timeout -k 5 300 "$@" </dev/null 2>&1 3>&- || status=$?
    echo "status $status"
}

# each_way FUNCTION ARGUMENT...: calls it with UNDER set to each way of running a program. The
# program's errors join its output, apart from the harness's.
each_way() {
    local allocator leaks
    local -A checks=([system]=libgcc [mimalloc]=1)
    for allocator in $(four_allocators); do
        for leaks in --top=1 --leaks; do
            UNDER=(env MEMSYS_CHECK_STACKS="${checks[$allocator]:-0}" sh -c '"$@" 2>warnings' sh
                "$HARNESS" exec --json=report.json --allocator="$allocator" "$leaks"
                --error-exitcode=0 -- sh -c 'exec "$@" 2>&1' sh)
            rm -f report.json
            if ! "$@" || [ "$(jq '.misuse | length' report.json)" != 0 ]; then
                echo "${*:2}: not the same on $allocator, $leaks"
                cat warnings
                return 1
            fi
        done
    done
}

is_as_alone() {
    equal "$(outcome "${UNDER[@]}" "$@")" "$ALONE"
}

same() {
    ALONE=$(outcome "$@")
    contains "$ALONE" 'status 0'
    each_way is_as_alone "$@"
}

same_versions() {
    for program in "$@"; do
        same "$program" --version
    done
}

@test "the sweep has at least 150 different programs" {
    (($(printf '%s\n' "${COREUTILS[@]}" "${SYSTEM[@]}" "${TOOLS[@]}" | sort -u | wc -l) >= 150))
}

@test "coreutils" {
    same_versions "${COREUTILS[@]}"
}

@test "system programs" {
    same_versions "${SYSTEM[@]}"
}

@test "tools and runtimes" {
    same_versions "${TOOLS[@]}"
}

@test "java compiles and runs a threaded program" {
    cat >Job.java <<'END'
import java.util.stream.*;
public class Job {
    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 200000).parallel().mapToObj(Integer::toString)
            .collect(Collectors.groupingByConcurrent(String::length, Collectors.counting())).get(6));
    }
}
END
    same java -Xshare:auto -XX:TieredStopAtLevel=1 Job.java
}

@test "node runs generated code, a worker and a child" {
    same node -e '
        const {Worker} = require("worker_threads"), zlib = require("zlib");
        let size = 0;
        for (let i = 0; i < 300; i++) size += zlib.gzipSync(JSON.stringify({i, a: Array(i).fill(i)})).length;
        new Worker("require(`worker_threads`).parentPort.postMessage(6 * 7)", {eval: true}).on("message",
            answer => console.log(size, answer, require("child_process").execSync("echo child").toString()));'
}

@test "python3 with threads, extension modules, a timer signal and a pool of forks" {
    PYTHONMALLOC=malloc same /usr/bin/python3 -c '
import concurrent.futures as futures, ctypes, decimal, json, multiprocessing, signal, sqlite3
signal.signal(signal.SIGALRM, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
def work(n): return sqlite3.connect(":memory:").execute("select ?", [json.dumps(str(decimal.Decimal(n).sqrt()))]).fetchone()
print(list(futures.ThreadPoolExecutor(4).map(work, range(50)))[-1])
signal.setitimer(signal.ITIMER_REAL, 0)
with multiprocessing.get_context("fork").Pool(2) as pool: print(pool.map(work, range(4)))'
}

@test "perl, sqlite3, jq, git, g++, gdb, cmake, gpg, curl, sort and xz do real work" {
    seq 200000 >numbers
    echo 'message(STATUS "${CMAKE_VERSION}")' >script.cmake
    printf '#include <map>\nint main() { return std::map<int, int>{{1, 2}}.at(1); }\n' >map.cpp
    git init -q . && git add numbers && git -c user.name=a -c user.email=a@example.invalid commit -qm one
    same perl -MPOSIX -e '$h{$_ % 977} .= floor($_ / 3) for 1 .. 50000; print length $h{5}'
    same sqlite3 :memory: 'select count(distinct value % 977 || "x") from generate_series(1, 50000)'
    same jq -n '[range(5000) | {a: tostring}] | group_by(.a | length) | map(length)'
    same git log --stat
    same g++ -O1 -S -o - map.cpp
    same gdb -nx -batch -ex 'info line lose' -ex 'print nothing_here' -ex 'print 6 * 7' "$PRELOADED/undisturbed"
    same cmake -P script.cmake
    same gpg --no-options --homedir . --no-permission-warning --quiet --print-md sha256 numbers
    same curl --silent --range 0-99 "file://$PWD/numbers"
    same sh -c 'sort --parallel=2 -S 8M -r numbers | xz -1 -T2 --block-size=200k | cksum'
}

serves() {
    local port harness
    port=$(free_port)
    timeout -k 5 120 "${UNDER[@]}" memcached -u "$(id -un)" -l 127.0.0.1 -p "$port" -U 0 -t 4 -A >log 3>&- &
    harness=$!
    python3 - "$port" >answers <<'END'
import concurrent.futures, socket, sys, time
def connect():
    for _ in range(3000):
        try: return socket.create_connection(("127.0.0.1", int(sys.argv[1])), 60).makefile("rwb", 1 << 16)
        except ConnectionRefusedError: time.sleep(0.01)
def client(number):
    with connect() as server:
        for key in range(200):
            server.write(b"set %d.%d 0 0 %d noreply\r\n%s\r\n" % (number, key, 9 * key, b"x" * 9 * key))
        server.write(b"get %d.199\r\n" % number); server.flush()
        return int(server.readline().split()[3])
print(sum(concurrent.futures.ThreadPoolExecutor(8).map(client, range(16))))
with connect() as server: server.write(b"shutdown\r\n"); server.flush(); server.read()
END
    wait "$harness" && equal "$(<answers)" 28656
}

@test "a threaded server answers its clients and shuts down" {
    UNDER=(env)
    serves
    each_way serves
}
