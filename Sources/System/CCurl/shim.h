// libcurl's variadic calls and macros, as functions that Swift can import.
#pragma once

#include <curl/curl.h>
#include <stdbool.h>

static inline CURLcode earshot_curl_start(void) { return curl_global_init(CURL_GLOBAL_DEFAULT); }

static inline CURLcode earshot_curl_set_number(CURL *handle, CURLoption option, long value) {
  return curl_easy_setopt(handle, option, value);
}

static inline CURLcode earshot_curl_set_text(CURL *handle, CURLoption option, const char *value) {
  return curl_easy_setopt(handle, option, value);
}

static inline long earshot_curl_number(CURL *handle, CURLINFO info) {
  long value = 0;
  curl_easy_getinfo(handle, info, &value);
  return value;
}

static inline curl_socket_t earshot_curl_socket(CURL *handle) {
  curl_socket_t socket = CURL_SOCKET_BAD;
  curl_easy_getinfo(handle, CURLINFO_ACTIVESOCKET, &socket);
  return socket;
}

// Whether this build knows the system's folder of CA certificates, besides their bundle.
static inline bool earshot_curl_has_ca_folder(CURL *handle) {
  char *folder = NULL;
#if LIBCURL_VERSION_NUM >= 0x075400
  curl_easy_getinfo(handle, CURLINFO_CAPATH, &folder);
#endif
  return folder != NULL;
}

static inline curl_socket_t earshot_curl_open_socket(void *context, curlsocktype purpose,
                                                     struct curl_sockaddr *address) {
  return socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);
}

// A child process that inherited a socket would keep its connection open.
static inline CURLcode earshot_curl_close_sockets_on_exec(CURL *handle) {
  return curl_easy_setopt(handle, CURLOPT_OPENSOCKETFUNCTION, earshot_curl_open_socket);
}

// The result of the one transfer in `multi`, once it has ended.
static inline CURLcode earshot_curl_result(CURLM *multi) {
  int waiting = 0;
  CURLMsg *message = curl_multi_info_read(multi, &waiting);
  return message != NULL ? message->data.result : CURLE_FAILED_INIT;
}
