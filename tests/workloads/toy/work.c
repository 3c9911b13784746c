/* Makes the header's calls as the settings say, with names built on the stack, and counts them. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "usdt/jitsnoop.h"
#include "work.h"

#define NAME_SIZE 32
#define INSTRUCTION_BYTES 4

/* Far quicker than snprintf(), so that the toy can fire millions of phases a second. */
static const char *numbered(char buffer[NAME_SIZE], const char *stem, uint64_t number)
{
	char *start = buffer + NAME_SIZE - 1;
	size_t length = strlen(stem);

	*start = 0;
	do
		*--start = (char)('0' + number % 10);
	while (number /= 10);
	return memcpy(start - length, stem, length);
}

static uint64_t cpu_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000ULL + now.tv_nsec / 1000;
}

static void spin(uint64_t microseconds)
{
	for (uint64_t end = cpu_us() + microseconds; cpu_us() <= end;)
		continue;
}

static void allocate(struct jitsnoop_compile *c, uint64_t bytes, struct toy_counts *counts)
{
	jitsnoop_alloc(c, bytes);
	counts->allocs++;
	counts->alloc_bytes += bytes;
}

static void run_phases(struct jitsnoop_compile *c, const struct toy_settings *settings,
		       uint64_t serial, uint64_t bytes, struct toy_counts *counts)
{
	char name[NAME_SIZE];
	uint64_t open = 0;

	for (uint64_t i = 0; i < settings->phases; i++) {
		uint64_t turn = (serial * settings->phases + i) % settings->names;

		jitsnoop_phase_begin(c, numbered(name, "phase", turn));
		counts->phases++;
		for (uint64_t made = 0; made < settings->allocs; made++)
			allocate(c, bytes, counts);
		if (settings->spin_us)
			spin(settings->spin_us);
		if (++open < settings->depth && i + 1 < settings->phases)
			continue;
		for (; open; open--) {
			jitsnoop_free(c, settings->allocs * bytes);
			jitsnoop_phase_end(c);
		}
	}
}

static bool is_due(uint64_t serial, uint64_t every)
{
	return every && (serial + 1) % every == 0;
}

static void compile(const struct toy_settings *settings, uint64_t thread, uint64_t serial,
		    struct toy_counts *counts)
{
	uint64_t tier = settings->private_names ? thread : serial % settings->tiers;
	uint64_t bytes = settings->bytes + (settings->private_names ? thread : 0);
	uint64_t number = serial % settings->functions;
	bool fails = is_due(serial, settings->bailout_every);
	char function_name[NAME_SIZE], name[NAME_SIZE];
	const char *function = numbered(function_name, "function", number);
	const struct jitsnoop_frame frames[] = {
		{"inlined", "library.js", 7, 3},
		{function, "toy.js", (int)number + 100, 5},
	};
	struct jitsnoop_compile c;

	jitsnoop_compile_begin(&c, tier ? numbered(name, "toy", tier) : "toy", function, "toy.js",
			       (int)number + 1);
	if (is_due(serial, settings->osr_every)) {
		jitsnoop_compile_osr(&c);
		counts->osr++;
	}
	if (settings->queue_us) {
		jitsnoop_compile_pause(&c);
		usleep(settings->queue_us);
		jitsnoop_compile_resume(&c);
	}
	run_phases(&c, settings, serial, bytes, counts);
	for (uint64_t i = 0; i < settings->code; i++)
		jitsnoop_code(&c, numbered(name, "tag", i % settings->tags), INSTRUCTION_BYTES);
	jitsnoop_compile_end(&c, fails ? "too large" : nullptr);
	for (uint64_t i = 0; i < settings->deopts; i++)
		jitsnoop_deopt("eager", "wrong type", frames, 2);

	counts->compiles++;
	counts->failed += fails;
	counts->code += settings->code;
	counts->code_bytes += settings->code * INSTRUCTION_BYTES;
	counts->deopts += settings->deopts;
}

static void hang(const struct toy_settings *settings, void (*wait)(void), struct toy_counts *counts)
{
	struct jitsnoop_compile c;

	jitsnoop_compile_begin(&c, "toy", "stuck", "toy.js", 99);
	for (uint64_t i = 0; i < settings->lead_in; i++) {
		jitsnoop_phase_begin(&c, "earlier");
		jitsnoop_compile_pause(&c);
		jitsnoop_compile_resume(&c);
		jitsnoop_phase_end(&c);
		counts->phases++;
	}
	jitsnoop_phase_begin(&c, "hanging");
	allocate(&c, settings->bytes, counts);
	wait();
	jitsnoop_phase_end(&c);
	jitsnoop_compile_end(&c, nullptr);
	counts->phases++;
	counts->compiles++;
}

static bool enabled(void)
{
	return jitsnoop_enabled();
}

const struct toy_compiler toy_compiler = {compile, hang, enabled};
