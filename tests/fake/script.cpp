#include "tests/fake/script.hpp"

#include <algorithm>
#include <stdexcept>

namespace pmuprof::test {
namespace {

CodeRange code_of(const std::map<std::string, CodeRange>& functions, const std::string& name) {
  const auto found = functions.find(name);
  if (found == functions.end()) throw std::logic_error("no function to simulate is called " + name);
  return found->second;
}

Activity tallied_activity(World& world, Truth::Tally tally, const Rates& defaults) {
  tally.rates.insert(defaults.begin(), defaults.end());
  return {.in_kernel = tally.in_kernel,
          .rates = index_rates(world, tally.rates),
          .tally = &world.truth.open_tally(std::move(tally))};
}

Nanos scaled_time(Nanos time, double factor) {
  return static_cast<Nanos>(static_cast<double>(time) * factor);
}

}  // namespace

std::vector<double> index_rates(World& world, const Rates& rates) {
  std::vector<double> indexed;
  for (const auto& [name, rate] : rates) {
    const std::size_t index = world.quantity(name);
    indexed.resize(std::max(indexed.size(), index + 1));
    indexed[index] = rate / kMicrosecond;
  }
  return indexed;
}

Script::Script(Activity only) : steps_{{.user = std::move(only)}} {}

Script::Script(World& world, const Program& program, const Thread& thread, const Image& image,
               Tid tid)
    : order_(thread.order), random_(world.seeds.next()) {
  if (thread.turns.empty()) throw std::logic_error("a simulated thread needs a turn");
  for (const Turn& turn : thread.turns) {
    if (turn.length == 0) throw std::logic_error("a turn needs a length");
    Step step{
        .turn = &turn,
        .user = tallied_activity(world, {tid, turn.function, false, turn.rates}, program.rates)};
    std::vector<CodeRange>& stack = step.user.user_stack;
    for (const std::string& caller : turn.callers)
      stack.push_back(code_of(image.functions, caller));
    stack.push_back(code_of(image.functions, turn.function));
    std::reverse(stack.begin(), stack.end());
    if (turn.kernel_share > 0) {
      step.kernel = tallied_activity(world, {tid, turn.kernel_function, true, turn.kernel_rates},
                                     program.rates);
      step.kernel.kernel_code = code_of(kernel_functions(), turn.kernel_function);
      step.kernel.user_stack = step.user.user_stack;
    }
    steps_.push_back(std::move(step));
  }
  begin_turn(pick_step(0));
  move_on();
}

void Script::spend(Nanos time) {
  left_ -= time;
  if (Truth::Tally* tally = activity().tally) tally->time += time;
}

void Script::move_on() {
  if (user_left_ == 0 && kernel_left_ == 0) begin_turn(pick_step(step_ + 1));
  const Turn& turn = *steps_[step_].turn;
  in_kernel_ = user_left_ == 0 || (!in_kernel_ && kernel_left_ > 0);
  Nanos& remaining = in_kernel_ ? kernel_left_ : user_left_;
  left_ = remaining;
  if (turn.kernel_visit != 0 && turn.kernel_share > 0) {
    const double visits = in_kernel_ ? 1 : (1 - turn.kernel_share) / turn.kernel_share;
    left_ = std::clamp<Nanos>(scaled_time(turn.kernel_visit, visits), 1, remaining);
  }
  remaining -= left_;
}

void Script::begin_turn(std::size_t step) {
  step_ = step;
  const Turn& turn = *steps_[step].turn;
  Nanos length = turn.length;
  if (turn.longest > length) length += random_.below(turn.longest - length + 1);
  kernel_left_ = scaled_time(length, turn.kernel_share);
  user_left_ = length - kernel_left_;
  in_kernel_ = true;  // so that user code comes next
}

std::size_t Script::pick_step(std::size_t next_in_cycle) {
  return (order_ == Thread::Order::kCycle ? next_in_cycle : random_.next()) % steps_.size();
}

}  // namespace pmuprof::test
