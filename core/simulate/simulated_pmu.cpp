#include "core/simulate/simulated_pmu.hpp"

#include <algorithm>

#include "core/cpu_model/branch_predictor.hpp"
#include "core/cpu_model/cache.hpp"

namespace pmuprof {
namespace {

class SimulatedCore final : public ThreadObserver {
 public:
  SimulatedCore(const CacheModel& model, SimulatedPmu& pmu, EmulatedThread& thread)
      : pmu_(&pmu),
        thread_(&thread),
        line_bits_(std::countr_zero(model.line_bytes)),
        instructions_(model.instructions, model.line_bytes),
        data_(model.data, model.line_bytes),
        last_level_(model.last_level, model.line_bytes) {}

  void on_block(const EmulatedBlock& block) override {
    latest_ = {};
    if (block.offsets.empty()) return;
    pmu_->add(*thread_, SimulatedEvent::kInstructions, block.offsets.size(),
              [&](std::size_t index) { return block.address_of(index); });
    for (std::uint64_t line = line_of(block.start); line <= last_line_before(block.end); ++line) {
      if (std::exchange(fetched_, line) == line || !instructions_.misses(line)) continue;
      const std::uint64_t offset =
          std::max(line << line_bits_, raw(block.start)) - raw(block.start);
      const auto after = std::ranges::upper_bound(block.offsets, offset);
      miss(SimulatedEvent::kFetchMisses, line, block.start + *std::prev(after));
    }
  }

  void on_access(const EmulatedBlock& block, EmulatedAccess access) override {
    using enum SimulatedEvent;
    const auto ip = [&](std::size_t = 0) { return block.address_of(access.instruction()); };
    std::uint64_t line = line_of(access.address());
    if (access.continues(std::exchange(latest_, access))) {
      line = last_line_before(access.address()) + 1;
    } else {
      pmu_->add(*thread_, access.is_store() ? kStores : kLoads, 1, ip);
    }
    for (const std::uint64_t last = last_line_before(access.address() + access.size());
         line <= last; ++line) {
      if (data_.misses(line)) miss(access.is_store() ? kStoreMisses : kLoadMisses, line, ip());
    }
  }

  void on_branch(const EmulatedBlock& from, Address to) override {
    count(SimulatedEvent::kBranches, from.last);
    const bool is_missed =
        from.flow == Flow::kConditional
            ? predictor_.misses_direction(from.last, to != from.end)
            : (from.flow == Flow::kIndirectCall || from.flow == Flow::kIndirectJump) &&
                  predictor_.misses_target(from.last, to);
    if (is_missed) count(SimulatedEvent::kBranchMisses, from.last);
  }

 private:
  [[nodiscard]] std::uint64_t line_of(Address address) const { return raw(address) >> line_bits_; }
  [[nodiscard]] std::uint64_t last_line_before(Address end) const {
    return (raw(end) - 1) >> line_bits_;
  }

  void count(SimulatedEvent event, Address ip) {
    pmu_->add(*thread_, event, 1, [ip](std::size_t) { return ip; });
  }

  [[gnu::noinline]] void miss(SimulatedEvent event, std::uint64_t line, Address ip) {
    count(event, ip);
    count(SimulatedEvent::kCacheReferences, ip);
    if (last_level_.misses(line)) count(SimulatedEvent::kCacheMisses, ip);
  }

  SimulatedPmu* pmu_;
  EmulatedThread* thread_;
  int line_bits_;
  SimulatedCache instructions_;
  SimulatedCache data_;
  SimulatedCache last_level_;
  BranchPredictor predictor_;
  std::uint64_t fetched_ = 0;  ///< The latest line of code.
  EmulatedAccess latest_;      ///< In this block.
};

}  // namespace

void SimulatedPmu::sample(SimulatedEvent event, std::optional<std::uint64_t> period,
                          std::uint64_t seed) {
  Counter& counter = counters_[raw(event)];
  counter.fixed_period = period;
  counter.next_overflow = 0;
  counter.random.seed((seed * kSimulatedEvents) + raw(event) + 1);
  draw_period(event);
}

void SimulatedPmu::draw_period(SimulatedEvent event) {
  constexpr std::array<std::uint64_t, kSimulatedEvents> kShortest{200, 50, 4,  8, 2,
                                                                  100, 4,  50, 4, 4};
  // Each doubling of a count takes about 0.7 times this many samples, until periods stop growing.
  constexpr std::uint64_t kSamples = 5000;
  constexpr std::uint64_t kMostGrowth = 5000;
  Counter& counter = counters_[raw(event)];
  const std::uint64_t shortest = kShortest.at(raw(event));
  const std::uint64_t mean =
      std::clamp(counter.next_overflow / kSamples, shortest, shortest * kMostGrowth);
  counter.period = counter.fixed_period.value_or((mean / 2) + (counter.random() % (mean + 1)));
  counter.next_overflow += counter.period;
}

void SimulatedPmu::overflow(EmulatedThread& thread, SimulatedEvent event, Address ip) {
  overflow_(thread, event, ip, counters_[raw(event)].period);
  draw_period(event);
}

std::unique_ptr<ThreadObserver> make_simulated_core(const CacheModel& model, SimulatedPmu& pmu,
                                                    EmulatedThread& thread) {
  return std::make_unique<SimulatedCore>(model, pmu, thread);
}

channel::Accesses accesses_needed_by(std::span<const Event> events) {
  const auto needs_all = [](const Event& event) {
    const std::optional<SimulatedEvent> which = simulated_event_of(event.attr);
    return which >= SimulatedEvent::kCacheReferences && which != SimulatedEvent::kFetchMisses;
  };
  return std::ranges::any_of(events, needs_all) ? channel::Accesses::kAll
                                                : channel::Accesses::kOfBranches;
}

void check_simulated_target(const TargetOptions& target) {
  if (target.command.words.empty() || !watches_its_command(target) || !target.inherit) {
    throw UsageError("--simulate runs a command from its start, with all its children",
                     "Give one, and leave out -p, -t, -u, -a, -C, -G and --no-inherit.");
  }
}

Warning simulation_notice(const CacheModel& model) {
  return {WarningCode::kSimulated, "simulated, in user code only, with --cache-model " +
                                       model.text() +
                                       " for each thread; times are not the program's own"};
}

}  // namespace pmuprof
