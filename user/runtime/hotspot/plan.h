/* Ways to find a probe site in libjvm, for the files that choose them. */
#ifndef JITSNOOP_HOTSPOT_PLAN_H
#define JITSNOOP_HOTSPOT_PLAN_H

#include "runtime/hotspot/hotspot.h"
#include "target/x86.h"

/* To keep the first so many arguments. */
#define ARGS(count) (KEEP_ARG((count) + 1) - 1)

struct plan {
	struct vm *vm;
	struct runtime_file *file;
	enum site_class class; /* of the sites that are added next */
};

void plan_site(const struct plan *plan, uint64_t address, enum hotspot_hook hook, uint32_t arg);
/* Probes the start of a function, where `keep` is as the caller left it. False if there is none. */
bool plan_entry(const struct plan *plan, const char *prefix, unsigned int keep,
		enum hotspot_hook hook, uint32_t arg);
/* Probes each call of a function by those with that prefix. False if some may have been missed. */
bool plan_calls(const struct plan *plan, const char *prefix, const char *callee,
		enum hotspot_hook hook, uint32_t arg);

/* False also if Capstone stops short, since calls behind that point would be missed. */
bool decode_whole(const struct vm *vm, const struct symbol *function, struct listing *listing);

/* Each is false if this build does not allow it. */
bool plan_timers(const struct plan *plan);
bool plan_nodes(const struct plan *plan);

#endif
