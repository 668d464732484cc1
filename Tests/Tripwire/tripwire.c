// Preloaded into a test's gateway, to make one chosen step of its work on the disk go wrong.
// It is C because it stands in for functions of the C library. Tripwire.swift is the other half.
//
// The file that TRIPWIRE names is empty, or holds "ACTION COUNT STEP". From the first step of that
// name on (or from now, for "any") each step counts down, and the one that reaches 0 leaves its own
// name there. "kill" ends the process just before that step. "fill" counts only commits, and fails
// that one and all later ones as a full disk would.
//
// TRIPWIRE_DISK names what the disk lacks: "noreplace", "links" and "colons".

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(function) ((typeof(&function))dlsym(RTLD_NEXT, #function))

// A run of writes by one thread is one step.
static _Thread_local bool is_writing;

static int fail(int code) {
  errno = code;
  return -1;
}

// Returns whether the step is to fail.
static bool step(const char *name, bool is_commit) {
  bool is_write = is_commit || strcmp(name, "write") == 0;
  bool is_new = !(is_write && is_writing);
  is_writing = is_write;

  const char *path = getenv("TRIPWIRE");
  FILE *wire = path ? fopen(path, "r+e") : NULL;
  if (!wire) return false;
  flock(fileno(wire), LOCK_EX);
  char action[8] = "", first[8] = "";
  int count = -1;
  fscanf(wire, "%7s %d %7s", action, &count, first);
  bool kills = strcmp(action, "kill") == 0;
  bool has_begun = strcmp(first, "any") == 0 || strcmp(first, name) == 0;
  if (count > 0 && has_begun && is_new && (kills || is_commit)) {
    count--;
    rewind(wire);
    fprintf(wire, "%s %3d %-7s", action, count, count == 0 ? name : "any");
    fflush(wire);
  }
  if (count == 0 && kills) kill(getpid(), SIGKILL);
  fclose(wire);
  return count == 0 && is_commit;
}

static bool is_database(int file) {
  char link[32], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/earshot.db");
}

static bool lacks(const char *feature) {
  const char *lacking = getenv("TRIPWIRE_DISK");
  return lacking && strstr(lacking, feature);
}

static bool refuses(const char *name) { return strchr(name, ':') && lacks("colons"); }

ssize_t pwrite64(int file, const void *bytes, size_t count, off64_t offset) {
  bool is_commit = is_database(file);
  if (step(is_commit ? "commit" : "write", is_commit)) return fail(ENOSPC);
  return REAL(pwrite64)(file, bytes, count, offset);
}

ssize_t pwrite(int file, const void *bytes, size_t count, off_t offset) {
  return pwrite64(file, bytes, count, offset);
}

// Before the sync of a commit, that commit outlives a kill and nobody has heard of it.
#define SYNC(function)                                  \
  int function(int file) {                              \
    step(is_database(file) ? "report" : "sync", false); \
    return REAL(function)(file);                        \
  }
SYNC(fsync)
SYNC(fdatasync)
SYNC(syncfs)

int mkdirat(int folder, const char *name, mode_t mode) {
  step("mkdir", false);
  return refuses(name) ? fail(EINVAL) : REAL(mkdirat)(folder, name, mode);
}

int unlinkat(int folder, const char *name, int flags) {
  step("unlink", false);
  return REAL(unlinkat)(folder, name, flags);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
  step("link", false);
  return lacks("links") ? fail(EPERM) : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
  step("rename", false);
  // Another program takes this name between the look and the move.
  if (strcmp(to, "contested") == 0) mknodat(to_folder, to, S_IFREG | 0400, 0);
  if (lacks("noreplace") || refuses(to)) return fail(EINVAL);
  return REAL(renameat2)(from_folder, from, to_folder, to, flags);
}

int openat(int folder, const char *name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return refuses(name) ? fail(EINVAL) : REAL(openat)(folder, name, flags, mode);
}
