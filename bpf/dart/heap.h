/* SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
/* Reads Dart's heap. Objects move, so a name is copied at the hit that first needs it. */
#ifndef JITSNOOP_DART_HEAP_H
#define JITSNOOP_DART_HEAP_H

#include "bpf/aggregate.h"

#define UNREADABLE (-1)
#define LINE_LIMIT (1 << 20)

/* 0 if it cannot be read. */
static __always_inline __u64 read_sized(__u64 address, __u32 size)
{
	__u64 value = 0;

	target_read(&value, size, address);
	return value;
}

static __always_inline __u64 word_at(__u64 base, __s32 offset)
{
	return read_sized(base + offset, sizeof(__u64));
}

static __always_inline __s32 int_at(__u64 base, __s32 offset)
{
	return (__s32)read_sized(base + offset, sizeof(__s32));
}

/* 0 for what is no heap pointer. */
static __always_inline __s32 class_id(const struct reader_config *config, __u64 object)
{
	__u32 header;

	if (!(object & 1))
		return object ? 0 : UNREADABLE;
	header = int_at(object, DART_HEADER);
	return header ? (__s32)(header >> config->class_id_shift) : UNREADABLE;
}

/* The target's data contradicts the offsets of a part. Returns 0. */
VERIFIED_ONCE int part_fail(struct hit *hit, __u64 part)
{
	struct reader_config *config = hit ? hit_config(hit) : nullptr;

	if (!config || part >= DART_PART_COUNT)
		return 0;
	hit_lost(hit, LOST_FAILED_CHECK);
	config->off[part] = true;
	message_send(hit, DART_MESSAGE_PART_OFF, part, 0);
	return 0;
}

/* Whether an object is of the class that a part's offsets promise. */
static __always_inline bool class_check(struct hit *hit, __s32 found, __s32 expected, __u64 part)
{
	if (found == expected)
		return true;
	if (found == UNREADABLE)
		hit_lost(hit, LOST_UNREADABLE);
	else
		part_fail(hit, part);
	return false;
}

/* Puts a string into the message, at `used` of its bytes. Returns the new `used`, or -1. */
VERIFIED_ONCE int text_append(struct hit *hit, const struct reader_config *config, __u64 slot,
			      __u64 string, __u64 used)
{
	struct dart_names *names;
	struct dart_string head;
	struct dart_text *text;
	__u64 size;
	__s32 found;

	if (!hit || !config || slot >= DART_TEXT_COUNT ||
	    used > sizeof(names->bytes) - DART_TEXT_LIMIT)
		return -1;
	names = (struct dart_names *)hit->message.data;
	text = &names->texts[slot];
	*text = (struct dart_text){};
	if (!target_read(&head, sizeof(head), string + DART_HEADER))
		return (int)used;
	found = (__s32)(head.header >> config->class_id_shift);
	if (found != config->one_byte_string_cid && found != config->two_byte_string_cid)
		return -1;
	text->wide = found == config->two_byte_string_cid;
	size = head.length >> 1 << text->wide;
	if (size > DART_TEXT_LIMIT)
		size = DART_TEXT_LIMIT;
	if (!target_read(names->bytes + used, size, string + DART_HEADER + sizeof(head)))
		return (int)used;
	text->size = size;
	text->copied = true;
	return (int)(used + size);
}

static __always_inline struct dart_names *names_begin(struct hit *hit)
{
	__builtin_memset(hit->message.data, 0, offsetof(struct dart_names, bytes));
	return (struct dart_names *)hit->message.data;
}

static __always_inline bool names_send(struct hit *hit, __u32 kind, __u64 id, __u64 used)
{
	return message_send(hit, kind, id, offsetof(struct dart_names, bytes) + used);
}

struct line_search {
	__u64 starts;
	__u64 count;
	__u64 line;
	__u32 line_start;
	__u32 width;
	__u64 offset;
};

/* A function of its own, or the verifier of Linux 6.12 follows the search to every line. */
VERIFIED_ONCE int line_search_step(struct line_search *search, __u64 step)
{
	__u32 start;

	if (!search || search->line + step >= search->count)
		return true;
	start = read_sized(search->starts + (search->line + step) * search->width,
			   search->width == sizeof(__u16) ? sizeof(__u16) : sizeof(__u32));
	if (start && start <= search->offset) {
		search->line += step;
		search->line_start = start;
	}
	return start != 0;
}

