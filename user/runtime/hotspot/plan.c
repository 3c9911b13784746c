#include "runtime/hotspot/plan.h"

#include <string.h>

#define FUNCTION_SIZE_LIMIT (1 << 20)
/* Capstone takes 2 KB for an instruction, so a long listing would spend its time on page faults. */
#define INSTRUCTIONS_AT_ONCE 32

void plan_site(const struct plan *plan, uint64_t address, enum hotspot_hook hook, uint32_t arg)
{
	*ARRAY_ADD(&plan->file->sites) =
		(struct site){.address = address, .class = plan->class, .hook = hook, .arg = arg};
}

bool plan_entry(const struct plan *plan, const char *prefix, unsigned int keep,
		enum hotspot_hook hook, uint32_t arg)
{
	const struct symbol *function = symbols_find(plan->vm->symbols, prefix);
	uint64_t address = function ? x86_entry_site(plan->vm->image, function, keep) : 0;

	if (address)
		plan_site(plan, address, hook, arg);
	return address;
}

bool decode_whole(const struct vm *vm, const struct symbol *function, struct listing *listing)
{
	const cs_insn *last;

	if (x86_decode(vm->image, function, 0, listing))
		return false;
	last = &listing->items[listing->count - 1];
	if (last->address + last->size == function->address + function->size)
		return true;
	x86_free(listing);
	return false;
}

/* The end of the last four bytes that could be the operand of a branch there. 0 if there are none.
 */
static uint64_t last_lead_to(const struct vm *vm, const struct symbol *function, uint64_t target)
{
	uint8_t *bytes = must_alloc(function->size + 1);
	uint64_t last = function->address + function->size;
	int32_t distance;

	if (!image_read(vm->image, function->address, bytes, function->size)) {
		last = 0;
		for (size_t end = sizeof(distance); end <= function->size; end++) {
			memcpy(&distance, bytes + end - sizeof(distance), sizeof(distance));
			if (function->address + end + distance == target)
				last = function->address + end;
		}
	}
	free(bytes);
	return last;
}

static bool plan_calls_in(const struct plan *plan, struct symbol rest, struct site call)
{
	uint64_t end = last_lead_to(plan->vm, &rest, call.address);
	struct listing listing;

	while (rest.address < end) {
		if (x86_decode(plan->vm->image, &rest, INSTRUCTIONS_AT_ONCE, &listing))
			return false;
		for (const cs_insn *at = listing.items; at < listing.items + listing.count; at++) {
			if (x86_branch_target(at) == call.address)
				plan_site(plan, at->address, call.hook, call.arg);
			rest.address += at->size;
			rest.size -= at->size;
		}
		x86_free(&listing);
	}
	return true;
}

bool plan_calls(const struct plan *plan, const char *prefix, const char *callee,
		enum hotspot_hook hook, uint32_t arg)
{
	const struct symbols *symbols = plan->vm->symbols;
	const struct symbol *target = symbols_exact(symbols, callee);

	for (const struct symbol *caller = symbols_find(symbols, prefix); target && caller;
	     caller = symbols_next(symbols, prefix, caller))
		if (caller->size > FUNCTION_SIZE_LIMIT ||
		    !plan_calls_in(plan, *caller,
				   (struct site){target->address, .hook = hook, .arg = arg}))
			return false;
	return target;
}
