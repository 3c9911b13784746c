#include "cli/serve_budget.h"

#include <math.h>

#include "model/hash.h"

/* A target starts with, and can save up, what it earns in this time. It can owe as much. */
#define WINDOW_NS 60e9
/* Moving probes has a cost too, so they stay away this long, and until as much is saved. */
#define RETRY_NS 10e9

struct account {
	UT_hash_handle hh;
	uint32_t id;
	double balance_ns;
	uint64_t charged_ns;
	uint64_t charged_at_ns;
	uint64_t whole_at_ns; /* when it last had all its probes */
};

static struct account *find_account(const struct budget *budget, uint32_t id)
{
	struct account *account;

	HASH_FIND(hh, budget->accounts, &id, sizeof(id), account);
	return account;
}

bool budget_charge(struct budget *budget, const struct target_cost *cost, uint64_t now_ns)
{
	struct account *account = find_account(budget, cost->id);
	double allowance = budget->share * WINDOW_NS;
	double change;

	if (cost->probe_ns == UNMEASURED)
		return true;
	if (!account) {
		account = must_alloc(sizeof(*account));
		account->id = cost->id;
		account->balance_ns = allowance;
		account->charged_at_ns = now_ns;
		HASH_ADD(hh, budget->accounts, id, sizeof(account->id), account);
	}
	change = budget->share * (now_ns - account->charged_at_ns) -
		 (int64_t)(cost->probe_ns - account->charged_ns);
	account->balance_ns = fmax(-allowance, fmin(allowance, account->balance_ns + change));
	account->charged_ns = cost->probe_ns;
	account->charged_at_ns = now_ns;

	if (cost->shed)
		return account->balance_ns < budget->share * RETRY_NS ||
		       (double)(now_ns - account->whole_at_ns) < RETRY_NS;
	account->whole_at_ns = now_ns;
	/* Act before the overdraft, where the next period looks like the last. */
	return account->balance_ns + change < 0;
}

void budget_forget(struct budget *budget, uint32_t id)
{
	struct account *account = find_account(budget, id);

	if (account)
		HASH_DEL(budget->accounts, account);
	free(account);
}

void budget_free(struct budget *budget)
{
	HASH_FREE_ALL(budget->accounts, free);
}
