# make bench       runs tools/bench/bench_*.py, or those that BENCH='a b' names, and writes
#                  docs/performance.md. tools/bench/run alone only prints.
.PHONY: bench
bench:
	$(Q)tools/install-packages build test bench
	+$(Q)$(SUBMAKE) all toys
	$(Q)JITSNOOP_BUILD=$(BUILD) tools/bench/run --write $(BENCH)
