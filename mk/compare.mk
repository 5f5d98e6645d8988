# make baseline   runs the quick suite, and keeps it as results/baseline.csv
# make compare    judges results/latest.csv against that; COMPARE='--strict ...' adds options
# make calibrate-workloads  whether each workload passes its controls on this machine
# make calibrate  that, and then how often `gate` is wrong; see scripts/calibrate.sh
#
# They take the variables of `make bench-quick`.

RESULTS_FOLDER = $(or $(RESULTS),results)
in_results = $(call quote,$(RESULTS_FOLDER)/$(1))

.PHONY: baseline compare calibrate calibrate-workloads
# A run with a finding stops here, and the old baseline stays.
baseline: bench-quick
	cp $(call in_results,latest.csv) $(call in_results,baseline.csv.new)
	mv $(call in_results,baseline.csv.new) $(call in_results,baseline.csv)
	echo Wrote $(call in_results,baseline.csv)

# In `make bench-quick compare`, the comparison waits for the run, even under -j.
compare: | $(filter bench bench-quick baseline,$(MAKECMDGOALS))
	$(call set_up,build bench)
	+$(SUBMAKE) all
	test -e $(call in_results,baseline.csv) || { echo 'There is no baseline. Run: make baseline' >&2; exit 2; }
	test -e $(call in_results,latest.csv) || { echo 'There is no run to judge. Run: make bench-quick' >&2; exit 2; }
	$(HARNESS) compare $(call in_results,baseline.csv) $(call in_results,latest.csv) \
		--html=$(call in_results,changes.html) $(COMPARE)

calibrate-workloads:
	$(call set_up,build bench test)
	+$(SUBMAKE) all $(BUILD)/tests/allocators/weak.so
	BUILD=$(BUILD) scripts/controls.sh

calibrate: calibrate-workloads
	+$(SUBMAKE) $(BUILD)/tests/allocators/paced.so
	BUILD=$(BUILD) scripts/calibrate.sh $(call in_results,calibration)
