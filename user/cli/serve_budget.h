/* Keeps the cost of each target's probes within a share of one core, with a token bucket. */
#ifndef JITSNOOP_SERVE_BUDGET_H
#define JITSNOOP_SERVE_BUDGET_H

#include "probe/collector.h"

struct budget {
	double share; /* of one core */
	struct account *accounts;
};

/* Books what the target has spent since the last call. True if it should do without phases now. */
bool budget_charge(struct budget *budget, const struct target_cost *cost, uint64_t now_ns);
void budget_forget(struct budget *budget, uint32_t id);
void budget_free(struct budget *budget);

#endif
