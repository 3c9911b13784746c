#include "probe/program.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <semaphore.h>
#include <stdio.h>
#include <string.h>

#include "model/failure.h"
#include "probe/kernel.h"
#include "target/system.h"
#include "target/x86.h"

static char verifier_log[1 << 20]; /* untouched unless a program is refused */
static bool is_verbose;

static int print_log(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_DEBUG ? 0 : vfprintf(stderr, format, arguments);
}

void programs_be_verbose(bool verbose)
{
	is_verbose = verbose;
	libbpf_set_print(verbose ? print_log : nullptr);
}

static bool has_tail_call(const struct bpf_program *program)
{
	const struct bpf_insn *instructions = bpf_program__insns(program);

	for (size_t i = 0; i < bpf_program__insn_cnt(program); i++)
		if (instructions[i].code == (BPF_JMP | BPF_CALL) && !instructions[i].src_reg &&
		    instructions[i].imm == BPF_FUNC_tail_call)
			return true;
	return false;
}

/* The kernel shows its machine code only to those who may see its addresses. */
static bool runs_on_shared_stack(int fd)
{
	struct bpf_prog_info sizes = {}, info = {};
	__u32 info_size = sizeof(info);
	uint8_t *code;
	bool shared;

	if (bpf_obj_get_info_by_fd(fd, &sizes, &info_size))
		return false;
	code = must_alloc(sizes.jited_prog_len);
	info.jited_prog_len = sizes.jited_prog_len;
	info.jited_prog_insns = (uintptr_t)code;
	shared = !bpf_obj_get_info_by_fd(fd, &info, &info_size) &&
		 x86_uses_per_cpu_stack(code, sizes.jited_prog_len);
	free(code);
	return shared;
}

static int load(struct bpf_object *object, const char *name, struct maps *maps, enum link_mode mode)
{
	struct bpf_program *only = bpf_object__next_program(object, nullptr);
	bool guarded = only && !bpf_object__next_program(object, only) && has_tail_call(only);
	struct bpf_map *map;
	int error = 0;

	if (!guarded)
		return fail(-EINVAL, "the BPF program %s lacks its guard (bpf/guard.h)", name);
	bpf_object__for_each_map(map, object)
		error = error ?: maps_share(maps, map);
	if (mode == LINK_MULTI)
		bpf_program__set_expected_attach_type(only, UPROBE_MULTI);
	/* Or after a refusal libbpf tries again and again with a longer log, up to gigabytes. */
	bpf_program__set_log_buf(only, verifier_log, sizeof(verifier_log));
	if (!error)
		error = bpf_object__load(object);
	if (error && is_verbose)
		fputs(verifier_log, stderr);
	if (error == -EPERM || (error && kernel_check_lockdown()))
		return kernel_explain(error, "load a BPF program");
	if (error)
		return fail(error, "the kernel refuses the BPF program %s (%s): -v shows its log",
			    name, strerror(-error));
	if (runs_on_shared_stack(bpf_program__fd(only)))
		return fail(-ENOTSUP,
			    "this kernel runs uprobe programs on a per-CPU stack despite our "
			    "guard, which could crash it: use a newer jitsnoop");
	return 0;
}

static int load_once(struct program *program, struct maps *maps, enum link_mode mode)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = program->name);
	struct bpf_object *object;
	const void *bytes;
	size_t size;
	int error;

	if (program->objects[mode])
		return 0;
	bytes = program->bytes(&size);
	object = bpf_object__open_mem(bytes, size, &options);
	error = object ? load(object, program->name, maps, mode)
		       : kernel_explain(-errno, "open a BPF object");
	if (error)
		bpf_object__close(object);
	else
		program->objects[mode] = object;
	return error;
}

struct early_load {
	struct program *program;
	struct maps *maps;
	enum link_mode mode;
	sem_t done;
};

/* A failure shows when program_load() tries again. */
static void *load_aside(void *argument)
{
	struct early_load *early = argument;

	load_once(early->program, early->maps, early->mode);
	sem_post(&early->done);
	return nullptr;
}

void program_load_early(struct program *program, struct maps *maps, enum link_mode mode)
{
	if (program->early || program->objects[mode])
		return;
	program->early = must_alloc(sizeof(*program->early));
	*program->early = (struct early_load){.program = program, .maps = maps, .mode = mode};
	sem_init(&program->early->done, false, 0);
	if (thread_start(load_aside, program->early))
		sem_post(&program->early->done);
}

static void await_early_load(struct program *program)
{
	while (program->early && sem_wait(&program->early->done))
		continue;
	free(program->early);
	program->early = nullptr;
}

int program_fd(const struct program *program, enum link_mode mode)
{
	return bpf_program__fd(bpf_object__next_program(program->objects[mode], nullptr));
}

int program_load(struct program *program, struct maps *maps, enum link_mode mode)
{
	await_early_load(program);
	return load_once(program, maps, mode) ?: program_fd(program, mode);
}

void program_close(struct program *program)
{
	await_early_load(program);
	for (int mode = 0; mode < LINK_MODE_COUNT; mode++)
		bpf_object__close(program->objects[mode]);
}

int program_load_empty(enum link_mode mode)
{
	const struct bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
					       {.code = BPF_JMP | BPF_EXIT}};
	LIBBPF_OPTS(bpf_prog_load_opts, options,
		    .expected_attach_type = mode == LINK_MULTI ? UPROBE_MULTI : 0);

	return bpf_prog_load(BPF_PROG_TYPE_KPROBE, "empty", "Dual BSD/GPL", return_zero,
			     COUNT_OF(return_zero), &options);
}
