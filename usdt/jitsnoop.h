/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/*
 * Shows a compiler's work to jitsnoop. One file for C99 and C++11, with nothing to link and no
 * heap allocation. It works with gcc and clang on Linux, on x86-64 and arm64. Elsewhere, and with
 * JITSNOOP_DISABLE defined, every call is empty.
 *
 *	struct jitsnoop_compile c;
 *
 *	jitsnoop_compile_begin(&c, "optimizing", function, source, line);
 *	jitsnoop_phase_begin(&c, "regalloc");	// phases nest
 *	jitsnoop_alloc(&c, bytes);
 *	jitsnoop_free(&c, bytes);
 *	jitsnoop_phase_end(&c);
 *	jitsnoop_code(&c, "frame entry", bytes);	// machine code, by kind of instruction
 *	jitsnoop_compile_pause(&c);		// it waits in a queue ...
 *	jitsnoop_compile_resume(&c);		// ... until here
 *	jitsnoop_compile_osr(&c);		// it is for on-stack replacement
 *	jitsnoop_compile_end(&c, NULL);		// or why it bailed out; ends open phases
 *
 *	struct jitsnoop_frame frames[] = {{function, source, line, column}};	// innermost first
 *	jitsnoop_deopt("eager", "wrong type", frames, 1);	// or "lazy", or "osr" for a tier-up
 *
 * With no collector a call is a load and a branch; test jitsnoop_enabled() before you build a
 * costly name. With one, the calls write to the record, and a probe hands it over when the compile
 * begins, pauses, resumes or ends, when the record is full, and after about 5 ms or 1 MiB.
 *
 * The record needs no setting up and takes under 8 KiB. It stays at one address from begin to end.
 * Any thread may use it, but only one at a time. A null record is ignored. A name counts by its
 * text and has to live only as long as the call; a null name is "". Lines and columns count from
 * 1, and 0 is unknown. C++ also gets the scope guards at the end of this file.
 */
#ifndef JITSNOOP_H
#define JITSNOOP_H

#define JITSNOOP_MAX_NAME 255	 /* bytes; a longer name is cut */
#define JITSNOOP_MAX_SOURCE 1023 /* the same for a source */
#define JITSNOOP_MAX_DEPTH 16	 /* deeper phases are counted as lost */
#define JITSNOOP_MAX_FRAMES 32	 /* of more, the innermost ones and the outermost are kept */

#ifndef __bpf__
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#if !defined(JITSNOOP_DISABLE) &&                                                                  \
	!(defined(__linux__) && defined(__GNUC__) && defined(__LP64__) &&                          \
	  (defined(__x86_64__) || defined(__aarch64__)))
#define JITSNOOP_DISABLE
#endif
#endif

struct jitsnoop_frame {
	const char *function;
	const char *source;
	int line;
	int column;
};

/* Names that start with jitsnoop_priv or JITSNOOP_PRIV are not for callers. */
#ifndef JITSNOOP_DISABLE

/* The record's layout, which the collector reads. Any change to it needs a new version. */
#define JITSNOOP_PRIV_VERSION 1
#define JITSNOOP_PRIV_SWITCHES jitsnoop_priv_switches_1
#define JITSNOOP_PRIV_MAGIC (0x4a695400U + JITSNOOP_PRIV_VERSION)

#define JITSNOOP_PRIV_PHASES 40
#define JITSNOOP_PRIV_TAGS 32
#define JITSNOOP_PRIV_SIZES 64
#define JITSNOOP_PRIV_TEXT 1536 /* also the offset of a name that has been handed over */

#define JITSNOOP_PRIV_ACTIVE 1U
#define JITSNOOP_PRIV_WANTS_PHASES 2U
#define JITSNOOP_PRIV_WANTS_TAGS 4U
#define JITSNOOP_PRIV_PAUSED 8U
#define JITSNOOP_PRIV_OSR 16U
#define JITSNOOP_PRIV_HAS_MEMORY 32U
#define JITSNOOP_PRIV_HAS_CODE 64U

/* USDT semaphores: the kernel counts the attached probes in them. */
struct jitsnoop_priv_switches {
	uint16_t compiles;
	uint16_t phases;
	uint16_t tags;
	uint16_t version;
};

