/* Figures and places as people read them. UNMEASURED and unknown things read "-" or "(unknown)". */
#ifndef JITSNOOP_WORDS_H
#define JITSNOOP_WORDS_H

#include "model/histogram.h"
#include "model/pool.h"

struct figure {
	char text[32];
};

struct phrase {
	char text[1024];
};

struct figure duration_figure(uint64_t ns);
struct figure bytes_figure(uint64_t bytes);
struct figure count_figure(uint64_t count);
struct figure percent_figure(uint64_t part, uint64_t whole);
struct phrase location_phrase(const struct place *at, bool whole_path);
struct phrase place_phrase(const struct place *at, bool whole_path);
/* As the runtime names it, whatever a source map says. */
struct phrase generated_phrase(const struct place *at);

/* Where a source map leads, or else the place itself, which may be nullptr. */
static inline const struct place *shown_place(const struct place *at)
{
	return at && at->original ? at->original : at;
}

/* The name in the original source, if a source map gives one. `at` may be nullptr. */
const char *function_name(const struct place *at);

/* For use as arguments: each string lives until the end of the statement. */
#define DURATION(ns) (duration_figure(ns).text)			/* 1.25 ms */
#define BYTES(bytes) (bytes_figure(bytes).text)			/* 640 KiB */
#define COUNT(count) (count_figure(count).text)			/* 12,345 */
#define PERCENT(part, whole) (percent_figure(part, whole).text) /* 12.5% */
#define LOCATION(at) (location_phrase(at, true).text)		/* /app/a.ts:3:14, or "" */
#define PLACE(at) (place_phrase(at, true).text)			/* parse (/app/a.ts:3:14) */
#define SHORT_PLACE(at) (place_phrase(at, false).text)		/* parse (a.ts:3) */
#define GENERATED_PLACE(at) (generated_phrase(at).text)

/* "s", unless the count is 1. */
static inline const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* The words and then the name; nothing if the name is nullptr. */
struct phrase optional(const char *words, const char *name);

#endif
