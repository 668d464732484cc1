#pragma once

#include <xxhash.h>

// On x86 the library may have forms that use the processor's widest vectors. Their header renames
// the plain ones with macros, which Swift does not see.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

static inline void earshot_xxh3_update(XXH3_state_t *state, const void *bytes, size_t count) {
  XXH3_128bits_update(state, bytes, count);
}
