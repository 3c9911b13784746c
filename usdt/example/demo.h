/* The work that the example does when it is given no file. */
#ifndef EXAMPLE_DEMO_H
#define EXAMPLE_DEMO_H

#include "jit.h"

/* A program that lives through the whole demo. Its main() takes the number of the round. */
extern const char demo_text[];

/* A new program for each round, of a size that varies widely. Free it. */
char *demo_formula(uint64_t round);

#endif
