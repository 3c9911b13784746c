/* dartvm is stripped. The SDK ships the names of its functions beside it, in dartvm.sym. */
#ifndef JITSNOOP_DART_SYMBOL_TABLE_H
#define JITSNOOP_DART_SYMBOL_TABLE_H

#include "target/symbols.h"

#define DART_SYMBOL_TABLE_LIMIT (16 << 20)

/*
 * Adds the VM's own functions, less their "dart::". The table has no build id, so it
 * is taken only if each of them lies exactly where the image's own unwind table has a function.
 */
int dart_symbols_parse(struct symbols *symbols, struct image *image, const uint8_t *table,
		       size_t size);

#endif
