// Supplies the named functions that programs on the fake kernel are sampled in. Nothing runs them.

static volatile unsigned sink;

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

int main(void) { return (int)sink; }
