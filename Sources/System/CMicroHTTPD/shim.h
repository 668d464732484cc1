// libmicrohttpd's variadic calls, and the kernel interfaces that tell about its clients.
#pragma once

#include <microhttpd.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>

// The library's own decoding turns %2F into a separator and cuts a path short at %00.
static inline size_t earshot_mhd_keep_escapes(void *context, struct MHD_Connection *connection,
                                              char *text) {
  return strlen(text);
}

static inline struct MHD_Daemon *
earshot_mhd_start(size_t memory, unsigned idle_seconds, void *context,
                  MHD_NotifyConnectionCallback on_connection,
                  MHD_AccessHandlerCallback on_request, MHD_RequestCompletedCallback on_completed) {
  return MHD_start_daemon(
      MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_NO_LISTEN_SOCKET | MHD_ALLOW_SUSPEND_RESUME |
          MHD_ALLOW_UPGRADE,
      0, NULL, NULL, on_request, context,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, memory,
      MHD_OPTION_CONNECTION_LIMIT, ~0u,
      MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds,
      MHD_OPTION_NOTIFY_CONNECTION, on_connection, context,
      MHD_OPTION_NOTIFY_COMPLETED, on_completed, context,
      MHD_OPTION_UNESCAPE_CALLBACK, earshot_mhd_keep_escapes, NULL,
      MHD_OPTION_END);
}

// Glibc declares accept4 only under _GNU_SOURCE.
static inline int earshot_accept_client(int listener) {
  return (int)syscall(SYS_accept4, listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

static inline int earshot_mhd_socket(struct MHD_Connection *connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

static inline void *earshot_mhd_socket_context(struct MHD_Connection *connection) {
  return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static inline void earshot_mhd_set_timeout(struct MHD_Connection *connection, unsigned seconds) {
  MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT, seconds);
}

static inline void earshot_mhd_close_upgraded(struct MHD_UpgradeResponseHandle *handle) {
  MHD_upgrade_action(handle, MHD_UPGRADE_ACTION_CLOSE);
}

// Swift names these differently, or not at all, from one version of the header to the next.
static const enum MHD_Result earshot_mhd_yes = MHD_YES;
static const enum MHD_Result earshot_mhd_no = MHD_NO;
static const enum MHD_ConnectionNotificationCode earshot_mhd_started = MHD_CONNECTION_NOTIFY_STARTED;
static const enum MHD_ValueKind earshot_mhd_query = MHD_GET_ARGUMENT_KIND;
static const enum MHD_ValueKind earshot_mhd_headers = MHD_HEADER_KIND;
static const enum MHD_ResponseMemoryMode earshot_mhd_copy = MHD_RESPMEM_MUST_COPY;
static const uint64_t earshot_mhd_size_unknown = MHD_SIZE_UNKNOWN;
static const ssize_t earshot_mhd_end_of_stream = MHD_CONTENT_READER_END_OF_STREAM;
static const ssize_t earshot_mhd_end_with_error = MHD_CONTENT_READER_END_WITH_ERROR;

struct earshot_socket_question {
  struct nlmsghdr header;
  struct inet_diag_req_v2 body;
};

struct earshot_socket_answer {
  struct nlmsghdr header;
  struct inet_diag_msg body;
};
