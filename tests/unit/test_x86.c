/* Where a probe may slide to. The functions below are read from this program's own file. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>

#include "target/x86.h"

#define FUNCTION(name, body)                                                                       \
	__asm__(".pushsection .text; .type " name ", @function; " name ": " body "; .size " name   \
		", . - " name "; .popsection")

FUNCTION("site_push", "push %rbp; ret");
FUNCTION("site_after_endbr", "endbr64; sub $8, %rsp; push %r12; ret");
FUNCTION("site_clobbers_rsi", "mov $1, %sil; push %rbp; ret");
FUNCTION("site_tests_rdi", "test %rdi, %rdi; je 1f; 1: ret");
FUNCTION("site_loop", "xor %eax, %eax; 1: dec %ecx; jne 1b; ret");
FUNCTION("site_returns_first", "xor %eax, %eax; ret; push %rbp");
FUNCTION("site_indirect", "call *%rax; push %rbp; ret");
FUNCTION("site_after_nop5", ".byte 0x0f, 0x1f, 0x44, 0, 0; push %rbp; ret");

static void probes_slide_only_where_it_changes_nothing(void **)
{
	static const struct {
		const char *name;
		unsigned int keep;
		uint64_t offset;
	} cases[] = {
		{"site_push", ~0U, 0},
		{"site_after_endbr", KEEP_ARG(1), 8},
		{"site_after_endbr", KEEP_STACK_POINTER, 0},
		{"site_clobbers_rsi", KEEP_ARG(1), 3},
		{"site_clobbers_rsi", KEEP_ARG(2), 0},
		{"site_tests_rdi", KEEP_ARG(1), 3},
		{"site_loop", 0, 0},
		{"site_returns_first", 0, 0},
		{"site_indirect", 0, 0},
		{"site_after_nop5", ~0U, 5},
	};
	struct symbols symbols = {};
	struct image *image;

	assert_int_equal(image_open(open("/proc/self/exe", O_RDONLY), &image), 0);
	assert_int_equal(symbols_select(&symbols, image, (const char *[]){"site_r", "site_"}, 2),
			 0);
	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		const struct symbol *function = symbols_exact(&symbols, cases[i].name);

		assert_non_null(function);
		assert_int_equal(x86_entry_site(image, function, cases[i].keep) - function->address,
				 cases[i].offset);
	}
	symbols_free(&symbols);
	image_close(image);
}

static void a_five_byte_nop_is_never_probed(void **)
{
	assert_false(x86_is_safe_to_probe((const uint8_t[]){0x0f, 0x1f, 0x44, 0, 0}, 5));
	assert_true(x86_is_safe_to_probe((const uint8_t[]){0x0f, 0x1f, 0x40, 0, 0}, 5));
	assert_false(x86_is_safe_to_probe((const uint8_t[]){0x66, 0x0f, 0x1f, 0x40, 0}, 5));
}

static void nor_is_avx_that_the_kernel_would_skip(void **)
{
	const uint8_t vmovdqu[] = {0xc5, 0xfa, 0x7f, 0x07}, vpor[] = {0xc4, 0xc1, 0x79, 0xeb, 0xc0};
	const uint8_t vmovdqu64[] = {0x62, 0xf1, 0xfe, 0x48, 0x7f, 0x07};
	const uint8_t vxorps[] = {0xc5, 0xf8, 0x57, 0xc0};

	assert_false(x86_is_safe_to_probe(vmovdqu, sizeof(vmovdqu)));
	assert_false(x86_is_safe_to_probe(vpor, sizeof(vpor)));
	assert_false(x86_is_safe_to_probe(vmovdqu64, sizeof(vmovdqu64)));
	assert_true(x86_is_safe_to_probe(vxorps, sizeof(vxorps)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(probes_slide_only_where_it_changes_nothing),
		cmocka_unit_test(a_five_byte_nop_is_never_probed),
		cmocka_unit_test(nor_is_avx_that_the_kernel_would_skip),
	};

	return cmocka_run_group_tests(tests, nullptr, nullptr);
}
