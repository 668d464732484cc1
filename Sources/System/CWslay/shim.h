#pragma once

#include <string.h>
#include <wslay/wslay.h>

// Copies `count` bytes of a payload, from `offset` on, under its four-byte mask (RFC 6455, 5.3).
// wslay does this a byte at a time, which costs three seconds for each GiB that is relayed.
static inline void earshot_copy_masked(uint8_t *target, const uint8_t *source, size_t count,
                                       const uint8_t *key, size_t offset) {
  typedef uint8_t Block __attribute__((vector_size(64)));
  Block mask, block;
  size_t done = 0;
  for (size_t i = 0; i < sizeof mask; i++) mask[i] = key[(offset + i) % 4];
  for (; count - done >= sizeof block; done += sizeof block) {
    memcpy(&block, source + done, sizeof block);
    block ^= mask;
    memcpy(target + done, &block, sizeof block);
  }
  for (; done < count; done++) target[done] = source[done] ^ key[(offset + done) % 4];
}
