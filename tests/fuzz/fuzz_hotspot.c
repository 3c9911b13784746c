/*
 * The input is at once libjvm's code, in which a function starts at every SLOT bytes, the memory of
 * the process, the operands of its USDT probes and a message from the reader. Whatever it says, a
 * site is only ever put on an instruction of the function that it was decoded from.
 */
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "runtime/hotspot/hotspot.h"
#include "runtime/hotspot/vmstructs.h"
#include "target/x86.h"
#include "tests/fuzz/small_elf.h"

#define SLOT 64

static const char *const functions[] = {
	"_ZN11PhaseOutput11fill_buffer",
	"_ZN5Arena17set_size_in_bytesEm",
	"_ZN5ciEnv15register_method",
	"_ZN7Compile10TracePhaseD2Ev",
	"_ZN9TraceTimeD2Ev",
	"_ZN7nmethod11new_nmethod",
	"_ZN9TraceTimeC2EPKcP12elapsedTimerbb",
	"_ZN13CompileBroker25invoke_compiler_on_methodEP11CompileTask",
	"_ZN13CompileBroker18collect_statisticsEP14CompilerThread12elapsedTimerP11CompileTask",
	"_ZN14C2CodeStubList4emit",
	"_ZNK14MachPrologNode4emit",
	"_ZTV14MachPrologNode",
	"_ZN5Phase6timersE",
	"_ZL6timers",
	"_ZL10timer_name",
};

static const char *const tables[] = {"Struct", "Type", "IntConstant"};
static const char *const table_words[] = {
	"s",
	"EntryArrayStride",
	"EntryTypeNameOffset",
	"EntryFieldNameOffset",
	"EntryOffsetOffset",
	"EntryIsStaticOffset",
};

struct probe_note {
	Elf64_Nhdr header;
	char owner[8];
	struct {
		uint64_t addresses[3];
		char provider[8];
		char name_and_operands[96];
	} __attribute__((packed)) description;
};

struct library {
	struct elf_head head;
	struct probe_note notes[2];
	uint8_t input[4096] __attribute__((aligned(SLOT)));
};

#define AT(member) offsetof(struct library, member)

static void note_fill(struct probe_note *note, const char *name, const uint8_t *input)
{
	char *text = note->description.name_and_operands;
	size_t length = strlen(name) + 1;

	*note = (struct probe_note){{sizeof(note->owner), sizeof(note->description), 3},
				    "stapsdt",
				    {{AT(input)}, "hotspot", ""}};
	memcpy(text, name, length);
	memcpy(text + length, input + 1, sizeof(note->description.name_and_operands) - length - 1);
}

/* Its one segment lies at address 0, so the file can stand for the process's memory as well. */
static struct image *image_around(const uint8_t *data, size_t size)
{
	struct library file = {};

	memcpy(file.input, data, MIN(size, sizeof(file.input)));
	note_fill(&file.notes[0], "method__compile__begin", file.input);
	note_fill(&file.notes[1], "method__compile__end", file.input);
	return small_elf_open(
		&file.head, sizeof(file), ".note.stapsdt",
		(Elf64_Shdr){.sh_type = SHT_NOTE, .sh_offset = AT(notes), sizeof(file.notes)});
}

static void symbols_make(struct symbols *symbols)
{
	char name[64];

	for (size_t i = 0; i < COUNT_OF(functions); i++)
		symbols_add(symbols, functions[i], AT(input) + i * SLOT, SLOT);
	for (size_t table = 0; table < COUNT_OF(tables); table++)
		for (size_t i = 0; i < COUNT_OF(table_words); i++) {
			snprintf(name, sizeof(name), VMSTRUCTS_PREFIX "%s%s", tables[table],
				 table_words[i]);
			symbols_add(symbols, name, AT(input) + i * sizeof(uint64_t), 0);
		}
	symbols_sort(symbols);
}

static void check_sites(struct runtime_file *file)
{
	ARRAY_FOR_EACH(site, &file->sites) {
		struct symbol function = {"", site->address - site->address % SLOT, SLOT};
		struct listing code;
		bool found = site->address == function.address;

		x86_decode(file->image, &function, 0, &code);
		for (size_t i = 0; i < code.count; i++)
			found |= code.items[i].address == site->address;
		x86_free(&code);
		assert(found && site->address >= AT(input));
	}
	ARRAY_FREE(&file->sites);
}

/* With small offsets from the input, its words lead back into it often enough. */
static void read_memory(struct subject *subject, const uint8_t *data, size_t size)
{
	struct vm *vm = subject->state;
	uint64_t *own = (uint64_t *)&vm->layout;
	uint32_t *shared = (uint32_t *)&vm->config->layout;
	struct sightings sightings = {};

	for (size_t i = 0; i < sizeof(vm->layout) / sizeof(*own); i++)
		own[i] = data[size - 1 - i % size];
	for (size_t i = 0; i < sizeof(vm->config->layout) / sizeof(*shared); i++)
		shared[i] = data[i % size];
	vm->layout.threads += AT(input);
	vm->layout.heaps += AT(input);
	hotspot_sight_compiles(subject, &sightings);
	ARRAY_FREE(&sightings.all);
	hotspot_name_method(subject, AT(input));
	hotspot_read_code_cache(vm, &subject->code_cache);
	assert(subject->code_cache.used_bytes <= subject->code_cache.capacity_bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct runtime_file file = {.image = image_around(data, size), .path = "libjvm.so"};
	struct process process = {.memory = file.image->fd};
	struct reader_config config = {};
	struct symbols symbols = {};
	struct pool *pool = pool_new();
	struct vm vm = {&process, file.image, &symbols, .config = &config, .major = size % 32};
	struct subject subject = {&process, DETAIL_CODE, names_new(pool, 10),
				  &config,  &vm,	 .version = ""};

	symbols_make(&symbols);
	hotspot_find_layout(&subject);
	hotspot_plan_usdt(&subject, &file);
	hotspot_plan_sites(&subject, &file);
	check_sites(&file);
	if (size)
		read_memory(&subject, data, size);
	hotspot_receive_method(&subject, 1, data, size);
	hotspot_receive_deopt(&subject, 1, data, MIN(size, sizeof(struct deopt_site)));
	hotspot_line(data, size, (int32_t)size, size % 2);
	for (int kind = NAME_TIER; kind < NAME_FUNCTION; kind++)
		hotspot_resolve(&subject, kind, size);

	symbols_free(&vm.entries);
	ARRAY_FREE(&vm.unseen.all);
	names_free(subject.names);
	pool_unref(pool);
	symbols_free(&symbols);
	image_close(file.image);
	return 0;
}