/* Ids are hashes of text, and never 0. Times are ticks of the cycle counter, without pauses. */
struct jitsnoop_priv_head {
	uint32_t flags;
	uint32_t magic;
	uint64_t tier;
	uint64_t function; /* its name, source and line */
	uint64_t owner;	   /* its name and source, which is all that a deopt knows of it */
	uint64_t bailout;
	uint64_t clock; /* at the last hand-over */
	uint64_t allocated;
	uint64_t allocated_before; /* the last hand-over */
	uint64_t held;
	uint64_t peak; /* since the innermost open phase began */
	uint64_t smallest;
	uint64_t largest;
	uint64_t code_bytes;
	uint32_t handovers;
	uint32_t depth;
	uint32_t too_deep; /* these four count from the last hand-over */
	uint32_t phase_count;
	uint32_t tag_count;
	uint32_t size_count;
	struct {
		uint16_t bucket;
		uint16_t count;
	} sizes[JITSNOOP_PRIV_SIZES];
};

struct jitsnoop_priv_name {
	uint64_t id;
	uint64_t offset; /* in the record's text */
};

struct jitsnoop_priv_open {
	struct jitsnoop_priv_name name;
	uint64_t began;
	uint64_t allocated;
	uint64_t held;
	uint64_t outer_peak;
	uint64_t inner_ticks;
	uint64_t inner_peak;
};

struct jitsnoop_priv_phase {
	struct jitsnoop_priv_name name;
	uint64_t parent;
	uint64_t began;
	uint64_t ticks;
	uint64_t self_ticks;
	uint64_t allocated;
	uint64_t peak;
	uint64_t self_peak;
	uint64_t abs_peak;
};

struct jitsnoop_priv_tag {
	struct jitsnoop_priv_name name;
	uint64_t count;
	uint64_t bytes;
};

struct jitsnoop_compile {
	struct jitsnoop_priv_head head;
	struct jitsnoop_priv_phase phases[JITSNOOP_PRIV_PHASES];
	struct jitsnoop_priv_open open[JITSNOOP_MAX_DEPTH];
	struct jitsnoop_priv_tag tags[JITSNOOP_PRIV_TAGS];
	char text[JITSNOOP_PRIV_TEXT];
	uint64_t text_used;
	uint64_t origin;	/* the counter's value at which the clock was 0 */
	uint8_t size_slot[504]; /* where in `sizes` a bucket last was */
};

enum jitsnoop_priv_kind {
	JITSNOOP_PRIV_EAGER,
	JITSNOOP_PRIV_LAZY,
	JITSNOOP_PRIV_TIER_UP
};

struct jitsnoop_priv_deopt {
	uint32_t kind;
	uint32_t magic;
	uint64_t site;
	uint64_t owner;
};

#else
struct jitsnoop_compile {
	char unused;
};
#endif

#if !defined(JITSNOOP_DISABLE) && !defined(__bpf__)

#ifdef __cplusplus
extern "C" {
#endif
/*
 * One for each executable or library. It starts a page, since the kernel counts in the first
 * writable mapping of the file's page, and lld lets two segments share one.
 */
extern volatile struct jitsnoop_priv_switches JITSNOOP_PRIV_SWITCHES;
__attribute__((weak, used, visibility("hidden"), section(".probes"), aligned(4096)))
/* NOLINTNEXTLINE(misc-definitions-in-headers) */
volatile struct jitsnoop_priv_switches JITSNOOP_PRIV_SWITCHES = {0, 0, 0, JITSNOOP_PRIV_VERSION};
#ifdef __cplusplus
}
#endif

#define JITSNOOP_PRIV_QUOTE(word) #word
#define JITSNOOP_PRIV_STRING(macro) JITSNOOP_PRIV_QUOTE(macro)

/* clang-format off */
#ifdef __x86_64__
/* Newer kernels probe the long nop without a trap. A 5-byte one would cost us the red zone. */
#define JITSNOOP_PRIV_NOP ".byte 0x90, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0"
#define JITSNOOP_PRIV_JUMP "jmp"
#define JITSNOOP_PRIV_REGISTER(x86, arm) x86
#define JITSNOOP_PRIV_OPERAND(x86, arm) "8@%%" x86
#else
#define JITSNOOP_PRIV_NOP "nop"
#define JITSNOOP_PRIV_JUMP "b"
#define JITSNOOP_PRIV_REGISTER(x86, arm) arm
#define JITSNOOP_PRIV_OPERAND(x86, arm) "8@" arm
#endif

