#include "core/wall/wait_stacks.hpp"

#include <algorithm>

#include "arch/call_frames.hpp"
#include "core/base/text.hpp"
#include "core/perfdata/records/callchain.hpp"
#include "core/perfdata/records/sample.hpp"

namespace pmuprof {
namespace {

/// A wait's chain is the kernel's marker, the system call, any frames of the kernel, and the
/// user's.
constexpr std::size_t kPlaceOfCall = 1;

Callchain user_part(Callchain chain) { return chain.subspan(kernel_part(chain).size()); }

bool is_32_bit(const PollRecord& poll) {
  return (raw(poll.instruction) | raw(poll.stack_start)) >> 32U == 0;
}

}  // namespace

WaitStacks::WaitStacks(const SystemFiles& files, const RecordPlan& plan, const StageChain& stages)
    : files_(&files), stages_(&stages) {
  attr_.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
  attr_.sample_stack_user = plan.wall->stack_bytes;
  if (const CallingConvention* const convention =
          calling_convention(architecture_named(plan.info.host.architecture))) {
    for (const unsigned number : {convention->stack_pointer, convention->program_counter})
      attr_.sample_regs_user |= std::uint64_t{1} << convention->sample_bits[number];
  }
}

Address WaitStacks::wait_address_of(const PollRecord& poll) {
  // The numbers of 32-bit programs are others.
  return wait_address(is_32_bit(poll) ? std::nullopt : std::optional(poll.number));
}

std::uint64_t WaitStacks::kernel_symbol(std::string_view name, bool is_in_module) {
  constexpr std::size_t kDigits = 16;
  const auto [symbol, is_new] = kernel_functions_.try_emplace(std::string(name));
  if (!is_new) return symbol->second;
  if (!kernel_symbols_) kernel_symbols_ = files_->read_file("/proc/kallsyms").value_or("");
  const std::string_view symbols = *kernel_symbols_;
  const std::size_t found = symbols.find(fmt::format(" {}{}", name, is_in_module ? '\t' : '\n'));
  if (found != std::string_view::npos && found >= kDigits + 2)
    symbol->second = parse_unsigned(symbols.substr(found - kDigits - 2, kDigits), 16).value_or(0);
  return symbol->second;
}

/// Each line is like "[<0>] futex_wait+0x6d/0x110".
void WaitStacks::add_kernel_frames(std::string_view text, std::vector<std::uint64_t>& chain) {
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t name = line.find(' ') + 1;
    const std::size_t plus = line.find('+');
    const std::size_t slash = line.find('/');
    if (slash == std::string_view::npos || plus < name || slash < plus) continue;
    const std::uint64_t function =
        kernel_symbol(line.substr(name, plus - name), line.ends_with(']'));
    if (function != 0)
      chain.push_back(function +
                      parse_unsigned(line.substr(plus + 1, slash - plus - 1)).value_or(0));
  }
}

StackRef WaitStacks::of_blocked(const PollRecord& poll, const SampleId& id, ByteBuffer& out) {
  SeenStack seen{.chain = {PERF_CONTEXT_KERNEL, raw(wait_address_of(poll))},
                 .in_kernel = true,
                 .was_polled = true};
  add_kernel_frames(poll.kernel_stack, seen.chain);
  if (poll.instruction == Address{})
    return seen.chain.size() > 2 ? std::make_shared<const SeenStack>(std::move(seen)) : nullptr;
  system_calls_[raw(poll.instruction)] = wait_address_of(poll);
  const std::array registers{raw(poll.stack_start), raw(poll.instruction)};
  Sample sample{
      .misc = PERF_RECORD_MISC_USER,
      .ip = poll.instruction,
      .pid = id.pid,
      .tid = id.tid,
      .time = id.time,
      .user_registers = {is_32_bit(poll) ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64,
                         registers},
      .user_stack = poll.stack};
  stages_->on_sample(attr_, sample, out);
  seen.chain.insert(seen.chain.end(), sample.callchain.begin(), sample.callchain.end());
  if (sample.callchain.empty())
    seen.chain.insert(seen.chain.end(), {PERF_CONTEXT_USER, raw(poll.instruction)});
  return std::make_shared<const SeenStack>(std::move(seen));
}

StackRef WaitStacks::of_switch(Callchain chain, bool is_preempted) {
  const Callchain user = user_part(chain);
  // The kernel's frames of a preemption are only those of an interrupt.
  if (is_preempted && user.size() > 1)
    return std::make_shared<const SeenStack>(SeenStack{.chain = {user.begin(), user.end()}});
  SeenStack seen{.chain = {chain.begin(), chain.end()}, .in_kernel = true};
  // /proc leaves out the scheduler's frames, and one wait should have one stack.
  const std::uint64_t first = kernel_symbol("__sched_text_start");
  const std::uint64_t size = kernel_symbol("__sched_text_end") - first;
  std::erase_if(seen.chain, [&](std::uint64_t frame) { return frame - first < size; });
  if (seen.chain.empty() || seen.chain.front() != PERF_CONTEXT_KERNEL)
    seen.chain.insert(seen.chain.begin(), PERF_CONTEXT_KERNEL);
  if (!is_preempted) seen.chain.insert(seen.chain.begin() + kPlaceOfCall, raw(kFirstWaitAddress));
  return std::make_shared<const SeenStack>(std::move(seen));
}

StackRef WaitStacks::with_system_call(const StackRef& stack, const PollRecord& poll) {
  SeenStack named = *stack;
  named.chain.at(kPlaceOfCall) = raw(system_calls_[raw(poll.instruction)] = wait_address_of(poll));
  return std::make_shared<const SeenStack>(std::move(named));
}

void WaitStacks::chain_of_wait(const StackRef& stack, bool is_blocked,
                               std::vector<std::uint64_t>& chain) const {
  if (!stack) {
    chain = {PERF_CONTEXT_KERNEL, raw(kFirstWaitAddress)};
    return;
  }
  chain = stack->chain;
  const Callchain user = user_part(stack->chain);
  if (!is_blocked && user.size() > 1) {
    chain.assign(user.begin(), user.end());
  } else if (chain[kPlaceOfCall] == raw(kFirstWaitAddress) && user.size() > 1 &&
             !stack->was_polled) {
    // A sample of a switch does not have the call's number, but a poll at the same place had.
    if (const auto call = system_calls_.find(user[1]); call != system_calls_.end())
      chain[kPlaceOfCall] = raw(call->second);
  }
}

}  // namespace pmuprof
