#include "runtime/names.h"

#include <string.h>

#include "model/hash_index.h"

struct name {
	uint64_t id;
	union {
		const char *text;
		const struct place *place;
		struct deopt_row *deopt;
	};
};

struct name_table {
	ARRAY(struct name) all;
	struct hash_index index;
};

struct names {
	struct pool *pool;
	size_t limit;
	struct name_table by_kind[NAME_PRIVATE];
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
	ARRAY_FOR_EACH(name, &names->by_kind[NAME_DEOPT].all) {
		ARRAY_FREE(&name->deopt->frames);
		free(name->deopt);
	}
	for (int kind = 0; kind < NAME_PRIVATE; kind++) {
		ARRAY_FREE(&names->by_kind[kind].all);
		hash_index_free(&names->by_kind[kind].index);
	}
	pool_unref(names->pool);
	free(names);
}

static struct name *find(const struct names *names, enum name_kind kind, uint64_t id)
{
	const struct name_table *table = &names->by_kind[kind];

	HASH_INDEX_FOR_EACH(position, &table->index, hash_word(0, id))
		if (table->all.items[position].id == id)
			return &table->all.items[position];
	return nullptr;
}

/* nullptr if the id is new and there is no room. */
static struct name *find_or_add(struct names *names, enum name_kind kind, uint64_t id)
{
	struct name_table *table = &names->by_kind[kind];
	struct name *name = find(names, kind, id);

	if (name || table->all.count >= names->limit)
		return name;
	hash_index_add(&table->index, hash_word(0, id), table->all.count);
	name = ARRAY_ADD(&table->all);
	name->id = id;
	return name;
}

void names_put_text(struct names *names, enum name_kind kind, uint64_t id, const char *text,
		    size_t length)
{
	struct name *name = kind < NAME_FUNCTION ? find_or_add(names, kind, id) : nullptr;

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
	const struct name *name = kind < NAME_FUNCTION ? find(names, kind, id) : nullptr;

	return name ? name->text : nullptr;
}

const struct place *names_function(const struct names *names, uint64_t id)
{
	const struct name *name = find(names, NAME_FUNCTION, id);

	return name ? name->place : nullptr;
}

const struct deopt_row *names_deopt(const struct names *names, uint64_t id)
{
	const struct name *name = find(names, NAME_DEOPT, id);

	return name ? name->deopt : nullptr;
}
