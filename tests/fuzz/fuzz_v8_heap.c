/*
 * The input is a message from V8's reader about a script, then one about a function and one about
 * a deopt in it. It is also the target's memory, from address 0.
 */
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/v8/deopt.h"

#define SCRIPT_ID 1

/* Small objects, so that chance can build them. */
static struct v8_build build = {
	.config.heap =
		{
			.script_type = 0x80,
			.script_source = 8,
			.script_id = 16,
			.string_length = 8,
			.string_characters = 16,
			.pair_first = 16,
			.pair_second = 24,
			.slice_parent = 16,
			.slice_offset = 24,
			.thin_actual = 16,
			.external_characters = 16,
		},
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct process process = {.memory = memfd_create("heap", 0), .directory = -1};
	struct pool *pool = pool_new();
	struct subject subject = {
		.process = &process,
		.names = names_new(pool, 16),
		.config = &build.config,
	};
	struct image image = {.fd = -1};
	struct v8_state state = {.build = &build,
				 .scripts = {.subject = &subject, .image = &image}};

	if (write(process.memory, data, size) != (ssize_t)size)
		abort();
	v8_scripts_receive(&state.scripts, SCRIPT_ID, data, size / 2);
	v8_function_receive(&state.scripts, 1, data + size / 2, size / 4);
	v8_deopt_receive(&state, 1, data + size - size / 4, size / 4);

	v8_scripts_free(&state.scripts);
	names_free(subject.names);
	pool_unref(pool);
	close(process.memory);
	return 0;
}
