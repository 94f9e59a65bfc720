// What the clients that link nothing share.
#ifndef DLOPEN_H
#define DLOPEN_H

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <torchtpu/torchtpu.h>

static void* library;

static void open_library(const char* path) {
  if ((library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
}

static void* symbol(const char* name) {
  void* found = dlsym(library, name);
  if (found == NULL) {
    fprintf(stderr, "%s\n", dlerror());
    exit(1);
  }
  return found;
}

// C99 has no cast from an object's pointer to a function's.
#define BIND(name)                   \
  __typeof__(torchtpu_##name)* name; \
  memcpy(&name, &(void*){symbol("torchtpu_" #name)}, sizeof name)

static void check(torchtpu_error* error) {
  BIND(error_message);
  if (error != NULL) {
    fprintf(stderr, "%s\n", error_message(error));
    exit(1);
  }
}

#endif
