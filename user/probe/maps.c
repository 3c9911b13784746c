#include "probe/maps.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "model/array.h"
#include "model/failure.h"
#include "probe/kernel.h"

/* The collector maps a ring twice, so each byte counts double in its resident memory. */
#define RING_SIZE (1 << 20)
#define TRACING_RING_SIZE (16 << 20)
#define BATCH_BYTES (256 << 10)

static const struct shape {
	const char *name;
	enum bpf_map_type type;
	__u32 key_size;
	__u32 value_size;
	__u32 flags;
} shapes[MAP_COUNT] = {
#define TABLE(name, value)                                                                         \
	{name, BPF_MAP_TYPE_HASH, sizeof(__u64), sizeof(value), BPF_F_NO_PREALLOC}
	{"settings", BPF_MAP_TYPE_ARRAY, sizeof(__u32), sizeof(struct settings), BPF_F_MMAPABLE},
	{"targets", BPF_MAP_TYPE_ARRAY, sizeof(__u32), sizeof(struct target_state), BPF_F_MMAPABLE},
	{"known_names", BPF_MAP_TYPE_ARRAY, sizeof(__u32), sizeof(__u64), 0},
	{"ring", BPF_MAP_TYPE_RINGBUF, 0, 0, 0},
	TABLE("rows", struct row),
	TABLE("functions", struct function_totals),
	TABLE("deopts", struct deopt_totals),
	TABLE("code", struct code_totals),
	TABLE("in_flight", struct compile),
	TABLE("owners", struct entry_name),
};

/* A pool lets two targets reach their quotas, so one alone never takes from another. */
static struct table_limit limit_of(const struct maps_setup *setup, enum table_kind table)
{
	const struct table_limit limits[TABLE_COUNT] = {
		[TABLE_TIERS] = {.reserved = 18, .quota = 3 * TIER_LIMIT},
		[TABLE_PHASES] = {.reserved = 224, .quota = PHASE_LIMIT},
		[TABLE_FUNCTIONS] = {.reserved = 128, .quota = setup->max_functions},
		[TABLE_DEOPTS] = {.reserved = 64, .quota = DEOPT_SITE_LIMIT},
		[TABLE_CODE] = {.reserved = 224,
				.quota = setup->detail >= DETAIL_CODE ? CODE_TAG_LIMIT : 1},
		[TABLE_IN_FLIGHT] = {.reserved = 32, .quota = IN_FLIGHT_LIMIT},
		[TABLE_OWNERS] = {.reserved = 128, .quota = OWNER_LIMIT},
	};
	__u32 quota = limits[table].quota;

	return (struct table_limit){MIN(limits[table].reserved, quota), quota, 2 * (__s64)quota};
}

static __u32 capacity(const struct maps_setup *setup, enum table_kind table)
{
	struct table_limit limit = limit_of(setup, table);

	return limit.reserved * setup->max_targets + limit.pool;
}

static void *map_memory(const struct maps *maps, enum map map, size_t count)
{
	void *memory = mmap(nullptr, count * shapes[map].value_size, PROT_READ | PROT_WRITE,
			    MAP_SHARED, maps->fds[map], 0);

	return memory == MAP_FAILED ? nullptr : memory;
}

static int create(struct maps *maps, enum map map)
{
	const struct maps_setup *setup = &maps->setup;
	const struct shape *shape = &shapes[map];
	LIBBPF_OPTS(bpf_map_create_opts, options, .map_flags = shape->flags);
	const __u32 entries[MAP_COUNT] = {
		1,
		setup->max_targets,
		KNOWN_NAME_SLOTS,
		maps->ring_size,
		capacity(setup, TABLE_TIERS) + capacity(setup, TABLE_PHASES),
		capacity(setup, TABLE_FUNCTIONS),
		capacity(setup, TABLE_DEOPTS),
		capacity(setup, TABLE_CODE),
		capacity(setup, TABLE_IN_FLIGHT),
		capacity(setup, TABLE_OWNERS),
	};
	int fd = bpf_map_create(shape->type, shape->name, shape->key_size, shape->value_size,
				entries[map], &options);

	if (fd < 0)
		return kernel_explain(fd, "create BPF maps");
	maps->fds[map] = fd;
	return 0;
}

