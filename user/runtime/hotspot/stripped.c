/* What is left of a libjvm without symbols: three USDT probes, which show compiles. */
#include <errno.h>
#include <string.h>

#include "model/failure.h"
#include "runtime/hotspot/hotspot.h"
#include "target/stapsdt.h"

#define NOP 0x90
#define INSTALL_SYMBOLS "install its debug symbols (on Debian, openjdk-17-dbg or the like)"

static const struct probe {
	const char *name;
	enum hotspot_hook hook;
	int operand;
} probes[] = {
	{"method__compile__begin", HOTSPOT_USDT_BEGIN, 0},
	{"method__compile__end", HOTSPOT_USDT_END, 8},
	{"compiled__method__load", HOTSPOT_USDT_LOAD, 7},
};

/* In the order of struct pt_regs, with the names of their lower halves. */
static const char *const registers[][2] = {
	{"r15", "r15d"}, {"r14", "r14d"}, {"r13", "r13d"}, {"r12", "r12d"}, {"rbp", "ebp"},
	{"rbx", "ebx"},	 {"r11", "r11d"}, {"r10", "r10d"}, {"r9", "r9d"},   {"r8", "r8d"},
	{"rax", "eax"},	 {"rcx", "ecx"},  {"rdx", "edx"},  {"rsi", "esi"},  {"rdi", "edi"},
};

/* What follows the size in an operand such as -4@%eax, up to the end of the list; or nullptr. */
static const char *operand_at(const char *operands, int index)
{
	for (int i = 0; operands && i <= index; i++) {
		operands = strchr(operands, '@');
		if (operands)
			operands++;
	}
	return operands;
}

/* The offset in struct pt_regs of the register that the text starts with, or -1. */
static int register_offset(const char *text, const char *ends)
{
	size_t length = strcspn(text, ends);

	for (size_t i = 0; *text == '%' && i < COUNT_OF(registers); i++)
		for (size_t half = 0; half < 2; half++)
			if (strlen(registers[i][half]) == length - 1 &&
			    !strncmp(text + 1, registers[i][half], length - 1))
				return (int)(i * sizeof(uint64_t));
	return -1;
}

/* The end probe passes the task's flag of success in place, as in 37(%r14): so we get the task. */
static int operand_register(const struct vm *vm, const struct probe *probe, const char *operands)
{
	const char *operand = operand_at(operands, probe->operand);
	size_t success =
		vm->config->layout.task_outcome + offsetof(struct task_outcome, is_success);
	char *rest;

	if (!operand)
		return -1;
	if (probe->hook != HOTSPOT_USDT_END)
		return register_offset(operand, " ");
	if (strtoul(operand, &rest, 10) != success || *rest != '(')
		return -1;
	return register_offset(rest + 1, ")");
}

/* False unless the probe has sites, and all of them can be read. */
static bool plan_probe(const struct vm *vm, struct runtime_file *file, const struct probe *probe)
{
	size_t planned = file->sites.count, offset = 0;
	struct note note;

	while (note_next(file->image, "hotspot", &offset, &note)) {
		uint8_t code;
		int arg;

		if (strcmp(note.name, probe->name) != 0)
			continue;
		arg = operand_register(vm, probe, note.operands);
		if (arg < 0 || image_read(file->image, note.address, &code, 1) || code != NOP) {
			file->sites.count = planned;
			break;
		}
		*ARRAY_ADD(&file->sites) =
			(struct site){.address = note.address, .hook = probe->hook, .arg = arg};
	}
	return file->sites.count > planned;
}

int hotspot_plan_usdt(struct subject *subject, struct runtime_file *file)
{
	for (const struct probe *probe = probes; probe < probes + COUNT_OF(probes); probe++)
		if (!plan_probe(subject->state, file, probe) && probe->hook != HOTSPOT_USDT_LOAD)
			return fail(
				-ENOTSUP,
				"%s is stripped and has no usable USDT probes; " INSTALL_SYMBOLS,
				file->path);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		if (signal != SIGNAL_COMPILES)
			subject->signals[signal] = "libjvm is stripped; " INSTALL_SYMBOLS;
	return 0;
}
