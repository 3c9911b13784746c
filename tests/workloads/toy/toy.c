/*
 * A stand-in for a compiler, which knows exactly what it has done. It takes the words of its
 * command line in order: a setting from work.h, such as `threads=4`, or one of these steps.
 *
 *   compile      does `compiles` compiles on each thread
 *   loop         prints "looping", and compiles until a line or the end of standard input
 *   hang         prints "hanging" inside a phase, and waits there for a line
 *   vanish       a new thread exits inside that phase
 *   next-id=N    the next thread gets that id; only for a private pid namespace
 *   wait         prints "ready", and waits for a line
 *   print        prints the counts so far as a line of JSON, as it also does at its end
 *   enabled      prints "enabled 1" or "enabled 0"
 *   sleep=MS
 *   burn=MS      uses that much CPU
 *   fork=N       N children take the remaining steps, from counts of zero; it waits for them
 *   branch=N     one child takes the next N words; it goes on after them, and waits at its end
 *   exec         prints its counts, and runs the remaining words as a command
 *   vfork        a child in its memory waits for a line, and runs the remaining words as a command
 *   dlopen=PATH  compiles with libtoy.so from now on; toy-bare has no probes of its own
 *   leave-main   the main thread exits, and a new one takes the remaining steps
 *   seccomp      any system call that a single-threaded toy does not need kills it
 *   exit=STATUS
 *
 * Without any step it takes `compile`.
 */
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "work.h"

struct worker {
	pthread_t thread;
	uint64_t number;
	struct toy_counts counts;
};

#define DEFAULT(name, value) .name = (value),
static struct toy_settings settings = {TOY_SETTINGS(DEFAULT)};
static struct toy_counts counts;
static const struct toy_compiler *compiler = &toy_compiler;
static atomic_bool looping;
static bool stepped;
static char **words;

static void prompt(const char *text)
{
	char byte;

	puts(text);
	/* Unbuffered, so that a child or a later program gets the next line. */
	while (read(STDIN_FILENO, &byte, 1) == 1 && byte != '\n')
		continue;
}

static void print_counts(void)
{
	printf("{\"pid\": %d", getpid());
#define PRINT(name) printf(", \"" #name "\": %" PRIu64, counts.name);
	TOY_COUNTS(PRINT)
	puts("}");
}

[[noreturn]] static void finish(int status)
{
	while (wait(nullptr) > 0)
		continue;
	print_counts();
	exit(status);
}

static void *work(void *argument)
{
	struct worker *worker = argument;

	for (uint64_t serial = 0; serial < settings.compiles || looping; serial++) {
		compiler->compile(&settings, worker->number, serial, &worker->counts);
		if (settings.rest_us)
			usleep(settings.rest_us);
	}
	return nullptr;
}

static void compile(bool until_told)
{
	uint64_t threads = settings.threads ? settings.threads : until_told;
	struct worker *workers = calloc(threads + 1, sizeof(*workers));

	if (!workers)
		err(1, "calloc");
	looping = until_told;
	for (uint64_t i = 0; i < threads; i++) {
		workers[i].number = i;
		if (pthread_create(&workers[i].thread, nullptr, work, &workers[i]))
			errx(1, "cannot start a thread");
	}
	if (until_told)
		prompt("looping");
	looping = false;
	if (!threads)
		work(workers);
	for (uint64_t i = 0; i < threads || !i; i++) {
		if (threads)
			pthread_join(workers[i].thread, nullptr);
#define ADD(name) counts.name += workers[i].counts.name;
		TOY_COUNTS(ADD)
	}
	free(workers);
}

static void hang_here(void)
{
	prompt("hanging");
}

static void exit_here(void)
{
	pthread_exit(nullptr);
}

static void *hang_and_exit(void *unused)
{
	compiler->hang(&settings, exit_here, &(struct toy_counts){});
	return unused;
}

static void vanish(void)
{
	pthread_t thread;

	if (pthread_create(&thread, nullptr, hang_and_exit, nullptr) ||
	    pthread_join(thread, nullptr))
		errx(1, "cannot start a thread");
}

static void choose_next_id(uint64_t id)
{
	FILE *last = fopen("/proc/sys/kernel/ns_last_pid", "we");

	if (!last || fprintf(last, "%" PRIu64, id - 1) < 0 || fclose(last))
		err(1, "ns_last_pid");
}

