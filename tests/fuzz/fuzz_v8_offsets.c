/*
 * The input is machine code, in which one of the functions that V8's module decodes starts at every
 * SLOT bytes. Whatever it holds, a site is only ever put on an instruction of such a function. The
 * input then also serves as a WebAssembly module in the target's memory.
 */
#include <assert.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/v8/code.h"
#include "runtime/v8/tiers.h"
#include "runtime/v8/zones.h"

#define SLOT 128
#define BASE 4096

static const char *const functions[] = {
	V8_INTERNAL_CONST "8compiler9ZoneStats24GetCurrentAllocatedBytesEv",
	V8_INTERNAL_CONST "8compiler9ZoneStats22GetTotalAllocatedBytesEv",
	V8_INTERNAL_CONST "8compiler9ZoneStats20GetMaxAllocatedBytesEv",
	V8_INTERNAL "4ZoneC1E",
	V8_INTERNAL "23OptimizedCompilationJob10ExecuteJobE",
	V8_INTERNAL "8CodeDesc10InitializeEPS1_PNS0_9AssemblerEiiiii",
	V8_COMPILER "9ZoneStatsD1Ev",
	V8_INTERNAL_CONST "6maglev20MaglevCompilationJob8functionEv",
	V8_INTERNAL_CONST "6maglev20MaglevCompilationJob10osr_offsetEv",
	V8_MAGLEV_NAMESPACE "20MaglevCompilationJobD1Ev",
	V8_MAGLEV_NAMESPACE "20MaglevCompilationJob14PrepareJobImplE",
	V8_MAGLEV_NAMESPACE "20MaglevCompilationJob14ExecuteJobImplE",
	V8_MAGLEV_NAMESPACE "20MaglevCompilationJob15FinalizeJobImplE",
	V8_MAGLEV_NAMESPACE "21MaglevCompilationInfoC1E",
	V8_INTERNAL "8baseline16BaselineCompilerC1E",
	V8_INTERNAL "8baseline16BaselineCompiler12GenerateCodeEv",
	V8_INTERNAL "4wasm25ExecuteLiftoffCompilationE",
	V8_COMPILER "lsERSoRKNS1_10ArchOpcodeE",
	V8_COMPILER "13CodeGenerator19AssembleInstructionE",
	V8_COMPILER "13CodeGenerator12AssembleCodeEv",
	V8_COMPILER "13CodeGenerator23AssembleArchInstructionE",
};

static bool is_instruction(const struct image *image, uint64_t address)
{
	struct symbol function = {"", address - address % SLOT, SLOT};
	struct listing code;
	bool found = address == function.address;

	x86_decode(image, &function, 0, &code);
	for (size_t i = 0; i < code.count; i++)
		found |= code.items[i].address == address;
	x86_free(&code);
	return found && address - BASE < COUNT_OF(functions) * SLOT;
}

static void study(int fd, size_t size)
{
	struct image image = {.fd = fd, .size = BASE + size};
	struct v8_build build = {.image = &image};
	char name[64];

	*ARRAY_ADD(&image.segments) = (GElf_Phdr){PT_LOAD, PF_R | PF_X, .p_filesz = image.size};
	for (size_t i = 0; i < COUNT_OF(functions); i++)
		symbols_add(&build.symbols, functions[i], BASE + i * SLOT, SLOT);
	symbols_sort(&build.symbols);

	v8_zones_study(&build);
	v8_tiers_study(&build);
	v8_code_study(&build);
	v8_tag_name(&build, V8_TAG_FIRST_OPCODE + 1, name, sizeof(name));
	ARRAY_FOR_EACH(site, &build.sites)
		assert(is_instruction(&image, site->address));

	v8_build_clear(&build);
	image_trim(&image);
	ARRAY_FREE(&image.segments);
}

static void name_wasm_function(int fd)
{
	static const uint64_t magic = V8_WASM_MAGIC;
	struct v8_wasm_message message = {.module = BASE - sizeof(magic),
					  .sample_address = BASE - sizeof(magic),
					  .sample = magic,
					  .index = 1};
	struct process process = {.memory = fd};
	struct pool *pool = pool_new();
	struct subject subject = {.process = &process, .names = names_new(pool, 4)};
	struct wasm_modules modules = {};

	if (pwrite(fd, &magic, sizeof(magic), (off_t)message.module) != sizeof(magic))
		abort();
	wasm_name_function(&modules, &subject, 1, &message);
	assert(names_function(subject.names, 1)->function);
	wasm_modules_free(&modules);
	names_free(subject.names);
	pool_unref(pool);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	int fd = memfd_create("node", MFD_CLOEXEC);

	if (pwrite(fd, data, size, BASE) != (ssize_t)size)
		abort();
	study(fd, size);
	name_wasm_function(fd);
	close(fd);
	return 0;
}