/*
 * A probe site and its SystemTap note. `semaphore` is an offset in the switches. gold and lld
 * would drop what only a note points to, so a section with SHF_GNU_RETAIN points there as well.
 */
#define JITSNOOP_PRIV_SITE(name, semaphore, operands)                                              \
	"990: " JITSNOOP_PRIV_NOP "\n"                                                             \
	".pushsection .note.stapsdt, \"?\", \"note\"\n"                                            \
	".balign 4\n"                                                                              \
	".4byte 8, 992f - 991f, 3\n"                                                               \
	".asciz \"stapsdt\"\n"                                                                     \
	"991: .8byte 990b, _.stapsdt.base\n"                                                       \
	".8byte " JITSNOOP_PRIV_STRING(JITSNOOP_PRIV_SWITCHES) " + " #semaphore "\n"               \
	".asciz \"jitsnoop\", \"" name "\", \"" operands "\"\n"                                    \
	"992: .balign 4\n"                                                                         \
	".popsection\n"                                                                            \
	".pushsection .jitsnoop.keep, \"0x200002\", \"progbits\"\n"                                \
	".8byte 990b - ., _.stapsdt.base - .\n"                                                    \
	".8byte " JITSNOOP_PRIV_STRING(JITSNOOP_PRIV_SWITCHES) " - .\n"                            \
	".popsection\n"                                                                            \
	".ifndef _.stapsdt.base\n"                                                                 \
	".pushsection .stapsdt.base, \"aG\", \"progbits\", .stapsdt.base, comdat\n"                \
	".weak _.stapsdt.base\n"                                                                   \
	".hidden _.stapsdt.base\n"                                                                 \
	"_.stapsdt.base: .space 1\n"                                                               \
	".size _.stapsdt.base, 1\n"                                                                \
	".popsection\n"                                                                            \
	".endif\n"

/* Every probe has five operands, in the registers of a call's first five. */
#define JITSNOOP_PRIV_PROBE(name, a, b, c, d, e)                                                   \
	do {                                                                                       \
		register const void *arg0 __asm__(JITSNOOP_PRIV_REGISTER("rdi", "x0")) = (a);      \
		register const void *arg1 __asm__(JITSNOOP_PRIV_REGISTER("rsi", "x1")) = (b);      \
		register const void *arg2 __asm__(JITSNOOP_PRIV_REGISTER("rdx", "x2")) = (c);      \
		register const void *arg3 __asm__(JITSNOOP_PRIV_REGISTER("rcx", "x3")) = (d);      \
		register uint64_t arg4 __asm__(JITSNOOP_PRIV_REGISTER("r8", "x4")) = (e);          \
		__asm__ __volatile__(JITSNOOP_PRIV_SITE(name, 0,                                   \
				JITSNOOP_PRIV_OPERAND("rdi", "x0") " "                             \
				JITSNOOP_PRIV_OPERAND("rsi", "x1") " "                             \
				JITSNOOP_PRIV_OPERAND("rdx", "x2") " "                             \
				JITSNOOP_PRIV_OPERAND("rcx", "x3") " "                             \
				JITSNOOP_PRIV_OPERAND("r8", "x4"))                                 \
			: : "r"(arg0), "r"(arg1), "r"(arg2), "r"(arg3), "r"(arg4) : "memory");     \
	} while (0)

/* Two sites that never run: a collector attaches to them to raise their semaphores. */
#define JITSNOOP_PRIV_DETAIL_SITES()                                                               \
	__asm__ __volatile__(JITSNOOP_PRIV_JUMP " 993f\n"                                          \
		JITSNOOP_PRIV_SITE("want_phases", 2, "")                                           \
		JITSNOOP_PRIV_SITE("want_code", 4, "")                                             \
		"993:" : :)
/* clang-format on */

/* What runs only under a collector stays out of the caller's code. */
#ifdef __OPTIMIZE__
#define JITSNOOP_PRIV_OUTLINE static __attribute__((noinline, unused))
#else
#define JITSNOOP_PRIV_OUTLINE static inline /* or gcc emits it in files that do not call it */
#endif

static inline uint64_t jitsnoop_priv_counter(void)
{
#ifdef __x86_64__
	return __builtin_ia32_rdtsc();
#else
	uint64_t ticks;

	__asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
	return ticks;
#endif
}

