// The variadic calls that an HTTP request needs beyond a bare connection.
#pragma once

#include <curl/curl.h>

static inline void earshot_curl_set_size(CURL *handle, CURLoption option, curl_off_t size) {
  curl_easy_setopt(handle, option, size);
}

static inline void earshot_curl_set_pointer(CURL *handle, CURLoption option, const void *pointer) {
  curl_easy_setopt(handle, option, pointer);
}

static inline void earshot_curl_set_callback(CURL *handle, CURLoption option,
                                             curl_read_callback callback) {
  curl_easy_setopt(handle, option, callback);
}

static inline void earshot_curl_ask_before_sending(CURL *handle, curl_prereq_callback callback) {
  curl_easy_setopt(handle, CURLOPT_PREREQFUNCTION, callback);
}
