/* Unusual uses of the header. The first argument names one; tests/e2e/test_header.py checks it. */
#include <err.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "jitsnoop.h"

#define PAGE 4096

static struct jitsnoop_compile c;
static char **arguments;

static void begin(const char *function)
{
	jitsnoop_compile_begin(&c, "case", function, "case.js", 1);
}

static void memory(void)
{
	begin("f");
	jitsnoop_alloc(&c, 1000);
	jitsnoop_phase_begin(&c, "group");
	jitsnoop_alloc(&c, 200);
	jitsnoop_phase_begin(&c, "spike");
	jitsnoop_alloc(&c, 5000);
	jitsnoop_free(&c, 5000);
	jitsnoop_alloc(&c, 30);
	jitsnoop_phase_end(&c);
	jitsnoop_phase_begin(&c, "shrink");
	jitsnoop_free(&c, 1200);
	jitsnoop_alloc(&c, 4);
	jitsnoop_compile_end(&c, nullptr);

	jitsnoop_compile_begin(&c, "silent", "f", "case.js", 1);
	jitsnoop_phase_begin(&c, "any");
	jitsnoop_compile_end(&c, nullptr);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Prints how long it took, by the kernel's clock. */
static void nap(const char *label, int ms)
{
	uint64_t began = now_ns();

	usleep(ms * 1000);
	printf("%s %lu\n", label, now_ns() - began);
}

static void *go_on(void *unused)
{
	struct jitsnoop_compile nested;

	nap("queue", 60);
	jitsnoop_compile_resume(&c);
	jitsnoop_compile_begin(&nested, "nested", "stub", "case.js", 2);
	jitsnoop_phase_begin(&nested, "inside");
	nap("inside", 20);
	jitsnoop_compile_end(&nested, nullptr);
	jitsnoop_compile_pause(&c);
	return unused;
}

static void moving(void)
{
	uint64_t began = now_ns();
	pthread_t thread;

	begin("f");
	jitsnoop_phase_begin(&c, "across");
	nap("before", 10);
	jitsnoop_compile_pause(&c);
	if (pthread_create(&thread, nullptr, go_on, nullptr) || pthread_join(thread, nullptr))
		errx(1, "no thread");
	jitsnoop_compile_end(&c, "cancelled");
	printf("all %lu\n", now_ns() - began);
}

static void jumping(void)
{
	static jmp_buf way_out;
	uint64_t began;

	if (!setjmp(way_out)) {
		begin("left");
		jitsnoop_phase_begin(&c, "left");
		nap("left", 50);
		longjmp(way_out, 1);
	}
	began = now_ns();
	begin("next");
	jitsnoop_phase_begin(&c, "next");
	jitsnoop_compile_end(&c, nullptr);
	printf("next %lu\n", now_ns() - began);
}

static void careless(void)
{
	jitsnoop_compile_begin(nullptr, "none", "f", "case.js", 1);
	jitsnoop_phase_begin(nullptr, "none");
	jitsnoop_alloc(nullptr, 1);
	jitsnoop_free(nullptr, 1);
	jitsnoop_code(nullptr, "none", 1);
	jitsnoop_phase_end(nullptr);
	jitsnoop_compile_pause(nullptr);
	jitsnoop_compile_resume(nullptr);
	jitsnoop_compile_osr(nullptr);
	jitsnoop_compile_end(nullptr, nullptr);

	jitsnoop_compile_begin(&c, "case", nullptr, nullptr, -1);
	jitsnoop_phase_end(&c);
	jitsnoop_compile_resume(&c);
	jitsnoop_free(&c, 50);
	jitsnoop_alloc(&c, 7);
	jitsnoop_phase_begin(&c, nullptr);
	jitsnoop_compile_pause(&c);
	jitsnoop_compile_pause(&c);
	jitsnoop_compile_end(&c, nullptr);
	jitsnoop_compile_end(&c, "twice");
	jitsnoop_phase_begin(&c, "late");
	jitsnoop_deopt(nullptr, nullptr, nullptr, 3);
	jitsnoop_deopt("lazy", "", &(struct jitsnoop_frame){"", "", 0, 0}, 1);
}

/* Uses one text for every kind of name. `forget` runs after each call. */
static void use_name(const char *name, void (*forget)(const char *name))
{
	struct jitsnoop_frame frame = {name, name, 2, 3};

	jitsnoop_compile_begin(&c, name, name, name, 1);
	forget(name);
	jitsnoop_phase_begin(&c, name);
	forget(name);
	jitsnoop_code(&c, name, 1);
	forget(name);
	jitsnoop_compile_end(&c, name);
	forget(name);
	jitsnoop_deopt("eager", name, &frame, 1);
}

static void keep(const char *)
{
}

static void names(void)
{
	while (*arguments)
		use_name(*arguments++, keep);
}

static void drop_page(const char *name)
{
	if (madvise((char *)name - (uintptr_t)name % PAGE, PAGE, MADV_DONTNEED))
		err(1, "madvise");
}

/* The name lies at the very end of a mapping, and its page is never there when a call starts. */
static void pages(void)
{
	static const char name[] = "far away";
	int file = memfd_create("name", 0);
	char *page = mmap(nullptr, 2 * PAGE, PROT_READ, MAP_PRIVATE, file, 0);

	if (page == MAP_FAILED || munmap(page + PAGE, PAGE) ||
	    pwrite(file, name, sizeof(name), PAGE - sizeof(name)) < 0)
		err(1, "cannot map the name");
	use_name(page + PAGE - sizeof(name), drop_page);
}

/* A record on pages that were never touched, at each offset from the edge between two. */
static void untouched(void)
{
	for (size_t offset = 0; offset < PAGE; offset += sizeof(uint64_t)) {
		char *memory = mmap(nullptr, 3 * PAGE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		struct jitsnoop_compile *record = (void *)(memory + offset);

		if (memory == MAP_FAILED)
			err(1, "mmap");
		jitsnoop_compile_begin(record, "case", "f", "case.js", 1);
		jitsnoop_phase_begin(record, "only");
		jitsnoop_compile_end(record, nullptr);
	}
}

/* Only the head of the record is mapped at the end. Shared memory keeps what the rest held. */
static void paged_out(void)
{
	char *memory =
		mmap(nullptr, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct jitsnoop_compile *record = (void *)(memory + PAGE - sizeof(record->head));

	if (memory == MAP_FAILED)
		err(1, "mmap");
	jitsnoop_compile_begin(record, "case", "f", "case.js", 1);
	jitsnoop_phase_begin(record, "only");
	jitsnoop_phase_end(record);
	if (madvise(memory + PAGE, PAGE, MADV_DONTNEED))
		err(1, "madvise");
	jitsnoop_compile_end(record, nullptr);
}

/* So many compiles wait in a queue at once. */
static void crowd(void)
{
	size_t count = strtol(*arguments, nullptr, 10);
	struct jitsnoop_compile *all = calloc(count, sizeof(*all));

	for (size_t i = 0; all && i < count; i++) {
		jitsnoop_compile_begin(&all[i], "case", "f", "case.js", 1);
		jitsnoop_compile_pause(&all[i]);
	}
	for (size_t i = 0; all && i < count; i++)
		jitsnoop_compile_end(&all[i], nullptr);
	free(all);
}

/* Each size is a compile of its own, and then they all are one more. */
static void sizes(void)
{
	struct jitsnoop_compile all;

	jitsnoop_compile_begin(&all, "together", "f", "case.js", 1);
	for (; *arguments; arguments++) {
		begin("f");
		jitsnoop_alloc(&c, strtoull(*arguments, nullptr, 10));
		jitsnoop_alloc(&all, strtoull(*arguments, nullptr, 10));
		jitsnoop_compile_end(&c, nullptr);
	}
	jitsnoop_compile_end(&all, nullptr);
}

static void frames(void)
{
	int count = strtol(*arguments, nullptr, 10);
	struct jitsnoop_frame *all = calloc(count, sizeof(*all));

	for (int i = 0; all && i < count; i++)
		all[i] = (struct jitsnoop_frame){"f", "case.js", i + 1, 1};
	begin("f");
	jitsnoop_compile_end(&c, nullptr);
	jitsnoop_deopt("lazy", "deep", all, count);
	jitsnoop_deopt("osr", "hot loop", all, 1);
	free(all);
}

/* A leaf, whose locals lie in the 128 bytes below the stack pointer. */
__attribute__((noinline)) static int red_zone_survives(const struct jitsnoop_priv_deopt *deopt)
{
	volatile uint64_t pattern[15];
	uintptr_t stack_pointer;
	int same = 0;

	for (uint64_t i = 0; i < 15; i++)
		pattern[i] = ~i;
	JITSNOOP_PRIV_PROBE("deopt", deopt, nullptr, nullptr, nullptr, 0);
	__asm__ volatile("mov %%rsp, %0" : "=r"(stack_pointer));
	for (uint64_t i = 0; i < 15; i++)
		same += pattern[i] == ~i;
	return same == 15 && (uintptr_t)&pattern[14] < stack_pointer;
}

static void red_zone(void)
{
	struct jitsnoop_priv_deopt deopt = {JITSNOOP_PRIV_LAZY, JITSNOOP_PRIV_MAGIC, 1, 1};

	for (int left = strtol(*arguments, nullptr, 10); left; left--)
		if (!red_zone_survives(&deopt))
			errx(1, "the red zone has changed");
}

static void scramble(void *bytes, size_t size, int changes)
{
	while (changes--)
		((char *)bytes)[random() % size] = (char)random();
}

/* Fires the probes on damaged records and wild pointers, and then does one honest compile. */
static void hostile(void)
{
	const void *wild[] = {nullptr, (void *)8, (void *)-8, (void *)0x7ffffffff000, &c, c.text};

	for (int left = strtol(*arguments, nullptr, 10); left; left--) {
		struct jitsnoop_priv_deopt deopt = {left % 4, JITSNOOP_PRIV_MAGIC, random() % 99,
						    1};
		const void *one = wild[random() % 6], *two = wild[random() % 6];

		begin("f");
		jitsnoop_phase_begin(&c, "open");
		jitsnoop_phase_begin(&c, "closed");
		jitsnoop_alloc(&c, 1);
		jitsnoop_code(&c, "tag", 1);
		jitsnoop_phase_end(&c);
		c.head.handovers++;
		scramble(&c, sizeof(c), left % 3 * 200);
		scramble(&c, offsetof(struct jitsnoop_priv_head, sizes), left % 5);
		JITSNOOP_PRIV_PROBE("compile_progress", &c, one, two, one, 0);
		JITSNOOP_PRIV_PROBE("compile_end", &c, one, two, one, 0);
		JITSNOOP_PRIV_PROBE("compile_begin", one, two, one, two, random());
		JITSNOOP_PRIV_PROBE("deopt", &deopt, one, two, one, left % 2 ? ~0ULL : 2);
		JITSNOOP_PRIV_PROBE("deopt", one, one, two, one, 1);
	}
	jitsnoop_compile_begin(&c, "case", "honest", "case.js", 1);
	jitsnoop_compile_end(&c, nullptr);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = {
		{"memory", memory},	  {"moving", moving},	    {"jumping", jumping},
		{"careless", careless},	  {"names", names},	    {"pages", pages},
		{"sizes", sizes},	  {"frames", frames},	    {"red-zone", red_zone},
		{"hostile", hostile},	  {"untouched", untouched}, {"crowd", crowd},
		{"paged-out", paged_out},
	};

	arguments = argv + 2;
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (!strcmp(argv[1], cases[i].name)) {
			cases[i].run();
			return 0;
		}
	}
	errx(2, "no such case");
}