/* A few milliseconds. */
static inline uint64_t jitsnoop_priv_long_ticks(void)
{
#ifdef __x86_64__
	return 1U << 24;
#else
	uint64_t frequency;

	__asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
	return frequency / 200;
#endif
}

/* The counters of two CPUs may differ a little, and a compiler may free more than it reported. */
static inline uint64_t jitsnoop_priv_less(uint64_t larger, uint64_t smaller)
{
	return larger > smaller ? larger - smaller : 0;
}

static inline uint64_t jitsnoop_priv_clock(const struct jitsnoop_compile *c)
{
	if (c->head.flags & JITSNOOP_PRIV_PAUSED)
		return c->head.clock;
	return jitsnoop_priv_less(jitsnoop_priv_counter(), c->origin);
}

static inline uint64_t jitsnoop_priv_mix(uint64_t hash, uint64_t word)
{
	__uint128_t product = hash ^ word;

	product *= 0x9e3779b97f4a7c15U;
	return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t jitsnoop_priv_hash(uint64_t hash, const char *text, size_t length)
{
	uint64_t word = 0;
	size_t at;

	hash = jitsnoop_priv_mix(hash, ~length);
	if (length < sizeof(word)) {
		for (at = 0; at < length; at++)
			word = word << 8 | (uint8_t)text[at];
	} else {
		for (at = 0; at + sizeof(word) < length; at += sizeof(word)) {
			memcpy(&word, text + at, sizeof(word));
			hash = jitsnoop_priv_mix(hash, word);
		}
		memcpy(&word, text + length - sizeof(word), sizeof(word));
	}
	return jitsnoop_priv_mix(hash, word) | 1;
}

JITSNOOP_PRIV_OUTLINE uint64_t jitsnoop_priv_id(uint64_t hash, const char *text)
{
	return jitsnoop_priv_hash(hash, text, text ? strlen(text) : 0);
}

static inline uint64_t jitsnoop_priv_position(int number)
{
	return number > 0 ? (uint64_t)number : 0;
}

static inline void jitsnoop_priv_empty(struct jitsnoop_compile *c)
{
	c->head.allocated_before = c->head.allocated;
	c->head.too_deep = c->head.phase_count = c->head.tag_count = c->head.size_count = 0;
	c->text_used = 0;
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_hand_over(struct jitsnoop_compile *c, uint32_t paused)
{
	uint32_t level;

	c->head.clock = jitsnoop_priv_clock(c);
	c->head.flags = (c->head.flags & ~JITSNOOP_PRIV_PAUSED) | paused;
	c->head.handovers++;
	JITSNOOP_PRIV_PROBE("compile_progress", c, NULL, NULL, NULL, 0);
	jitsnoop_priv_empty(c);
	for (level = 0; level < c->head.depth && level < JITSNOOP_MAX_DEPTH; level++)
		c->open[level].name.offset = JITSNOOP_PRIV_TEXT;
}

static inline void jitsnoop_priv_flush(struct jitsnoop_compile *c)
{
	jitsnoop_priv_hand_over(c, c->head.flags & JITSNOOP_PRIV_PAUSED);
}

static inline size_t jitsnoop_priv_length(const char *text)
{
	size_t length = strlen(text);

	return length < JITSNOOP_MAX_NAME ? length : JITSNOOP_MAX_NAME;
}

/* Copies a name into the record, perhaps after emptying it, and returns its offset. */
static inline uint64_t jitsnoop_priv_keep(struct jitsnoop_compile *c, const char *text,
					  size_t length)
{
	uint64_t offset;

	if (c->text_used + length >= JITSNOOP_PRIV_TEXT)
		jitsnoop_priv_flush(c);
	offset = c->text_used;
	c->text_used += length + 1;
	/* Not knowing the length's range, gcc calls memcpy, which beats its own `rep movs`. */
	__asm__("" : "+r"(length));
	memcpy(c->text + offset, text, length);
	c->text[offset + length] = 0;
	return offset;
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_begin(struct jitsnoop_compile *c, const char *tier,
					       const char *function, const char *source, int line)
{
	uint64_t position = jitsnoop_priv_position(line);

	JITSNOOP_PRIV_DETAIL_SITES();
	memset(&c->head, 0, sizeof(c->head));
	memset(c->size_slot, 0, sizeof(c->size_slot));
	c->text_used = 0;
	c->head.magic = JITSNOOP_PRIV_MAGIC;
	c->head.tier = jitsnoop_priv_id(0, tier);
	c->head.owner = jitsnoop_priv_id(jitsnoop_priv_id(0, function), source);
	c->head.function = jitsnoop_priv_mix(c->head.owner, position) | 1;
	c->head.smallest = ~c->head.largest;
	JITSNOOP_PRIV_PROBE("compile_begin", c, tier, function, source, position);
	/* Only now: a collector that has seen the begin has raised its switches by then. */
	c->head.flags = JITSNOOP_PRIV_ACTIVE |
			(JITSNOOP_PRIV_SWITCHES.phases ? JITSNOOP_PRIV_WANTS_PHASES : 0) |
			(JITSNOOP_PRIV_SWITCHES.tags ? JITSNOOP_PRIV_WANTS_TAGS : 0);
	c->origin = jitsnoop_priv_counter();
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_phase_begin(struct jitsnoop_compile *c, const char *name)
{
	const char *text = name ? name : "";
	size_t length = jitsnoop_priv_length(text);
	struct jitsnoop_priv_open *phase;

	if (c->head.depth >= JITSNOOP_MAX_DEPTH) {
		c->head.depth++;
		c->head.too_deep++;
		return;
	}
	phase = &c->open[c->head.depth];
	phase->name.offset = jitsnoop_priv_keep(c, text, length);
	phase->name.id = jitsnoop_priv_hash(0, text, length);
	phase->allocated = c->head.allocated;
	phase->held = c->head.held;
	phase->outer_peak = c->head.peak;
	phase->inner_ticks = phase->inner_peak = 0;
	c->head.peak = c->head.held;
	c->head.depth++;
	phase->began = jitsnoop_priv_clock(c);
	if (phase->began > c->head.clock + jitsnoop_priv_long_ticks())
		jitsnoop_priv_flush(c);
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_phase_end(struct jitsnoop_compile *c)
{
	struct jitsnoop_priv_phase *ended = &c->phases[c->head.phase_count];
	struct jitsnoop_priv_open *phase;

	if (!c->head.depth || --c->head.depth >= JITSNOOP_MAX_DEPTH)
		return;
	phase = &c->open[c->head.depth];
	ended->ticks = jitsnoop_priv_less(jitsnoop_priv_clock(c), phase->began);
	ended->self_ticks = jitsnoop_priv_less(ended->ticks, phase->inner_ticks);
	ended->name = phase->name;
	ended->parent = 0;
	ended->began = phase->began;
	ended->allocated = c->head.allocated - phase->allocated;
	ended->abs_peak = c->head.peak;
	ended->peak = c->head.peak - phase->held;
	ended->self_peak = jitsnoop_priv_less(ended->peak, phase->inner_peak);
	if (phase->outer_peak > c->head.peak)
		c->head.peak = phase->outer_peak;
	if (c->head.depth) {
		ended->parent = phase[-1].name.id;
		phase[-1].inner_ticks += ended->ticks;
		phase[-1].inner_peak += ended->peak;
	}
	if (++c->head.phase_count == JITSNOOP_PRIV_PHASES)
		jitsnoop_priv_flush(c);
}

/* The collector's histogram bucket: one for each size up to 16, then eight to an octave. */
static inline uint16_t jitsnoop_priv_bucket(uint64_t bytes)
{
	uint64_t shift = (uint64_t)(60 - __builtin_clzl((bytes - 1) | 8));

	return (uint16_t)(bytes ? 1 + shift * 8 + ((bytes - 1) >> shift) : 0);
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_alloc(struct jitsnoop_compile *c, uint64_t bytes)
{
	struct jitsnoop_priv_head *head = &c->head;
	uint16_t bucket = jitsnoop_priv_bucket(bytes);
	uint32_t slot = c->size_slot[bucket];

	head->allocated += bytes;
	head->held += bytes;
	if (head->held > head->peak)
		head->peak = head->held;
	if (bytes < head->smallest)
		head->smallest = bytes;
	if (bytes > head->largest)
		head->largest = bytes;
	if (slot >= head->size_count || head->sizes[slot].bucket != bucket) {
		slot = head->size_count++;
		c->size_slot[bucket] = (uint8_t)slot;
		head->sizes[slot].bucket = bucket;
		head->sizes[slot].count = 0;
		head->flags |= JITSNOOP_PRIV_HAS_MEMORY;
	}
	if (++head->sizes[slot].count == 0xffff || head->size_count == JITSNOOP_PRIV_SIZES ||
	    head->allocated - head->allocated_before > 1U << 20)
		jitsnoop_priv_flush(c);
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_tally(struct jitsnoop_compile *c, const char *name,
					       uint64_t bytes)
{
	const char *text = name ? name : "";
	size_t length = jitsnoop_priv_length(text);
	struct jitsnoop_priv_tag tag = {{jitsnoop_priv_hash(0, text, length), 0}, 1, bytes};
	uint32_t slot;

	for (slot = 0; slot < c->head.tag_count; slot++) {
		if (c->tags[slot].name.id == tag.name.id) {
			c->tags[slot].count++;
			c->tags[slot].bytes += bytes;
			return;
		}
	}
	if (slot == JITSNOOP_PRIV_TAGS)
		jitsnoop_priv_flush(c);
	tag.name.offset = jitsnoop_priv_keep(c, text, length);
	c->tags[c->head.tag_count++] = tag;
}

static inline void jitsnoop_priv_resume(struct jitsnoop_compile *c)
{
	jitsnoop_priv_hand_over(c, 0);
	c->origin = jitsnoop_priv_counter() - c->head.clock;
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_end(struct jitsnoop_compile *c, const char *bailout)
{
	if (c->head.flags & JITSNOOP_PRIV_PAUSED)
		jitsnoop_priv_resume(c);
	while (c->head.depth)
		jitsnoop_priv_phase_end(c);
	c->head.clock = jitsnoop_priv_clock(c);
	c->head.bailout = bailout ? jitsnoop_priv_id(0, bailout) : 0;
	c->head.handovers++;
	JITSNOOP_PRIV_PROBE("compile_end", c, bailout, NULL, NULL, 0);
	c->head.flags = 0;
}

JITSNOOP_PRIV_OUTLINE void jitsnoop_priv_report(const char *kind, const char *reason,
						const struct jitsnoop_frame *frames, size_t count)
{
	struct jitsnoop_priv_deopt deopt = {JITSNOOP_PRIV_EAGER, JITSNOOP_PRIV_MAGIC, 0, 0};
	size_t at;

	if (kind && !strcmp(kind, "lazy"))
		deopt.kind = JITSNOOP_PRIV_LAZY;
	if (kind && !strcmp(kind, "osr"))
		deopt.kind = JITSNOOP_PRIV_TIER_UP;
	deopt.site = jitsnoop_priv_id(jitsnoop_priv_id(0, kind), reason);
	for (at = 0; frames && at < count; at++) {
		uint64_t position = jitsnoop_priv_position(frames[at].line) << 32 |
				    jitsnoop_priv_position(frames[at].column);

		deopt.owner = jitsnoop_priv_id(jitsnoop_priv_id(0, frames[at].function),
					       frames[at].source);
		deopt.site = jitsnoop_priv_mix(deopt.site, deopt.owner);
		deopt.site = jitsnoop_priv_mix(deopt.site, position) | 1;
	}
	JITSNOOP_PRIV_PROBE("deopt", &deopt, kind, reason, frames, at);
}

#define JITSNOOP_PRIV_HAS(c, flag) __builtin_expect((c) && ((c)->head.flags & (flag)), 0)

static inline int jitsnoop_enabled(void)
{
	return __builtin_expect(JITSNOOP_PRIV_SWITCHES.compiles, 0) != 0;
}

static inline void jitsnoop_compile_begin(struct jitsnoop_compile *c, const char *tier,
					  const char *function, const char *source, int line)
{
	if (c && jitsnoop_enabled())
		jitsnoop_priv_begin(c, tier, function, source, line);
	else if (c)
		c->head.flags = 0;
}

static inline void jitsnoop_compile_end(struct jitsnoop_compile *c, const char *bailout)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_ACTIVE))
		jitsnoop_priv_end(c, bailout);
}

static inline void jitsnoop_compile_pause(struct jitsnoop_compile *c)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_ACTIVE))
		jitsnoop_priv_hand_over(c, JITSNOOP_PRIV_PAUSED);
}

static inline void jitsnoop_compile_resume(struct jitsnoop_compile *c)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_PAUSED))
		jitsnoop_priv_resume(c);
}

