#include "report/branches/trace_walk.hpp"

#include <utility>

#include "core/base/ranges.hpp"
#include "report/branches/function_scope.hpp"

namespace pmuprof {

TraceWalk::TraceWalk(const std::string& path, const std::string& symfs, const SystemFiles& system,
                     ReadProgress* progress, TraceFilter filter)
    : replay_({.path = path, .symfs = symfs, .progress = progress}),
      resolver_(replay_, system),
      filter_(std::move(filter)) {
  while ((first_item_ = replay_.next()) != nullptr) {
    const std::uint32_t type = first_item_->record.type();
    if (type < user_record::kFirst || type == user_record::kAuxtrace) break;
    decoder_.take(*first_item_);
  }
  if (notes().source.empty()) {
    throw Error(path + " holds no branches that pmuprof can decode",
                "Make a trace with `pmuprof trace CMD`, or see this one with `pmuprof report`.");
  }
  if (filter_.function.empty()) return;
  if (notes().source == std::string_view(trace_source::kBranches))
    throw Error("samples of the branch counter show no calls for --function to follow",
                "Leave it out.");
  scope_ = std::make_unique<FunctionScope>(filter_.function, is_software_trace(notes()));
  scope_->pass_to(counter_);
  visitor_ = scope_.get();
}

TraceWalk::~TraceWalk() = default;

bool TraceWalk::advance(TraceVisitor& visitor) {
  view_ = &visitor;
  const DecodedRecord* item =
      first_item_ != nullptr ? std::exchange(first_item_, nullptr) : replay_.next();
  if (item == nullptr) {
    decoder_.finish();
    if (scope_) scope_->require_a_call();
    for (const std::string& dso : filter_.dsos) code_.require_binary(dso);
    return false;
  }
  decoder_.take(*item);
  if (item->record.is_sample()) return true;
  if (const auto task = parse_task(item->record); task && task->is_exit)
    visitor_->path_ended(task->tid);
  if (const auto comm = parse_comm(item->record); comm && comm->is_exec)
    visitor_->path_ended(comm->tid);
  return true;
}

void TraceWalk::on_branch(const Branch& branch) {
  NamedBranch named{.from = &code_.site(branch.pid, branch.from),
                    .type = branch.type,
                    .prediction = branch.prediction,
                    .pid = branch.pid,
                    .tid = branch.tid,
                    .time = branch.time};
  // A counter's sample has skidded, so the instruction at its address is not the branch.
  if (notes().source != std::string_view(trace_source::kBranches)) {
    named.to = &code_.site(branch.pid, branch.to);
    if (named.type == BranchType::kUnknown) named.type = type_between(*named.from, *named.to);
  }
  visitor_->branch(named);
}

void TraceWalk::show(const NamedBranch& branch) {
  const auto is_wanted = [&](const CodeSite* site) {
    return site != nullptr && contains(filter_.dsos, site->routine->dso);
  };
  if (filters_binaries_ && !filter_.dsos.empty() && !is_wanted(branch.from) &&
      !is_wanted(branch.to))
    return;
  ++tally_.branches;
  if (branch.type == BranchType::kUnknown) ++tally_.of_unknown_type;
  if (branch.prediction == Prediction::kMispredicted) ++tally_.mispredicted;
  // BTS may say that a branch was predicted, but never that it was not.
  if (branch.prediction != Prediction::kUnknown && !notes().exact) knows_mispredictions_ = true;
  view_->branch(branch);
}

void TraceWalk::on_mark(const TraceMark& mark) {
  visitor_->mark(mark, raw(mark.to) == 0 ? nullptr : &code_.site(mark.pid, mark.to));
}

void TraceWalk::on_gap(const TraceGap& gap) {
  ++tally_.gaps_by_cause.at(raw(gap.cause));
  visitor_->gap(gap);
}

bool TraceWalk::is_exact() const {
  const Warnings problems = replay_.source().warnings();
  return notes().exact && tally_.gaps() == 0 && !has_warning(problems, WarningCode::kPartialFile) &&
         !has_warning(problems, WarningCode::kSkippedRecords);
}

Warnings TraceWalk::recorder_warnings() const {
  Warnings warnings;
  if (info().plan) add_warnings(warnings, info().plan->warnings);
  if (info().totals) add_warnings(warnings, info().totals->warnings);
  return warnings;
}

Warnings TraceWalk::reading_warnings() const {
  Warnings warnings = replay_.source().warnings();
  for (const Warning& said : recorder_warnings()) remove_warnings(warnings, said.code);
  add_warnings(warnings, resolver_.warnings());
  return warnings;
}

}  // namespace pmuprof
