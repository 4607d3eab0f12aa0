// The ratios of two events that mean something, for `stat` and `report` alike.
#pragma once

#include <array>
#include <string_view>

namespace pmuprof {

struct RatioRecipe {
  std::string_view numerator;
  std::string_view denominator;
  double factor;               ///< 100 makes it a percentage.
  std::string_view name;       ///< In JSON.
  std::string_view title;      ///< Over a column. MPKI is misses per 1,000 instructions.
  std::string_view label;      ///< After the figure.
  std::string_view perf_unit;  ///< What perf calls it, if it has it.
};

/// The first recipe that works for a numerator is the one used.
inline constexpr std::array<RatioRecipe, 17> kRatioRecipes = {{
    {"instructions", "cycles", 1, "ipc", "IPC", "instructions per cycle", "insn per cycle"},
    {"stalled-cycles-frontend", "cycles", 100, "frontend-stall-rate", "frontend stall%",
     "of cycles", "frontend cycles idle"},
    {"stalled-cycles-backend", "cycles", 100, "backend-stall-rate", "backend stall%", "of cycles",
     "backend cycles idle"},
    {"cache-misses", "cache-references", 100, "cache-miss-rate", "cache miss%",
     "of cache references", "of all cache refs"},
    {"cache-misses", "instructions", 1000, "cache-mpki", "cache MPKI", "per 1,000 instructions",
     ""},
    {"branch-misses", "branches", 100, "branch-miss-rate", "branch miss%", "of branches",
     "of all branches"},
    {"branch-misses", "instructions", 1000, "branch-mpki", "branch MPKI", "per 1,000 instructions",
     ""},
    {"L1-dcache-load-misses", "L1-dcache-loads", 100, "l1d-miss-rate", "L1d miss%",
     "of L1 data loads", "of all L1-dcache accesses"},
    {"L1-dcache-load-misses", "instructions", 1000, "l1d-mpki", "L1d MPKI",
     "per 1,000 instructions", ""},
    {"L1-icache-load-misses", "L1-icache-loads", 100, "l1i-miss-rate", "L1i miss%", "of L1 fetches",
     "of all L1-icache accesses"},
    {"L1-icache-load-misses", "instructions", 1000, "l1i-mpki", "L1i MPKI",
     "per 1,000 instructions", ""},
    {"LLC-load-misses", "LLC-loads", 100, "llc-miss-rate", "LLC miss%", "of LLC loads",
     "of all LL-cache accesses"},
    {"LLC-load-misses", "instructions", 1000, "llc-mpki", "LLC MPKI", "per 1,000 instructions", ""},
    {"dTLB-load-misses", "dTLB-loads", 100, "dtlb-miss-rate", "dTLB miss%", "of dTLB loads",
     "of all dTLB cache accesses"},
    {"dTLB-load-misses", "instructions", 1000, "dtlb-mpki", "dTLB MPKI", "per 1,000 instructions",
     ""},
    {"iTLB-load-misses", "iTLB-loads", 100, "itlb-miss-rate", "iTLB miss%", "of iTLB loads",
     "of all iTLB cache accesses"},
    {"iTLB-load-misses", "instructions", 1000, "itlb-mpki", "iTLB MPKI", "per 1,000 instructions",
     ""},
}};

}  // namespace pmuprof
