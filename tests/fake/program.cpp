#include "tests/fake/program.hpp"

namespace pmuprof::test {

Rates ordinary_rates() {
  return {{"cycles", 3000},
          {"ref-cycles", 2500},
          {"bus-cycles", 25},
          {"instructions", 4500},
          {"branches", 900},
          {"branch-misses", 0.5},
          {"cache-references", 10},
          {"cache-misses", 0.2},
          {"L1-dcache-loads", 1200},
          {"L1-dcache-load-misses", 30},
          {"stalled-cycles-frontend", 300},
          {"stalled-cycles-backend", 600}};
}

Program cache_and_branch_program(Nanos turn, Nanos work, std::size_t threads) {
  const Turn missing{.function = "miss_cache",
                     .length = turn,
                     .rates = {{"instructions", 900},
                               {"cache-references", 40},
                               {"cache-misses", 19.8},
                               {"page-faults", 0.05}}};
  const Turn guessing{.function = "mispredict",
                      .length = turn,
                      .rates = {{"instructions", 2700}, {"branch-misses", 49.5}}};
  return {.threads = std::vector(threads, Thread{.turns = {missing, guessing}, .work = work})};
}

}  // namespace pmuprof::test