static inline void jitsnoop_compile_osr(struct jitsnoop_compile *c)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_ACTIVE))
		c->head.flags |= JITSNOOP_PRIV_OSR;
}

static inline void jitsnoop_phase_begin(struct jitsnoop_compile *c, const char *name)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_WANTS_PHASES))
		jitsnoop_priv_phase_begin(c, name);
}

static inline void jitsnoop_phase_end(struct jitsnoop_compile *c)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_WANTS_PHASES))
		jitsnoop_priv_phase_end(c);
}

static inline void jitsnoop_alloc(struct jitsnoop_compile *c, size_t bytes)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_ACTIVE))
		jitsnoop_priv_alloc(c, bytes);
}

static inline void jitsnoop_free(struct jitsnoop_compile *c, size_t bytes)
{
	if (JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_ACTIVE))
		c->head.held = jitsnoop_priv_less(c->head.held, bytes);
}

static inline void jitsnoop_code(struct jitsnoop_compile *c, const char *tag, size_t bytes)
{
	if (!JITSNOOP_PRIV_HAS(c, JITSNOOP_PRIV_ACTIVE))
		return;
	c->head.flags |= JITSNOOP_PRIV_HAS_CODE;
	c->head.code_bytes += bytes;
	if (c->head.flags & JITSNOOP_PRIV_WANTS_TAGS)
		jitsnoop_priv_tally(c, tag, bytes);
}

