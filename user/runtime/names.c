#include "runtime/names.h"

#include <string.h>

/* Ids are often small numbers or addresses, which one multiplication spreads well enough. */
#define HASH_FUNCTION(key, length, hash)                                                           \
	((hash) = (*(const uint64_t *)(key)*0x9e3779b97f4a7c15ULL) >> 32)
#include <uthash.h>

#define LOOK_AHEAD 8

struct name {
	uint64_t id;
	union {
		const char *text;
		const struct place *place;
		struct deopt_row *deopt;
	};
	struct name *asked_later;
	UT_hash_handle hh;
};

struct names {
	struct pool *pool;
	size_t limit;
	struct name *asked[LOOK_AHEAD]; /* the last functions, in a ring */
	size_t calls;
	struct name *by_kind[NAME_PRIVATE];
};

struct names *names_new(struct pool *pool, size_t limit)
{
	struct names *names = must_alloc(sizeof(*names));

	names->pool = pool_ref(pool);
	names->limit = limit;
	return names;
}

void names_free(struct names *names)
{
	if (!names)
		return;
	for (int kind = 0; kind < NAME_PRIVATE; kind++) {
		struct name *name = names->by_kind[kind];

		HASH_CLEAR(hh, names->by_kind[kind]);
		for (struct name *next; name; name = next) {
			next = name->hh.next;
			if (kind == NAME_DEOPT) {
				ARRAY_FREE(&name->deopt->frames);
				free(name->deopt);
			}
			free(name);
		}
	}
	pool_unref(names->pool);
	free(names);
}

static struct name *find(const struct names *names, enum name_kind kind, uint64_t id)
{
	struct name *name;

	HASH_FIND(hh, names->by_kind[kind], &id, sizeof(id), name);
	return name;
}

/* NULL if the id is new and there is no room. */
static struct name *find_or_add(struct names *names, enum name_kind kind, uint64_t id)
{
	struct name *name = find(names, kind, id);

	if (name || HASH_COUNT(names->by_kind[kind]) >= names->limit)
		return name;
	name = must_alloc(sizeof(*name));
	name->id = id;
	HASH_ADD(hh, names->by_kind[kind], id, sizeof(id), name);
	return name;
}

void names_put_text(struct names *names, enum name_kind kind, uint64_t id, const char *text,
		    size_t length)
{
	struct name *name = kind < NAME_FUNCTION ? find_or_add(names, kind, id) : NULL;

	if (name)
		name->text = pool_text_n(names->pool, text, length);
}

void names_put_function(struct names *names, uint64_t id, const struct place *place)
{
	struct name *name = find_or_add(names, NAME_FUNCTION, id);

	if (name)
		name->place = pool_place(names->pool, place);
}

void names_put_deopt(struct names *names, uint64_t id, enum deopt_kind kind, const char *reason,
		     const struct place *frames, size_t frame_count)
{
	struct name *name = find_or_add(names, NAME_DEOPT, id);

	if (!name)
		return;
	if (!name->deopt)
		name->deopt = must_alloc(sizeof(*name->deopt));
	name->deopt->kind = kind;
	name->deopt->reason = pool_text(names->pool, reason ? reason : "unknown");
	name->deopt->frames.count = 0;
	for (size_t i = 0; i < frame_count; i++)
		*ARRAY_ADD(&name->deopt->frames) = pool_place(names->pool, &frames[i]);
}

void names_put_action(struct names *names, uint64_t id, const char *action)
{
	struct name *name = find(names, NAME_DEOPT, id);

	if (name)
		name->deopt->action = pool_text(names->pool, action);
}

const char *names_text(const struct names *names, enum name_kind kind, uint64_t id)
{
	const struct name *name = kind < NAME_FUNCTION ? find(names, kind, id) : NULL;

	return name ? name->text : NULL;
}

/*
 * Each refresh asks for the functions in nearly the same order. So a name remembers which one was
 * asked for LOOK_AHEAD calls after it: that one can be fetched early, and tried before the hash
 * table, in which every step misses the cache.
 */
const struct place *names_function(struct names *names, uint64_t id)
{
	struct name **earlier = &names->asked[names->calls++ % LOOK_AHEAD];
	struct name *name = *earlier ? (*earlier)->asked_later : NULL;

	if (!name || name->id != id)
		name = find(names, NAME_FUNCTION, id);
	if (!name)
		return NULL;
	if (*earlier)
		(*earlier)->asked_later = name;
	*earlier = name;
	__builtin_prefetch(name->asked_later);
	return name->place;
}

const struct deopt_row *names_deopt(const struct names *names, uint64_t id)
{
	const struct name *name = find(names, NAME_DEOPT, id);

	return name ? name->deopt : NULL;
}
