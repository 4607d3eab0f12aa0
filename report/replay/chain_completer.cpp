#include "report/replay/chain_completer.hpp"

#include <algorithm>

#include "core/perfdata/records/callchain.hpp"

namespace pmuprof {
namespace {

bool copies_stacks(const RecordedEvent& event) {
  return (event.attr.sample_type & PERF_SAMPLE_STACK_USER) != 0;
}

bool fills_kernel_limit(const perf_event_attr& attr, Callchain chain) {
  const std::size_t limit =
      attr.sample_max_stack != 0 ? attr.sample_max_stack : PERF_MAX_STACK_DEPTH;
  if (chain.size() < limit || is_marked_truncated(chain)) return false;
  return chain.size() - static_cast<std::size_t>(std::ranges::count_if(chain, is_context_marker)) ==
         limit;
}

}  // namespace

ChainCompleter::ChainCompleter(const RecordingInfo& info, ProcessTable& processes,
                               const std::string& symfs, ChainShape shape)
    : info_(&info), shape_(shape) {
  if (shape.has_branch_history && !info.has_field(PERF_SAMPLE_BRANCH_STACK))
    throw Error("the recording has no branch stacks for --branch-history to show",
                "Record with -b.");
  const CallingConvention* const convention =
      calling_convention(architecture_named(info.host.architecture));
  if (convention == nullptr || std::ranges::none_of(info.events, copies_stacks)) return;
  unwinder_.emplace(*convention, processes, stored_tables(symfs, info.host.os_release));
}

void ChainCompleter::on_record(Record record, Nanos time) {
  if (unwinder_) unwinder_->on_record(record, time);
}

const Sample& ChainCompleter::complete(const DecodedRecord& item) {
  const Sample& whole = with_all_callers(item);
  if (!shape_.most_frames && !shape_.has_branch_history) return whole;
  sample_ = whole;
  if (shape_.has_branch_history) add_branch_history();
  if (shape_.most_frames) sample_.callchain = first_frames(sample_.callchain, *shape_.most_frames);
  return sample_;
}

/// Each address follows a marker, as it is no return address.
void ChainCompleter::add_branch_history() {
  history_.clear();
  const auto add = [this](Address address) {
    if (address == Address{}) return;
    history_.insert(
        history_.end(),
        {raw(address) >> 63U != 0 ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER, raw(address)});
  };
  add(sample_.ip);
  for (const BranchEntry& branch : sample_.branches) add(branch.from);
  history_.insert(history_.end(), sample_.callchain.begin(), sample_.callchain.end());
  sample_.callchain = history_;
}

const Sample& ChainCompleter::with_all_callers(const DecodedRecord& item) {
  const RecordedEvent& event = info_->events[item.event];
  if (unwinder_ && copies_stacks(event)) {
    sample_ = item.sample;
    unwinder_->unwind(event.attr, sample_);
  } else if ((event.attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0) {
    sample_ = item.sample;
    read_lbr_stack();
  } else if (fills_kernel_limit(event.attr, item.sample.callchain)) {
    sample_ = item.sample;
    chain_.assign(sample_.callchain.begin(), sample_.callchain.end());
    mark_truncated(chain_);
    sample_.callchain = chain_;
  } else {
    return item.sample;
  }
  return sample_;
}

/// The hardware holds the calls that have not returned, and forgets the oldest when it is full.
void ChainCompleter::read_lbr_stack() {
  const Callchain kernel = kernel_part(sample_.callchain);
  const Callchain user = sample_.callchain.subspan(kernel.size());
  const std::span<const BranchEntry> calls = sample_.branches;
  if (sample_.in_kernel() && user.size() < 2 && calls.empty()) return;

  std::uint64_t leaf = raw(sample_.ip);
  if (sample_.in_kernel()) leaf = user.size() > 1 ? user[1] : raw(calls.front().to);
  chain_.assign(kernel.begin(), kernel.end());
  chain_.insert(chain_.end(), {PERF_CONTEXT_USER, leaf});
  for (const BranchEntry& call : calls) {
    // A chain holds an address after each call.
    if (call.from != Address{}) chain_.push_back(raw(call.from) + 1);
  }
  constexpr std::size_t kUsualDepth = 32;
  const std::uint64_t depth = info_->host.branch_stack_depth;
  if (calls.size() >= (depth != 0 ? depth : kUsualDepth)) mark_truncated(chain_);
  sample_.callchain = chain_;
}

Warnings ChainCompleter::warnings() const {
  if (unwinder_) return unwinder_->warnings();
  if (std::ranges::none_of(info_->events, copies_stacks)) return {};
  return {{WarningCode::kForeignStacks,
           "user callers are missing: only stacks of x86-64 and arm64 are unwound"}};
}

}  // namespace pmuprof