static bool become_child(void)
{
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (!child)
		counts = (struct toy_counts){};
	return !child;
}

static void fork_workers(uint64_t count)
{
	for (uint64_t i = 0; i < count; i++)
		if (become_child())
			return;
	finish(0);
}

static void branch(uint64_t length)
{
	char **after = words;

	while (*after && after < words + length)
		after++;
	if (become_child())
		*after = nullptr;
	else
		words = after;
}

static void load(const char *path)
{
	void *library = dlopen(path, RTLD_NOW);

	compiler = library ? dlsym(library, "toy_compiler") : nullptr;
	if (!compiler)
		errx(1, "%s", dlerror());
}

#define ALLOW(call)                                                                                \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1),                                     \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

static void confine(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(read),
		ALLOW(write),
		ALLOW(brk),
		ALLOW(getrandom),
		ALLOW(getpid),
		ALLOW(wait4),
		ALLOW(newfstatat),
		ALLOW(fstat),
		ALLOW(clock_gettime),
		ALLOW(clock_nanosleep),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
	};
	struct sock_fprog filter = {sizeof(rules) / sizeof(rules[0]), rules};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter))
		err(1, "seccomp");
}

static void *take_words(void *unused);

static void leave_main(void)
{
	pthread_t heir;

	if (pthread_create(&heir, nullptr, take_words, nullptr))
		errx(1, "cannot start a thread");
	pthread_exit(nullptr);
}

static void execute(void)
{
	print_counts();
	if (*words)
		execvp(*words, words);
	err(1, "exec");
}

static int wait_and_execute(void *)
{
	prompt("ready");
	execute();
	return 1;
}

static void spawn(void)
{
	static alignas(16) char stack[1 << 16];

	if (clone(wait_and_execute, stack + sizeof(stack), CLONE_VM | CLONE_VFORK | SIGCHLD,
		  nullptr) < 0)
		err(1, "clone");
	finish(0);
}

static void take_step(const char *step, const char *value, uint64_t number)
{
	stepped = true;
	if (!strcmp(step, "compile") || !strcmp(step, "loop"))
		compile(!strcmp(step, "loop"));
	else if (!strcmp(step, "hang"))
		compiler->hang(&settings, hang_here, &counts);
	else if (!strcmp(step, "vanish"))
		vanish();
	else if (!strcmp(step, "next-id"))
		choose_next_id(number);
	else if (!strcmp(step, "wait"))
		prompt("ready");
	else if (!strcmp(step, "print"))
		print_counts();
	else if (!strcmp(step, "enabled"))
		printf("enabled %d\n", compiler->enabled());
	else if (!strcmp(step, "sleep"))
		usleep(number * 1000);
	else if (!strcmp(step, "burn"))
		for (clock_t end = clock() + number * (CLOCKS_PER_SEC / 1000); clock() < end;)
			continue;
	else if (!strcmp(step, "fork"))
		fork_workers(number);
	else if (!strcmp(step, "branch"))
		branch(number);
	else if (!strcmp(step, "exec"))
		execute();
	else if (!strcmp(step, "vfork"))
		spawn();
	else if (!strcmp(step, "dlopen"))
		load(value);
	else if (!strcmp(step, "leave-main"))
		leave_main();
	else if (!strcmp(step, "seccomp"))
		confine();
	else if (!strcmp(step, "exit"))
		finish((int)number);
	else
		errx(2, "no such setting or step: %s", step);
}

static uint64_t *setting_named(const char *wanted)
{
#define FIND(name, value)                                                                          \
	if (!strcmp(wanted, #name))                                                                \
		return &settings.name;
	TOY_SETTINGS(FIND)
	return nullptr;
}

static void *take_words(void *)
{
	while (*words) {
		const char *word = *words++, *value = strchrnul(word, '=');
		uint64_t number = *value ? strtoull(value + 1, nullptr, 0) : 0, *setting;
		char name[32];

		snprintf(name, sizeof(name), "%.*s", (int)(value - word), word);
		setting = setting_named(name);
		if (setting)
			*setting = number;
		else
			take_step(name, *value ? value + 1 : value, number);
	}
	if (!stepped)
		compile(false);
	finish(0);
}

int main(int argc, char **argv)
{
	words = argv + (argc > 0);
	setvbuf(stdout, nullptr, _IOLBF, 0);
	take_words(nullptr);
}
