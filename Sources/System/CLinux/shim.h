// The Linux interfaces that Swift's Glibc module leaves out.
#pragma once

#include <malloc.h>
#include <stddef.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>

// glibc declares these only under _GNU_SOURCE, which Swift's own import of it does not set.
extern int earshot_accept4(int socket, struct sockaddr *address, socklen_t *length, int flags)
    __asm__("accept4");

static inline int earshot_name_this_thread(const char *name) { return prctl(PR_SET_NAME, name); }

// The Swift runtime's hook for the jobs that would go to its pool of threads. For two pointers,
// Swift's calling convention is C's.
typedef void (*earshot_pool_hook)(void *job, void *original);
extern earshot_pool_hook swift_task_enqueueGlobal_hook;

static inline void earshot_divert_pool(earshot_pool_hook hook) {
  swift_task_enqueueGlobal_hook = hook;
}
