# The registry's references alone need not draw the workloads out of the harness's archive.
WORKLOAD_SYMBOLS = $(shell sed -n 's/^const workload \([a-z_]*\) =.*/\1/p' bench/workloads/*.c)
$(BUILD)/tests/unit/workload_fault_test: HARNESS_LIBRARIES += $(addprefix -u ,$(WORKLOAD_SYMBOLS))
