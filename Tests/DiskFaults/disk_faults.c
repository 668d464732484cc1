// Preloaded into a test's gateway, to make one chosen step of its work on the disk go wrong.
// It is C because it stands in for functions of the C library. DiskFaultInjector.swift arms it.
//
// The file that DISK_FAULT names is empty, or holds "ACTION COUNT STEP". From the first step of that
// name on (or from now, for "any") each step counts down, and the one that reaches 0 leaves its own
// name there. "kill" ends the process just before that step. "fill" counts only commits, and fails
// that one and all later ones as a full disk would. "spoil" stands alone: each sync of a received file
// then fails, and its last byte is lost, as on a disk that reports a failed write only late.
//
// DISK_LACKS names what the disk lacks: "noreplace", "links" of both kinds, "colons", and odd
// "seconds" in dates. With "fsync" or "close" it is like a FUSE disk, which syncfs does not reach,
// and that call fails for files named *.bad. With "threads" the system gives the process only ten.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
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

  const char *path = getenv("DISK_FAULT");
  FILE *control = path ? fopen(path, "r+e") : NULL;
  if (!control) return false;
  flock(fileno(control), LOCK_EX);
  char action[8] = "", first[8] = "";
  int count = -1;
  fscanf(control, "%7s %d %7s", action, &count, first);
  bool kills = strcmp(action, "kill") == 0;
  bool has_begun = strcmp(first, "any") == 0 || strcmp(first, name) == 0;
  if (count > 0 && has_begun && is_new && (kills || is_commit)) {
    count--;
    rewind(control);
    fprintf(control, "%s %3d %-7s", action, count, count == 0 ? name : "any");
    fflush(control);
  }
  if (count == 0 && kills) kill(getpid(), SIGKILL);
  fclose(control);
  return count == 0 && is_commit;
}

static bool path_has(int file, const char *part) {
  char link[32], path[4096] = "";
  snprintf(link, sizeof link, "/proc/self/fd/%d", file);
  return readlink(link, path, sizeof path - 1) > 0 && strstr(path, part);
}

static bool is_database(int file) { return path_has(file, "/earshot.db"); }

static bool lacks(const char *feature) {
  const char *lacking = getenv("DISK_LACKS");
  return lacking && strstr(lacking, feature);
}

static bool fails_late(const char *call, int file) { return lacks(call) && path_has(file, ".bad"); }

static bool spoils(int file) {
  const char *path = getenv("DISK_FAULT");
  FILE *control = path ? fopen(path, "re") : NULL;
  if (!control) return false;
  char action[8] = "", last = 0;
  fscanf(control, "%7s", action);
  fclose(control);
  struct stat status;
  if (strcmp(action, "spoil") != 0 || !path_has(file, "/downloads/") || fstat(file, &status) != 0 ||
      pread(file, &last, 1, status.st_size - 1) != 1) {
    return false;
  }
  last = ~last;
  return REAL(pwrite64)(file, &last, 1, status.st_size - 1) == 1;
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
    if (fails_late(#function, file)) return fail(EIO);  \
    if (spoils(file)) return fail(EIO);                 \
    return REAL(function)(file);                        \
  }
SYNC(fsync)
SYNC(fdatasync)
SYNC(syncfs)

int close(int file) {
  bool fails = fails_late("close", file);
  int result = REAL(close)(file);
  return fails ? fail(EIO) : result;
}

int fstatfs(int file, struct statfs *disk) {
  int result = REAL(fstatfs)(file, disk);
  if (lacks("fsync") || lacks("close")) disk->f_type = FUSE_SUPER_MAGIC;
  return result;
}

int pthread_create(pthread_t *thread, const pthread_attr_t *options, void *(*run)(void *),
                   void *argument) {
  struct stat threads;
  // The folder has a link for each thread, and two more.
  if (lacks("threads") && stat("/proc/self/task", &threads) == 0 && threads.st_nlink >= 12) {
    return EAGAIN;
  }
  return REAL(pthread_create)(thread, options, run, argument);
}

int mkdirat(int folder, const char *name, mode_t mode) {
  step("mkdir", false);
  return refuses(name) ? fail(ENOENT) : REAL(mkdirat)(folder, name, mode);
}

int unlinkat(int folder, const char *name, int flags) {
  step("unlink", false);
  return REAL(unlinkat)(folder, name, flags);
}

int linkat(int from_folder, const char *from, int to_folder, const char *to, int flags) {
  step("link", false);
  return lacks("links") ? fail(EPERM) : REAL(linkat)(from_folder, from, to_folder, to, flags);
}

int symlinkat(const char *target, int folder, const char *name) {
  return lacks("links") ? fail(EPERM) : REAL(symlinkat)(target, folder, name);
}

int futimens(int file, const struct timespec times[2]) {
  if (!times || !lacks("seconds")) return REAL(futimens)(file, times);
  struct timespec rounded[2] = {times[0], {.tv_sec = times[1].tv_sec & ~1L}};
  return REAL(futimens)(file, rounded);
}

int renameat2(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
  step("rename", false);
  // Another program takes this name between the look and the move.
  if (strcmp(to, "contested") == 0) mknodat(to_folder, to, S_IFREG | 0400, 0);
  if (refuses(to)) return fail(ENOENT);
  if (flags && lacks("noreplace")) return fail(EINVAL);
  return REAL(renameat2)(from_folder, from, to_folder, to, flags);
}

int openat(int folder, const char *name, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return refuses(name) ? fail(ENOENT) : REAL(openat)(folder, name, flags, mode);
}