static inline void jitsnoop_deopt(const char *kind, const char *reason,
				  const struct jitsnoop_frame *frames, size_t count)
{
	if (jitsnoop_enabled())
		jitsnoop_priv_report(kind, reason, frames, count);
}

#elif defined(JITSNOOP_DISABLE)

static inline int jitsnoop_enabled(void)
{
	return 0;
}

static inline void jitsnoop_compile_begin(struct jitsnoop_compile *c, const char *tier,
					  const char *function, const char *source, int line)
{
	(void)c, (void)tier, (void)function, (void)source, (void)line;
}

static inline void jitsnoop_compile_end(struct jitsnoop_compile *c, const char *bailout)
{
	(void)c, (void)bailout;
}

static inline void jitsnoop_compile_pause(struct jitsnoop_compile *c)
{
	(void)c;
}

static inline void jitsnoop_compile_resume(struct jitsnoop_compile *c)
{
	(void)c;
}

static inline void jitsnoop_compile_osr(struct jitsnoop_compile *c)
{
	(void)c;
}

static inline void jitsnoop_phase_begin(struct jitsnoop_compile *c, const char *name)
{
	(void)c, (void)name;
}

static inline void jitsnoop_phase_end(struct jitsnoop_compile *c)
{
	(void)c;
}

static inline void jitsnoop_alloc(struct jitsnoop_compile *c, size_t bytes)
{
	(void)c, (void)bytes;
}

