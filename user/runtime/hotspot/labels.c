/* The VM's own words for phases, nodes, failures and traps. They come from the file. */
#include <ctype.h>
#include <string.h>

#include "runtime/hotspot/hotspot.h"

static const char *const tier_names[] = {[HOTSPOT_C1] = "c1", [HOTSPOT_C2] = "c2"};

static const char *const tag_names[HOTSPOT_TAG_COUNT] = {
	[HOTSPOT_TAG_SLOW_PATHS] = "slow paths",
	[HOTSPOT_TAG_BARRIER_STUBS] = "GC barrier stubs",
	[HOTSPOT_TAG_PADDING] = "padding",
};

/* The VM has words of its own only for traps. */
static const struct {
	enum deopt_kind kind;
	const char *reason;
} causes[] = {
	[HOTSPOT_CAUSE_INVALIDATION] = {DEOPT_LAZY, "deoptimized"},
	[HOTSPOT_CAUSE_PREDICATE] = {DEOPT_EAGER, "predicate failed"},
	[HOTSPOT_CAUSE_TIER_UP] = {DEOPT_OSR, "counter overflow"},
};

/* An item of one of the VM's arrays of names, or nullptr. */
static const char *array_text(const struct vm *vm, const char *name, uint64_t index, char *label)
{
	const struct symbol *array = symbols_exact(vm->symbols, name);
	uint64_t text;

	if (!array || index >= array->size / sizeof(text) ||
	    image_read_pointer(vm->image, array->address + index * sizeof(text), &text) ||
	    image_read_text(vm->image, text, label, LABEL_SIZE))
		return nullptr;
	return label;
}

const char *hotspot_c1_timer_name(const struct vm *vm, uint64_t index, char *label)
{
	return array_text(vm, "_ZL10timer_name", index, label);
}

static const char *phase_name(const struct vm *vm, uint64_t id, char *label)
{
	if (id < HOTSPOT_C1_TIMER_LIMIT)
		return hotspot_c1_timer_name(vm, id, label);
	if (image_read_text(vm->image, id, label, LABEL_SIZE))
		return nullptr;
	/* C2 gives this one phase no title; its timer is _t_renumberLive. */
	return *label ? label : "renumberLive";
}

/* The class in a name such as _ZTV14MachPrologNode. */
static const char *node_name(const struct vm *vm, uint64_t vtable)
{
	const struct symbol *symbol = symbols_at(vm->symbols, vtable);
	const char *name;

	if (!symbol || strncmp(symbol->name, "_ZTV", 4) != 0)
		return nullptr;
	for (name = symbol->name + 4; isdigit((unsigned char)*name);)
		name++;
	return name;
}

static const char *label_of(const struct vm *vm, enum name_kind kind, uint64_t id, char *label)
{
	switch (kind) {
	case NAME_TIER:
		return id < COUNT_OF(tier_names) ? tier_names[id] : nullptr;
	case NAME_PHASE:
		return phase_name(vm, id, label);
	case NAME_TAG:
		return id < COUNT_OF(tag_names) ? tag_names[id] : node_name(vm, id);
	case NAME_BAILOUT:
		return image_read_text(vm->image, id, label, LABEL_SIZE) ? nullptr : label;
	default:
		return nullptr;
	}
}

void hotspot_resolve(struct subject *subject, enum name_kind kind, uint64_t id)
{
	char buffer[LABEL_SIZE];
	const char *label = label_of(subject->state, kind, id, buffer);

	if (label)
		names_put_text(subject->names, kind, id, label, strlen(label));
}

static uint32_t bit_field(uint32_t word, uint64_t shift, uint64_t bits)
{
	return word >> shift % 32 & ((1U << bits % 32) - 1);
}

void hotspot_receive_deopt(struct subject *subject, uint64_t id, const void *data, size_t size)
{
	const struct vm *vm = subject->state;
	const struct vm_layout *layout = &vm->layout;
	struct place frames[HOTSPOT_FRAME_LIMIT] = {};
	char reason_buffer[LABEL_SIZE], action_buffer[LABEL_SIZE];
	/* A request that is not negative is the index of a class that is not loaded yet. */
	const char *reason = "unloaded", *action = "reinterpret";
	struct deopt_site site;

	if (size != sizeof(site))
		return;
	memcpy(&site, data, size);
	if (site.count > HOTSPOT_FRAME_LIMIT || site.cause >= COUNT_OF(causes))
		return;
	for (size_t i = 0; i < site.count; i++) {
		const struct place *place = names_function(subject->names, site.frames[i]);

		if (place)
			frames[i] = *place;
	}
	if (site.cause != HOTSPOT_CAUSE_TRAP) {
		names_put_deopt(subject->names, id, causes[site.cause].kind,
				causes[site.cause].reason, frames, site.count);
		return;
	}
	if (site.request < 0) {
		reason = array_text(
			vm, "_ZN14Deoptimization17_trap_reason_nameE",
			bit_field(~site.request, layout->reason_shift, layout->reason_bits),
			reason_buffer);
		action = array_text(
			vm, "_ZN14Deoptimization17_trap_action_nameE",
			bit_field(~site.request, layout->action_shift, layout->action_bits),
			action_buffer);
	}
	names_put_deopt(subject->names, id, DEOPT_EAGER, reason, frames, site.count);
	names_put_action(subject->names, id, action);
}
