/* The text of a script. V8 counts positions in UTF-16 units from its start. */
#ifndef JITSNOOP_V8_SOURCE_TEXT_H
#define JITSNOOP_V8_SOURCE_TEXT_H

#include "target/image.h"
#include "target/process.h"

/* One of the first three says where it is. It is read in pieces, since it may be large. */
struct source_text {
	const struct process *process;
	const struct image *image;
	uint16_t *copy; /* malloc'd */
	uint64_t address;
	uint32_t width; /* 1 for Latin-1, 2 for UTF-16 */
	uint32_t length;
};

struct text_span {
	uint32_t from;
	uint32_t count; /* 0 if there is none */
};

/* What is kept of a text. */
struct outline {
	ARRAY(uint32_t) line_starts;
	struct text_span url; /* the values of its //# sourceURL= and sourceMappingURL= comments */
	struct text_span map_url;
};

/* Makes a copy of the bytes of a file, as Node would read them. */
void source_text_from_utf8(struct source_text *text, const char *bytes, size_t size);
/* The span in UTF-8, without blanks around it. nullptr if it cannot be read. Free it. */
char *source_text_word(const struct source_text *text, struct text_span span);

/* Fails past `line_limit` lines. */
int source_text_outline(const struct source_text *text, size_t line_limit, struct outline *outline);
/* Both count from 0. */
void outline_locate(const struct outline *outline, uint32_t position, uint32_t *line,
		    uint32_t *column);

/*
 * Where the function whose parameters start at `position` is given this name, which is ASCII; or
 * -1. Only such words as `= async function` may lie between.
 */
int64_t source_text_find_name(const struct source_text *text, uint32_t position, const char *name);

#endif
