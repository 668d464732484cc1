#pragma once

#include <sqlite3.h>

// SQLITE_TRANSIENT is a cast in a macro, which Swift cannot import.
static inline sqlite3_destructor_type earshot_sqlite_transient(void) { return SQLITE_TRANSIENT; }
