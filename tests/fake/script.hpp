// Walks a thread through its turns.
#pragma once

#include <vector>

#include "tests/fake/image.hpp"
#include "tests/fake/program.hpp"
#include "tests/fake/world.hpp"

namespace pmuprof::test {

/// A way of spending time during which no rate changes.
struct Activity {
  bool in_kernel = false;
  CodeRange kernel_code;
  std::vector<CodeRange> user_stack;  ///< Innermost first.
  std::vector<double> rates;          ///< Per nanosecond, by World::quantity.
  Truth::Tally* tally = nullptr;
};

class Script {
 public:
  /// One activity without end, which the truth leaves out.
  explicit Script(Activity only);
  Script(World& world, const Program& program, const Thread& thread, const Image& image, Tid tid);

  [[nodiscard]] const Activity& activity() const {
    return in_kernel_ ? steps_[step_].kernel : steps_[step_].user;
  }
  /// How long the present activity has to go.
  [[nodiscard]] Nanos left() const { return left_; }
  void spend(Nanos time);
  /// Starts the next activity, once the present one is spent.
  void move_on();

 private:
  struct Step {
    const Turn* turn = nullptr;
    Activity user;
    Activity kernel;
  };

  void begin_turn(std::size_t step);
  [[nodiscard]] std::size_t pick_step(std::size_t next_in_cycle);

  std::vector<Step> steps_;
  Thread::Order order_ = Thread::Order::kCycle;
  SeededRandom random_{0};
  std::size_t step_ = 0;
  bool in_kernel_ = false;
  Nanos left_ = kForever;
  /// What remains of the turn after the present activity.
  Nanos user_left_ = 0;
  Nanos kernel_left_ = 0;
};

/// Per nanosecond, by World::quantity.
std::vector<double> index_rates(World& world, const Rates& rates);

}  // namespace pmuprof::test
