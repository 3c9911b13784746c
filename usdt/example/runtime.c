/* What compiled code calls: the slow paths, and the moves between the two tiers. */
#include <err.h>

#include "jit.h"

uint64_t hot_calls = 100;
uintptr_t stack_limit;

int64_t evaluate(int64_t left, int64_t right, enum op op)
{
	uint64_t a = left, b = right; /* these wrap around */

	switch (op) {
	case OP_ADD:
		return (int64_t)(a + b);
	case OP_SUBTRACT:
		return (int64_t)(a - b);
	case OP_MULTIPLY:
		return (int64_t)(a * b);
	case OP_DIVIDE:
		return right == 0 ? 0 : right == -1 ? (int64_t)-a : left / right;
	case OP_MODULO:
		return right == 0 || right == -1 ? 0 : left % right;
	case OP_LESS:
		return left < right;
	default:
		return left == right;
	}
}

int64_t divide_and_profile(int64_t left, int64_t right, struct expression *division)
{
	division->profile.changes += division->profile.divisor != right;
	division->profile.divisor = right;
	return evaluate(left, right, division->op);
}

void count_call(struct function *function)
{
	if (++function->calls == hot_calls)
		compile_optimised(function);
}

int64_t deoptimise(int64_t a, int64_t b, int64_t c, const struct guard *guard)
{
	struct function *function = guard->function;

	jitsnoop_deopt("eager", guard->reason, guard->frames, guard->frame_count);
	function->entry = function->baseline;
	function->calls = 0;
	/* A mistake for the demo to show: it will bet on the next divisor, and lose again. */
	guard->bet->profile.divisor = 0;
	guard->bet->profile.changes = 0;
	return function->baseline(a, b, c);
}

void overflow_stack(void)
{
	errx(1, "the program recursed too deeply");
}
