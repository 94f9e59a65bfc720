// A process exits during its first compile, which is when the compiler makes its globals.
//
//   exit LIBRARY LOADER EXITER MICROSECONDS
//
// LOADER is the thread that opens and uses the library, and EXITER the one that exits: "main" or "other".
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdbool.h>
#include <time.h>

#include "dlopen.h"

static char** arguments;

static void* start_compiling(void* unused) {
  open_library(arguments[1]);
  BIND(stream_default);
  BIND(stream_query);
  BIND(tensor_from_host);
  BIND(op_find);
  BIND(op_call);

  static float data[32 * 32];
  torchtpu_stream* stream;
  torchtpu_tensor* x;
  check(stream_default(0, &stream));
  check(tensor_from_host(stream, TORCHTPU_DTYPE_FLOAT32, (int64_t[]){32, 32}, 2, data, sizeof data, &x));
  const char* names[] = {"tanh", "erfinv", "lgamma", "digamma"};
  for (size_t at = 0, count; at < sizeof names / sizeof *names; ++at) {
    const torchtpu_op* op;
    check(op_find(names[at], &op));
    check(op_call(stream, op, &(torchtpu_arg){.kind = TORCHTPU_ARG_TENSOR, .value.tensor = x}, 1, NULL, &x, 1, &count));
  }
  check(stream_query(stream, &(bool){false}));
  return unused;
}

static void* leave(void* unused) {
  (void)unused;
  nanosleep(&(struct timespec){.tv_nsec = 1000 * atol(arguments[4])}, NULL);
  puts("leaving");
  exit(7);
}

static void run_on(const char* name, void* (*work)(void*)) {
  pthread_t thread;
  if (strcmp(name, "main") == 0) {
    work(NULL);
  } else if (pthread_create(&thread, NULL, work, NULL) == 0) {
    pthread_join(thread, NULL);
  }
}

int main(int argc, char** argv) {
  arguments = argv;
  if (argc == 5) {
    run_on(argv[2], start_compiling);
    run_on(argv[3], leave);
  }
  return 1;
}
