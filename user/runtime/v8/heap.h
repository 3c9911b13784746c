/* V8's heap as the module sees it: its layout, and the strings in it. */
#ifndef JITSNOOP_V8_HEAP_H
#define JITSNOOP_V8_HEAP_H

#include "bpf/v8/heap_layout.h"
#include "target/process.h"

struct v8_build;

/* Fills in config.heap. On failure functions have no names. */
int v8_heap_study(struct v8_build *build);

/* Where the characters of a script's source are now. Fails if the script has moved or is gone. */
int v8_heap_find_source(const struct process *process, const struct v8_heap_layout *layout,
			const struct v8_script_sighting *sighting, struct v8_string_walk *found);

/* The UTF-16 of a string in a message. `units` has room for `size`. Returns how many it got. */
size_t v8_pieces_decode(const uint8_t *pieces, size_t size, uint16_t *units);
/* The same in UTF-8, with dots behind one that is cut. Free it. */
char *v8_pieces_text(const uint8_t *pieces, size_t size, bool is_cut);

#endif
