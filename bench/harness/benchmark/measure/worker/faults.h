/* --inject: real faults, made on purpose, which the ordinary checks must find. */
#pragma once

#include "benchmark/measure/worker/exchange.h"

/* After the measured pass, and before any check. A broken guard is the guard check's to stage. */
void fault_strike(fault which, work_access access, workload_thread *thread);
