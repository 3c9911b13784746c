#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "demo.h"

/* Both programs add up f(i, n) for 400 values of i. */
#define SUM_OF(f)                                                                                  \
	"fn sum(i, count, n) = if count == 1 then " f "(i, n)\n"                                   \
	"    else sum(i, count / 2, n) + sum(i + count / 2, count - count / 2, n)\n"               \
	"fn main(n) = sum(0, 400, n)\n"

const char demo_text[] = "fn share(total, people) = total / people\n"
			 "fn tip(bill) = if bill < 50 then 5 else bill / 10\n"
			 "fn each_pays(bill, round) = share(bill + tip(bill), 2 + round / 3 % 5)\n"
			 "\n" SUM_OF("each_pays");

static const char helpers[] = "fn square(x) = x * x\n"
			      "fn cap(x, most) = if x < most then x else most\n"
			      "fn blend(a, b) = (cap(a, 1000000) + square(b)) / 2\n";

static void write_expression(FILE *out, unsigned int *seed, int size)
{
	static const char *const forms[][3] = {
		{"(", " + ", ")"},
		{"(", " - ", ")"},
		{"(", " * ", " % 1009)"},
		{"blend(", ", ", ")"},
		{"(if i % 3 then ", " else ", ")"},
	};
	const char *const *form = forms[rand_r(seed) % (sizeof(forms) / sizeof(forms[0]))];
	int left;

	if (size == 1) {
		if (rand_r(seed) % 2)
			fputs("i", out);
		else
			fprintf(out, "%d", rand_r(seed) % 100);
		return;
	}
	left = 1 + rand_r(seed) % (size - 1);
	fputs(form[0], out);
	write_expression(out, seed, left);
	fputs(form[1], out);
	write_expression(out, seed, size - left);
	fputs(form[2], out);
}

char *demo_formula(uint64_t round)
{
	unsigned int seed = round;
	int most = 2 << rand_r(&seed) % 8;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		err(1, "open_memstream");
	fprintf(out, "%sfn formula(i, n) = ", helpers);
	write_expression(out, &seed, most / 2 + rand_r(&seed) % most);
	fputs("\n" SUM_OF("formula"), out);
	if (fclose(out))
		err(1, "cannot write a formula");
	return text;
}
