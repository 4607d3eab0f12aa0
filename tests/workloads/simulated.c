// Supplies the named functions that programs on the fake kernel are sampled in. Nothing runs them.

static volatile unsigned sink;

// What their loads read: one in .data, and one that reaches far into .bss.
__attribute__((used)) long hot_counter = 1;
__attribute__((used)) char big_table[1 << 20];

// Each body differs, so that neither the compiler nor the linker folds two into one.
#define FUNCTION(name)                                            \
  __attribute__((noinline, used)) void name(void) {               \
    for (unsigned i = 0; i < sink; ++i) sink += i * __LINE__ + 1; \
  }

FUNCTION(compute)
FUNCTION(miss_cache)
FUNCTION(mispredict)
FUNCTION(fault_pages)
FUNCTION(call_kernel)
FUNCTION(worker)
FUNCTION(outer)
FUNCTION(inner)
FUNCTION(alpha)
FUNCTION(beta)
FUNCTION(zeta)
FUNCTION(delta)
FUNCTION(epsilon)

// Those of `pmuprof doctor --check`.
FUNCTION(pmuprof_check_loop)
FUNCTION(pmuprof_check_caller)
FUNCTION(pmuprof_check_time)
FUNCTION(pmuprof_check_cache)
FUNCTION(pmuprof_check_branches)
FUNCTION(pmuprof_check_faults)
FUNCTION(pmuprof_check_outer)
FUNCTION(pmuprof_check_inner)

int main(void) { return (int)sink; }
