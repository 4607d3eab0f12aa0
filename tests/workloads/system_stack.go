// Spends its time on the system stack: in C, in the runtime, and in the vDSO.
package main

// static volatile long sink;
// __attribute__((noinline)) void c_spin(void) { for (long i = 0; i < 50000000; i++) sink += i; }
import "C"

import (
	"runtime"
	"time"
)

//go:noinline
func viaC() { C.c_spin() }

//go:noinline
func viaRuntime() {
	callers := make([]uintptr, 32)
	for i := 0; i < 200000; i++ {
		runtime.Callers(0, callers)
	}
}

//go:noinline
func viaVdso() {
	for i := 0; i < 1000000; i++ {
		time.Now()
	}
}

func main() {
	viaC()
	viaRuntime()
	viaVdso()
}