/* Leaves `position` alone unless the offset lies in the script's source. */
VERIFIED_ONCE int position_find(const struct reader_config *config, __u64 script, __s32 offset,
				struct dart_position *position)
{
	struct line_search search = {.offset = offset};
	__u64 table;
	__u32 first;

	if (!config || !position || !script || offset < 0)
		return 0;
	table = word_at(script, config->script_line_starts);
	search.count = word_at(table, config->typed_data_length) >> 1; /* a Smi */
	search.starts = word_at(table, config->typed_data_data);
	if (search.count < 2 || search.count > LINE_LIMIT ||
	    !target_read(&first, sizeof(first), search.starts) || (__u16)first)
		return 0;
	/* The starts rise from 0, so their first four bytes tell how wide each is. */
	search.width = first ? sizeof(__u16) : sizeof(__u32);
#pragma nounroll
	for (__u64 step = LINE_LIMIT / 2; step; step /= 2)
		if (step < search.count && !line_search_step(&search, step))
			return 0;
	if (search.line + 1 < search.count) /* the last start is the end of the source */
		*position = (struct dart_position){search.line + 1, offset - search.line_start + 1};
	return 0;
}

struct home {
	__u64 class;
	__u64 script; /* 0 if it has none */
};

/* A function from a patch file or a mixin belongs to its class through a PatchClass. */
VERIFIED_ONCE int home_find(struct hit *hit, const struct reader_config *config, __u64 function,
			    struct home *home)
{
	__u64 owner;
	__s32 found;

	if (!hit || !config || !home)
		return false;
	owner = word_at(function, config->function_owner);
	found = class_id(config, owner);
	if (found == config->patch_class_cid) {
		home->script = word_at(owner, config->patch_class_script);
		owner = word_at(owner, config->patch_class_class);
		found = class_id(config, owner);
	} else {
		home->script = word_at(owner, config->class_script);
	}
	home->class = owner;
	if (class_id(config, home->script) != config->script_cid)
		home->script = 0;
	return class_check(hit, found, config->class_cid, DART_PART_NAMES);
}

/* A symbol's hash is in its header. A string that has none is known by its address. */
static __always_inline __u64 symbol_key(__u64 string)
{
	__u32 hash = string ? int_at(string, DART_HEADER + offsetof(struct dart_string, hash)) : 0;

	return hash ? hash : string;
}

/*
 * The id of a function, whose name is sent if it is new. It rests on the names, so that it holds
 * when the function moves, and in each isolate group that loads the same code.
 */
VERIFIED_ONCE __u64 function_id(struct hit *hit, const struct reader_config *config, __u64 function)
{
	__u64 name, class_name, url, id;
	struct home home = {};
	__s32 start;
	int used;

	if (!hit || !config || config->off[DART_PART_NAMES] ||
	    !home_find(hit, config, function, &home))
		return 0;
	name = word_at(function, config->function_name);
	class_name = word_at(home.class, config->class_name);
	url = home.script ? word_at(home.script, config->script_url) : 0;
	start = int_at(function, config->function_start);
	id = id_mix(id_mix(symbol_key(name), (__u64)start << 32), symbol_key(class_name));
	id = id_mix(id, symbol_key(url));
	if (!name_is_new(hit, NAME_FUNCTION, id))
		return id;

	position_find(config, home.script, start, &names_begin(hit)->position);
	used = text_append(hit, config, DART_TEXT_NAME, name, 0);
	used = text_append(hit, config, DART_TEXT_CLASS, class_name, used);
	used = text_append(hit, config, DART_TEXT_URL, url, used);
	if (used < 0)
		return part_fail(hit, DART_PART_NAMES);
	names_send(hit, NAME_FUNCTION, id, used);
	return id;
}

/* The function in a handle, or 0. */
static __always_inline __u64 function_in(struct hit *hit, const struct reader_config *config,
					 __u64 handle, __u64 part)
{
	__u64 function = word_at(handle, config->handle_object);

	return class_check(hit, class_id(config, function), config->function_cid, part) ? function
											: 0;
}

#endif