int maps_create(struct maps *maps, const struct maps_setup *setup)
{
	int error = 0;

	*maps = (struct maps){*setup, .ring_size = setup->tracing ? TRACING_RING_SIZE : RING_SIZE};
	for (int map = 0; map < MAP_FIRST_OPTIONAL && !error; map++)
		error = create(maps, map);
	if (error)
		return error;
	maps->settings = map_memory(maps, MAP_SETTINGS, 1);
	maps->targets = map_memory(maps, MAP_TARGETS, setup->max_targets);
	if (!maps->settings || !maps->targets)
		return kernel_explain(-errno, "map BPF maps");
	maps->settings->tracing = setup->tracing;
	maps->settings->detail = setup->detail;
	for (int table = 0; table < TABLE_COUNT; table++)
		maps->settings->limits[table] = limit_of(setup, table);
	return 0;
}

void maps_close(struct maps *maps)
{
	if (maps->settings)
		munmap(maps->settings, sizeof(*maps->settings));
	if (maps->targets)
		munmap(maps->targets, maps->setup.max_targets * sizeof(*maps->targets));
	for (int map = 0; map < MAP_COUNT; map++)
		if (maps->fds[map])
			close(maps->fds[map]);
}

int maps_share(struct maps *maps, struct bpf_map *wanted)
{
	for (int map = 0; map < MAP_COUNT; map++) {
		if (!strcmp(shapes[map].name, bpf_map__name(wanted))) {
			int error = maps->fds[map] ? 0 : create(maps, map);

			return error ?: bpf_map__reuse_fd(wanted, maps->fds[map]);
		}
	}
	return 0;
}

int maps_walk(const struct maps *maps, enum map map,
	      bool (*visit)(void *context, const void *entry), void *context)
{
	static __u64 values[BATCH_BYTES / sizeof(__u64)],
		keys[BATCH_BYTES / sizeof(struct entry_name)];
	const struct shape *shape = &shapes[map];
	__u32 batch = sizeof(values) / shape->value_size, position;
	bool started = false;
	int error = 0;

	while (maps->fds[map] && !error) {
		__u32 count = batch, unwanted = 0;

		error = bpf_map_lookup_batch(maps->fds[map], started ? &position : nullptr,
					     &position, keys, values, &count, nullptr);
		if (error && error != -ENOENT)
			return fail(error, "cannot read the BPF map %s: %s", shape->name,
				    strerror(-error));
		started = true;
		for (size_t i = 0; i < count; i++) {
			const __u32 *target = (__u32 *)((char *)values + i * shape->value_size);

			if (*target && !visit(context, target))
				keys[unwanted++] = keys[i];
		}
		if (unwanted)
			bpf_map_delete_batch(maps->fds[map], keys, &unwanted, nullptr);
	}
	return 0;
}

void maps_release_entry(struct maps *maps, struct target_state *state, enum table_kind table)
{
	struct table_limit *its = &maps->settings->limits[table];

	if (__atomic_fetch_sub(&state->used[table], 1, __ATOMIC_SEQ_CST) > its->reserved)
		__atomic_add_fetch(&its->pool, 1, __ATOMIC_SEQ_CST);
}

void maps_release_slot(struct maps *maps, struct target_state *state)
{
	for (int table = 0; table < TABLE_COUNT; table++) {
		struct table_limit *its = &maps->settings->limits[table];

		if (state->used[table] > its->reserved)
			__atomic_add_fetch(&its->pool, state->used[table] - its->reserved,
					   __ATOMIC_SEQ_CST);
	}
	memset(state, 0, sizeof(*state));
}
