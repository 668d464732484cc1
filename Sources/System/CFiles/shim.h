// The file system calls that glibc declares only under _GNU_SOURCE.
#pragma once

#include <dirent.h>
#include <fcntl.h>
#include <linux/falloc.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/sendfile.h>
#include <sys/vfs.h>
#include <sys/utsname.h>

extern int earshot_renameat2(int from_folder, const char *from, int to_folder, const char *to,
                             unsigned flags) __asm__("renameat2");
extern int earshot_syncfs(int file) __asm__("syncfs");
extern int earshot_sync_file_range(int file, int64_t offset, int64_t count, unsigned flags)
    __asm__("sync_file_range");

static const unsigned EARSHOT_RENAME_NOREPLACE = 1;
static const unsigned EARSHOT_SYNC_FILE_RANGE_WRITE = 2;
static const int EARSHOT_O_PATH = __O_PATH;
static const int EARSHOT_SEEK_DATA = 3;
static const int EARSHOT_SEEK_HOLE = 4;
static const long EARSHOT_UTIME_OMIT = (1L << 30) - 2;

extern int earshot_fallocate(int file, int mode, int64_t offset, int64_t length)
    __asm__("fallocate64");

static inline int earshot_punch_hole(int file, int64_t offset, int64_t length) {
  return earshot_fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, length);
}

static inline long earshot_dirent_name_offset(void) { return offsetof(struct dirent, d_name); }

// The magic number of the file system that holds `file`, or 0.
static inline uint32_t earshot_file_system_type(int file) {
  struct statfs disk;
  return fstatfs(file, &disk) == 0 ? (uint32_t)disk.f_type : 0;
}
