/*
 * speed COMPILES PHASES THREADS NAMES FUNCTIONS: waits for a line, does compiles that hold nothing
 * but the header's calls, and prints the CPU nanoseconds that one took. With PLAIN_PROBES a phase
 * is a pair of ordinary probes instead, for bpftrace. With SWITCHED_ON the header does its part
 * although no probe is attached.
 */
#include <err.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "jitsnoop.h"

#define MAX_NAMES 1000
#define MAX_THREADS 100

static long compiles, phases, name_count, functions;
static char names[MAX_NAMES][32];

/* Keeps the compiler from merging the tests of neighbouring calls, as real work between would. */
#define WORK(c) __asm__ volatile("" : : "r"(c) : "memory")

static void compile(char (*name)[32], long count, [[maybe_unused]] int line)
{
	struct jitsnoop_compile c;

#ifdef PLAIN_PROBES
	for (long i = 0; i < count; i++) {
		JITSNOOP_PRIV_PROBE("phase_begin", &c, name[i], nullptr, nullptr, 0);
		JITSNOOP_PRIV_PROBE("phase_end", &c, name[i], nullptr, nullptr, 4096 + 64 * i);
	}
#else
	jitsnoop_compile_begin(&c, "optimizing", "parseExpression", "/app/lib/parser.js", line);
	for (long i = 0; i < count; i++) {
		jitsnoop_phase_begin(&c, name[i]);
		WORK(&c);
		jitsnoop_alloc(&c, 4096 + 64 * i);
		WORK(&c);
		jitsnoop_phase_end(&c);
		WORK(&c);
	}
	jitsnoop_compile_end(&c, nullptr);
#endif
}

static void *work(void *unused)
{
	for (long done = 0; done < compiles; done++)
		compile(names + done % (name_count / phases) * phases, phases,
			(int)(1 + done % functions));
	return unused;
}

static double cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
	pthread_t threads[MAX_THREADS];
	long thread_count;

	if (argc != 6)
		errx(2, "usage: speed COMPILES PHASES THREADS NAMES FUNCTIONS");
	compiles = strtol(argv[1], nullptr, 10);
	phases = strtol(argv[2], nullptr, 10);
	thread_count = strtol(argv[3], nullptr, 10);
	name_count = strtol(argv[4], nullptr, 10);
	functions = strtol(argv[5], nullptr, 10);
	if (phases < 1 || functions < 1 || name_count < phases || name_count > MAX_NAMES ||
	    thread_count > MAX_THREADS)
		errx(2, "out of range");
	for (int i = 0; i < name_count; i++)
		snprintf(names[i], sizeof(names[i]), "optimise pass %d", i);
#ifdef SWITCHED_ON
	JITSNOOP_PRIV_SWITCHES.compiles = JITSNOOP_PRIV_SWITCHES.phases = 1;
#endif
	setvbuf(stdout, nullptr, _IOLBF, 0);
	puts("ready");
	while (getchar() != EOF) {
		double began = cpu_ns();

		for (long i = 0; i < thread_count; i++)
			if (pthread_create(&threads[i], nullptr, work, nullptr))
				errx(1, "no thread");
		for (long i = 0; i < thread_count; i++)
			pthread_join(threads[i], nullptr);
		printf("%.1f ns, enabled %d\n",
		       (cpu_ns() - began) / (double)(compiles * thread_count), jitsnoop_enabled());
	}
	return 0;
}
