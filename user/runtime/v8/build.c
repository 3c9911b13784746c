#include "runtime/v8/build.h"

#include <errno.h>

#include "model/failure.h"

static const struct symbol *require(const struct v8_build *build, const char *prefix)
{
	const struct symbol *symbol = symbols_find(&build->symbols, prefix);

	if (!symbol)
		fail(-ENOENT, "this build of V8 has no symbol %s", prefix);
	return symbol;
}

int v8_constant(const struct v8_build *build, const char *prefix, int *value)
{
	const struct symbol *symbol = require(build, prefix);

	return symbol ? image_read(build->image, symbol->address, value, sizeof(*value)) : -ENOENT;
}

int v8_decode(const struct v8_build *build, const char *prefix, size_t limit,
	      struct listing *listing)
{
	const struct symbol *symbol = require(build, prefix);

	*listing = (struct listing){};
	return symbol ? x86_decode(build->image, symbol, limit, listing) : -ENOENT;
}

int v8_hook(struct v8_build *build, const char *prefix, unsigned int keep, enum site_class class,
	    enum v8_hook hook, uint32_t arg)
{
	struct site site = {.class = class, .hook = hook, .arg = arg};
	size_t before = build->sites.count;

	for (const struct symbol *function = require(build, prefix); function;
	     function = symbols_next(&build->symbols, prefix, function)) {
		site.address = x86_entry_site(build->image, function, keep);
		if (site.address)
			*ARRAY_ADD(&build->sites) = site;
	}
	return build->sites.count > before ? 0 : -ENOENT;
}

void v8_give_up(struct v8_build *build, enum signal signal, const char *what)
{
	char *before = build->signals[signal];

	build->signals[signal] = must_format("%s%sno %s: %s", before ? before : "",
					     before ? "; " : "", what, failure());
	free(before);
}

void v8_build_clear(struct v8_build *build)
{
	symbols_free(&build->symbols);
	symbols_free(&build->nodes);
	ARRAY_FREE(&build->sites);
	for (int signal = 0; signal < SIGNAL_COUNT; signal++)
		free(build->signals[signal]);
}