static inline void jitsnoop_free(struct jitsnoop_compile *c, size_t bytes)
{
	(void)c, (void)bytes;
}

static inline void jitsnoop_code(struct jitsnoop_compile *c, const char *tag, size_t bytes)
{
	(void)c, (void)tag, (void)bytes;
}

static inline void jitsnoop_deopt(const char *kind, const char *reason,
				  const struct jitsnoop_frame *frames, size_t count)
{
	(void)kind, (void)reason, (void)frames, (void)count;
}

#endif

#ifdef __cplusplus
/* clang-format off */
namespace jitsnoop {

/* A record that ends its compile with the scope, unless jitsnoop_compile_end() came first. */
struct compile_scope : jitsnoop_compile {
	compile_scope(const char *tier, const char *function, const char *source, int line)
	{
		jitsnoop_compile_begin(this, tier, function, source, line);
	}
	~compile_scope() { jitsnoop_compile_end(this, nullptr); }
	compile_scope(const compile_scope &) = delete;
	compile_scope &operator=(const compile_scope &) = delete;
};

class phase_scope {
public:
	phase_scope(jitsnoop_compile *c, const char *name) : compile(c)
	{
		jitsnoop_phase_begin(c, name);
	}
	~phase_scope() { jitsnoop_phase_end(compile); }
	phase_scope(const phase_scope &) = delete;
	phase_scope &operator=(const phase_scope &) = delete;

private:
	jitsnoop_compile *compile;
};

} /* namespace jitsnoop */
/* clang-format on */
#endif

#endif
