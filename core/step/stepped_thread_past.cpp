// The half of SteppedThread that works out, and logs, where the thread has been.
#include "core/step/stepped_thread.hpp"

namespace pmuprof {
namespace {

/// Nothing if control only went on to the next instruction.
std::optional<BranchType> branch_taken(const Waypoint& waypoint, Address reached) {
  const std::uint64_t distance = reached - waypoint.pc;
  if (!waypoint.instruction) {
    return distance > kLongestInstruction ? std::optional(BranchType::kUnknown) : std::nullopt;
  }
  const BranchType type = branch_type_of_flow(waypoint.instruction->flow);
  const bool fell_through =
      type == BranchType::kConditional && distance == waypoint.instruction->length;
  if (fell_through || type == BranchType::kUnknown || type == BranchType::kSystemCall)
    return std::nullopt;
  return type;
}

}  // namespace

void SteppedThread::catch_up(const CpuState& cpu) {
  if (phase_ != Phase::kOnPlan || plan_.kind == RunPlan::Kind::kOneStep) return;
  const std::optional<std::size_t> passed = plan_.progress(cpu, space_->image);
  if (!passed) {
    lose_path();
    return;
  }
  log_path(*passed, cpu.pc);
  if (plan_.may_spin_unseen && is_recording()) context_->log->gap(ids_);
  if (*passed > 0) check_frame(cpu, plan_.waypoints[*passed - 1]);
}

void SteppedThread::catch_up_with_system_call(const CpuState& cpu) {
  if (phase_ != Phase::kOnPlan) return;
  if (plan_.ends_in_call_before(cpu.pc)) {
    log_path(plan_.waypoints.size() - 1, plan_.waypoints.back().pc);
  } else {
    lose_path();
  }
}

void SteppedThread::log_path(std::size_t passed, Address reached) {
  for (std::size_t index = 0; index < passed; ++index) {
    log_step(plan_.waypoints[index], index + 1 < passed ? plan_.waypoints[index + 1].pc : reached);
  }
}

void SteppedThread::log_step(const Waypoint& waypoint, Address reached) {
  const std::optional<BranchType> type = branch_taken(waypoint, reached);
  if (!type || !is_recording()) return;
  ensure_mapped(reached);
  context_->log->branch(ids_, waypoint.pc, reached, *type);
}

void SteppedThread::lose_path() {
  if (!is_recording()) return;
  context_->log->gap(ids_);
  context_->notice_once({WarningCode::kPathLost,
                         "a thread went where stepping could not follow, so the trace has a gap; "
                         "pmuprof-trace(1) lists the causes"});
}

void SteppedThread::check_frame(const CpuState& cpu, const Waypoint& last) {
  if (!frame_ || !last.instruction || !may_leave_frame(last.instruction)) return;
  if (!frame_->is_left(cpu, last.instruction->flow)) return;
  if (purpose_ == Purpose::kResolving) {
    space_->watched.entries.push_back(Address{static_cast<std::uint64_t>(cpu.result)});
    space_->watches_changed = true;
  }
  end_recording(cpu.pc);
}

void SteppedThread::end_recording(Address at) {
  if (is_recording()) context_->log->mark(ids_, MarkType::kEnd, at, at);
  purpose_ = Purpose::kNone;
  frame_.reset();
}

/// Stacks grow, and threads that run free map code, without a system call that is seen.
void SteppedThread::ensure_mapped(Address address) {
  const ProcessImage& image = space_->image;
  if (image.mapping_at(address) == nullptr && !image.mappings().empty())
    space_->refresh(ids_, *context_);
}

void SteppedThread::close(const std::optional<CpuState>& cpu) {
  if (cpu && plan_.ends_in_call_before(cpu->pc)) {
    catch_up_with_system_call(*cpu);
  } else if (cpu) {
    catch_up(*cpu);
  }
  end_recording(cpu ? cpu->pc : Address{});
  phase_ = Phase::kLost;
}

}  // namespace pmuprof
