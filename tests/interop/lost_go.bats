#!/usr/bin/env bats
# The scan on Go programs that call C.
# shellcheck source=tests/support/reach.bash
source "$BATS_TEST_DIRNAME/../support/reach.bash"

@test "a Go program loses what its C code has lost" {
    cat >main.go <<'END'
package main

// #include <stdlib.h>
// void *kept;
// static void work(void) { kept = malloc(100); for (int i = 0; i < 10; i++) { void *volatile p = malloc(4321); p = 0; } }
import "C"
import "os"
import "os/exec"

func main() {
	C.work()
	if len(os.Args) > 1 {
		exec.Command(os.Args[1]).Run()
	}
}
END
    go build -o program main.go
    run -1 counted --lost -- ./program
    reports '[.leaks.groups[] | select(.kind == "lost") | .bytes]' '[43210]'
    equal "$(by_valgrind ./program)" '43210 0'
    run counted --lost --budget-bytes=1MiB -- ./program "$PRELOADED/static"
    equal "$status $(jq '.not_counted | length' report.json)" '2 1'
}

@test "an object that Go has collected keeps no block, and a live one does" {
    cat >main.go <<'END'
package main

// #include <stdlib.h>
import "C"
import "fmt"
import "os"
import "runtime"

type wrapper struct{ text *C.char }

// Live objects lie between the dead ones, so that no page of them is free.
var wrappers, neighbours [1000]*wrapper

func main() {
	for i := range wrappers {
		wrappers[i], neighbours[i] = &wrapper{C.CString("123456789")}, &wrapper{}
	}
	if len(os.Args) > 1 {
		wrappers = [1000]*wrapper{}
	}
	runtime.GC()
	runtime.GC()
	fmt.Println(os.Getenv("GODEBUG"))
}
END
    go build -o program main.go
    GODEBUG=madvdontneed=1 run -0 counted --lost -- ./program
    contains "$output" clobberfree=1,madvdontneed=1
    for allocator in $(four_allocators); do
        run -1 counted --lost --allocator="$allocator" -- env GODEBUG=madvdontneed=1 ./program drop
        # An unset variable of a running goroutine can keep a few.
        reports '.leaks.lost_blocks > 990' true
    done
}

@test "the dead part of a goroutine's stack keeps no block" {
    cat >main.go <<'END'
package main

// #include <stdlib.h>
// #include <string.h>
import "C"
import "os"
import "runtime"

//go:noinline
func lose() { text := C.CString("abc"); C.strlen(text); C.strlen(text) }

//go:noinline
func descend(depth int) byte {
	var frame [1000]byte
	if frame[depth%1000] = 1; depth == 0 {
		lose()
		return 0
	}
	return descend(depth-1) + frame[depth%999]
}

func main() {
	switch os.Args[1] {
	case "returns":
		lose()
	case "exits":
		lose()
		os.Exit(0)
	case "exits_in_c":
		lose()
		C.exit(0)
	case "deep":
		descend(40000)
	case "workers":
		start := make(chan int)
		for i := 0; i < 200; i++ {
			go func() { lose(); <-start }()
		}
		for close(start); runtime.NumGoroutine() > 1; {
			runtime.Gosched()
		}
	}
}
END
    go build -ldflags=-s -o program main.go
    for way in returns exits exits_in_c deep; do
        run -1 counted --lost -- ./program $way
        reports .leaks.lost_bytes 4
    done
    run -1 counted --lost -- ./program workers
    reports '.leaks.lost_blocks > 190' true
}

@test "the live part keeps its blocks, whatever the goroutine is doing at the exit" {
    cat >main.go <<'END'
package main

// #include <stdlib.h>
// #include <unistd.h>
// extern void back(void);
// static void spin(void) { for (char *volatile own = malloc(1);;) *own = 1; }
// static void call_back(void) { void *volatile own = malloc(1); back(); free(own); }
import "C"
import "io"
import "os"
import "runtime"
import "runtime/pprof"
import "syscall"
import "time"

var garbage []byte

// Each frame has the only pointer to a block.
func hold(depth int, work func()) {
	block := C.malloc(40)
	if depth > 1 {
		hold(depth-1, work)
	} else {
		work()
	}
	C.free(block)
}

//export back
func back() { hold(10, func() { select {} }) }

func main() {
	pprof.StartCPUProfile(io.Discard) // for its signals
	jobs := []func(){
		func() {}, func() { time.Now() }, func() { syscall.Getppid() }, func() { select {} },
		func() { C.pause() }, func() { C.spin() }, func() { C.call_back() }, runtime.GC,
		func() { garbage = make([]byte, 100000) }, func() { hold(100, runtime.Gosched) },
	}
	begun := make(chan int)
	for _, job := range jobs {
		job := job
		go hold(30, func() {
			for begun <- 1; ; {
				hold(1, job)
			}
		})
		<-begun
	}
	time.Sleep(20 * time.Millisecond)
	block := C.malloc(1)
	os.Exit(0)
	C.free(block)
}
END
    go build -o program main.go
    for _ in {1..20}; do
        run counted --lost -- ./program
        reports '[.leaks | .lost_blocks, .indirect_blocks, .reachable_bytes >= 12000]' '[0,0,true]'
        equal "$status" 0
    done
}
