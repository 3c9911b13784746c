/* No program may run on the per-CPU stack (bpf/guard.h). Nothing here is ever attached. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <bpf/bpf.h>
#include <cmocka.h>
#include <string.h>

#undef fail /* cmocka's */

#include "hold.skel.h"
#include "model/failure.h"
#include "probe/program.h"
#include "runtime/runtime.h"
#include "target/x86.h"

static int load(const void *(*bytes)(size_t *size), enum link_mode mode)
{
	struct program program = {.name = "test", .bytes = bytes};
	struct maps maps;
	int result;

	assert_int_equal(
		maps_create(&maps, &(struct maps_setup){.max_targets = 1, .max_functions = 1}), 0);
	result = program_load(&program, &maps, mode);
	program_close(&program);
	maps_close(&maps);
	return result;
}

static void every_program_is_guarded(void **)
{
	for (int mode = link_mode_best(); mode < LINK_MODE_COUNT; mode++) {
		assert_true(load(hold_bpf__elf_bytes, mode) > 0);
		for (size_t row = 0; row < runtime_count; row++)
			assert_true(load(runtimes[row]->reader, mode) > 0);
	}
}

static const void *reader_without_guard(size_t *size)
{
	static const struct bpf_insn tail_call = {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_tail_call};
	static const struct bpf_insn nothing = {.code = BPF_JMP | BPF_JA};
	static char *copy;
	const void *bytes = runtimes[0]->reader(size);
	char *guard;

	copy = memcpy(must_resize(copy, *size, 1), bytes, *size);
	guard = memmem(copy, *size, &tail_call, sizeof(tail_call));
	assert_non_null(guard);
	memcpy(guard, &nothing, sizeof(nothing));
	return copy;
}

static void one_without_the_guard_is_refused(void **)
{
	assert_true(load(reader_without_guard, LINK_PERF) < 0);
	assert_non_null(strstr(failure(), "lacks its guard"));
}

/* What emit_priv_frame_ptr() in the kernel's x86 JIT puts at the start of such a program. */
__asm__(".pushsection .rodata; prologue: push %rbp; movabs $0x1122334455667788, %r9;"
	"prologue_middle: add %gs:0x1234, %r9; prologue_end: .popsection");
extern const uint8_t prologue[], prologue_middle[], prologue_end[];

static void the_per_cpu_stack_is_recognised(void **)
{
	uintptr_t start = (uintptr_t)prologue;

	assert_true(x86_uses_per_cpu_stack(prologue, (uintptr_t)prologue_end - start));
	assert_false(x86_uses_per_cpu_stack(prologue, (uintptr_t)prologue_middle - start));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_program_is_guarded),
		cmocka_unit_test(one_without_the_guard_is_refused),
		cmocka_unit_test(the_per_cpu_stack_is_recognised),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
