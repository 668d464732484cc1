#pragma once

#include <jansson.h>

// JSON_REAL_PRECISION is a function-like macro, which Swift cannot import.
static inline size_t earshot_json_real_precision(int digits) { return JSON_REAL_PRECISION(digits); }
