/* The command line of the example JIT. Start reading at jit.h. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "assembler.h"
#include "demo.h"

#define STACK_BYTES (1 << 20)
#define MAX_FILE_BYTES (1 << 20)
#define DEMO_REST_MS 100
#define DEMO_FORMULAS 1000

static const char usage[] =
	"A small JIT that is instrumented with jitsnoop.h.\n"
	"\n"
	"usage: example-jit [OPTIONS]       run a demo until stopped\n"
	"       example-jit [OPTIONS] FILE  print main(0), or with -n main(0) to main(N - 1)\n"
	"\n"
	"  -n, --rounds N  stop after N rounds\n"
	"  -r, --rest MS   wait between rounds (default: 100 in the demo, 0 with a file)\n"
	"  -t, --hot N     optimise a function after N calls; 0 is never (default: 100)\n";

static volatile sig_atomic_t stopped;

static void stop(int signal)
{
	stopped = signal;
}

static uint64_t parse_number(const char *text)
{
	uint64_t number;
	char *end;

	errno = 0;
	number = strtoull(text, &end, 10);
	if (errno || *end || !isdigit((unsigned char)*text) || number > INT64_MAX)
		errx(2, "not a whole number: %s", text);
	return number;
}

static const char *read_file(const char *path)
{
	static char text[MAX_FILE_BYTES + 1];
	FILE *file = fopen(path, "r");
	size_t size = file ? fread(text, 1, sizeof(text), file) : 0;

	if (!file || ferror(file))
		err(1, "%s", path);
	fclose(file);
	if (size > MAX_FILE_BYTES || strlen(text) != size)
		errx(1, "%s is not a text of at most %d bytes", path, MAX_FILE_BYTES);
	return text;
}

static int64_t run_main(const struct program *program, uint64_t round)
{
	const struct function *function = program_find(program, "main", strlen("main"));

	if (!function)
		errx(1, "%s has no function main", program->source);
	return function->entry((int64_t)round, 0, 0);
}

static int64_t run_formula(uint64_t number)
{
	char *text = demo_formula(number), source[32];
	struct program program;
	int64_t result;

	snprintf(source, sizeof(source), "formula-%" PRIu64 ".calc", number);
	program_load(&program, source, text);
	result = run_main(&program, number);
	program_free(&program);
	free(text);
	return result;
}

static void run(const char *path, uint64_t rounds, uint64_t rest_ms)
{
	struct timespec rest = {(time_t)(rest_ms / 1000), (long)(rest_ms % 1000 * 1000000)};
	struct program program;
	uint64_t round, checksum = 0;

	program_load(&program, path ? path : "demo.calc", path ? read_file(path) : demo_text);
	for (round = 0; round < rounds && !stopped; round++) {
		if (round && rest_ms)
			nanosleep(&rest, nullptr);
		if (path) {
			printf("%" PRId64 "\n", run_main(&program, round));
			continue;
		}
		checksum = checksum * 31 + run_main(&program, round);
		checksum = checksum * 31 + run_formula(round % DEMO_FORMULAS);
		/* Discarded code is only freed with its program. */
		if ((round + 1) % DEMO_FORMULAS == 0) {
			program_free(&program);
			program_load(&program, "demo.calc", demo_text);
		}
	}
	if (!path)
		printf("%" PRIu64 " rounds, checksum %016" PRIx64 "\n", round, checksum);
	program_free(&program);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{"rounds", required_argument, nullptr, 'n'},
		{"rest", required_argument, nullptr, 'r'},
		{"hot", required_argument, nullptr, 't'},
		{"help", no_argument, nullptr, 'h'},
		{nullptr, 0, nullptr, 0},
	};
	const char *rounds = nullptr, *rest = nullptr, *path;
	int option;

	while ((option = getopt_long(argc, argv, "n:r:t:h", options, nullptr)) != -1) {
		if (option == 'n') {
			rounds = optarg;
		} else if (option == 'r') {
			rest = optarg;
		} else if (option == 't') {
			hot_calls = parse_number(optarg);
		} else {
			fputs(usage, option == 'h' ? stdout : stderr);
			return option == 'h' ? 0 : 2;
		}
	}
	if (argc - optind > 1)
		errx(2, "give one file at most");
	path = argv[optind];
	stack_limit = (uintptr_t)__builtin_frame_address(0) - STACK_BYTES;
	if (path) {
		run(path, rounds ? parse_number(rounds) : 1, rest ? parse_number(rest) : 0);
	} else {
		signal(SIGINT, stop);
		signal(SIGTERM, stop);
		run(nullptr, rounds ? parse_number(rounds) : UINT64_MAX,
		    rest ? parse_number(rest) : DEMO_REST_MS);
	}
	return 0;
}
