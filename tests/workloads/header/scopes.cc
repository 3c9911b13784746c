/* The C++ guards, left in every way. */
#include <cstdio>
#include <stdexcept>

#include "jitsnoop.h"

static void compile(int way)
{
	jitsnoop::compile_scope c("scoped", "f", "f.cc", 1);
	jitsnoop::phase_scope outer(&c, "outer");
	jitsnoop::phase_scope inner(&c, "inner");

	if (way == 1)
		throw std::runtime_error("thrown");
	if (way == 2)
		jitsnoop_compile_end(&c, "gave up");
}

int main()
{
	for (int way = 0; way < 3; way++) {
		try {
			compile(way);
		} catch (const std::exception &error) {
			std::puts(error.what());
		}
	}
}
