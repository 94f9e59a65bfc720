// A client that links nothing: it opens the library that its argument names, squares two numbers, and closes it.
#include "dlopen.h"

int main(int argc, char** argv) {
  if (argc != 2) {
    fputs("usage: dlopen LIBRARY\n", stderr);
    return 1;
  }
  open_library(argv[1]);
  BIND(stream_default);
  BIND(stream_release);
  BIND(tensor_from_host);
  BIND(tensor_to_host);
  BIND(tensor_release);
  BIND(op_find);
  BIND(op_call);

  float data[] = {3, 4};
  torchtpu_stream* stream;
  torchtpu_tensor *x, *square;
  const torchtpu_op* multiply;
  size_t count;
  check(stream_default(0, &stream));
  check(tensor_from_host(stream, TORCHTPU_DTYPE_FLOAT32, (int64_t[]){2}, 1, data, sizeof data, &x));
  check(op_find("mul.Tensor", &multiply));
  const torchtpu_arg arg = {.kind = TORCHTPU_ARG_TENSOR, .value.tensor = x};
  check(op_call(stream, multiply, (torchtpu_arg[]){arg, arg}, 2, NULL, &square, 1, &count));
  check(tensor_to_host(stream, square, TORCHTPU_DTYPE_FLOAT32, data, sizeof data));
  tensor_release(square);
  tensor_release(x);
  stream_release(stream);
  printf("%g %g\n", data[0], data[1]);

  // The library's threads are still there, so its code must be.
  dlclose(library);
  return dlopen(argv[1], RTLD_NOW | RTLD_NOLOAD) == NULL;
}
