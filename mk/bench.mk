# make bench        the whole suite, into results/latest.csv and results/latest.html
# make bench-quick  the steadier workloads, on 1 and 2 threads: timed in more rounds, and counted
# make bench-long   a heap of gigabytes under load and at rest, into results/long.csv and long.html
# make bench-programs  Debian's programs in programs/suite.txt, into results/programs.csv and .html;
#                   it takes ALLOCATORS, ROUNDS and RESULTS
#
# ALLOCATORS, WORKLOADS, THREADS and ROUNDS narrow the first three, as the harness's flags do:
#     make bench ALLOCATORS=system,mimalloc WORKLOADS=churn THREADS=1,4 ROUNDS=30
# SCALE sets the length of a sample, and RESULTS the folder. Without ROUNDS, `make bench` goes on
# until its intervals are within PRECISION percent (1.5), or it has measured for BUDGET seconds (115).

BENCH_VARIABLES := ALLOCATORS WORKLOADS THREADS ROUNDS PRECISION BUDGET SCALE RESULTS

.PHONY: bench bench-quick bench-long bench-programs
bench bench-quick bench-long:
	$(call set_up,build bench)
	+$(SUBMAKE) $(HARNESS) $(INSTALL_TRACES)
	$(foreach name,$(BENCH_VARIABLES),$(name)=$(call quote,$($(name)))) scripts/bench.sh $(HARNESS) $@

bench-programs:
	$(call set_up,build bench programs)
	+$(SUBMAKE) $(HARNESS)
	$(foreach name,ALLOCATORS ROUNDS RESULTS,$(name)=$(call quote,$($(name)))) scripts/bench-programs.sh $(HARNESS)
