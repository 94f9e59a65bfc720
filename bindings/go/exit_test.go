package torchtpu_test

import (
	"syscall"
	"testing"
	"time"
)

func TestAGoroutineMayExitDuringACompile(t *testing.T) {
	if !inChild(t, "TORCHTPU_CACHE_SIZE=0") {
		return
	}
	go func() {
		stream, s := open(t)
		s.Lgamma(s.Erfinv(s.Ones([]int{32, 32})))
		must(stream.Query())
		time.Sleep(5 * time.Millisecond)
		// The testing package refuses os.Exit(0), of which this is the rest.
		syscall.Exit(0)
	}()
	time.Sleep(time.Minute)
	t.Error("the process did not exit")
}
