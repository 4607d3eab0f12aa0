// One pass over a branch trace, with every address named.
#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "core/hwtrace/branch_decoder.hpp"
#include "report/branches/code_map.hpp"
#include "report/branches/trace_filter.hpp"

namespace pmuprof {

struct NamedBranch {
  const CodeSite* from = nullptr;
  const CodeSite* to = nullptr;  ///< Null if the source has no targets.
  BranchType type = BranchType::kUnknown;
  Prediction prediction = Prediction::kUnknown;
  Pid pid = kNoPid;
  Tid tid = kNoTid;
  Nanos time = 0;
};

/// What a view does with a trace. Each thread's part arrives in the order in which it ran.
class TraceVisitor : NonMovable {
 public:
  virtual ~TraceVisitor() = default;

  virtual void branch(const NamedBranch& branch) = 0;
  /// `to` is null if the mark has no target.
  virtual void mark(const TraceMark& /*mark*/, const CodeSite* /*to*/) {}
  virtual void gap(const TraceGap& /*gap*/) {}
  /// The thread has exited, or has replaced its program.
  virtual void path_ended(Tid /*tid*/) {}
};

struct TraceTally {
  std::uint64_t branches = 0;
  std::uint64_t of_unknown_type = 0;
  std::uint64_t mispredicted = 0;
  std::array<std::uint64_t, 3> gaps_by_cause{};

  [[nodiscard]] std::uint64_t gaps() const {
    return gaps_by_cause[0] + gaps_by_cause[1] + gaps_by_cause[2];
  }
};

class FunctionScope;

class TraceWalk : BranchSink {
 public:
  /// Throws Error if the file holds no branches.
  TraceWalk(const std::string& path, const std::string& symfs, const SystemFiles& system,
            ReadProgress* progress, TraceFilter filter);
  ~TraceWalk() override;

  /// Shows `visitor` what the next record holds. False at the end.
  bool advance(TraceVisitor& visitor);

  [[nodiscard]] const RecordingInfo& info() const { return replay_.info(); }
  [[nodiscard]] const TraceNotes& notes() const { return decoder_.notes(); }
  [[nodiscard]] const TraceFilter& filter() const { return filter_; }
  /// For a view that follows calls, and so needs the branches of every binary.
  void keep_all_binaries() { filters_binaries_ = false; }
  /// Whether the source tells of mispredictions, as far as has been read.
  [[nodiscard]] bool knows_mispredictions() const { return knows_mispredictions_; }
  const std::string& thread_name(Pid pid, Tid tid) {
    return replay_.processes().name(replay_.processes().comm(pid, tid));
  }

  /// These are final at the end.
  [[nodiscard]] const TraceTally& tally() const { return tally_; }
  /// Whether it held every taken branch, in order.
  [[nodiscard]] bool is_exact() const;
  /// What the recorder said, and what reading has found beyond that.
  [[nodiscard]] Warnings recorder_warnings() const;
  [[nodiscard]] Warnings reading_warnings() const;

 private:
  /// The last step before the view.
  class Counter final : public TraceVisitor {
   public:
    explicit Counter(TraceWalk& walk) : walk_(&walk) {}
    void branch(const NamedBranch& branch) override { walk_->show(branch); }
    void mark(const TraceMark& mark, const CodeSite* to) override { walk_->view_->mark(mark, to); }
    void gap(const TraceGap& gap) override { walk_->view_->gap(gap); }
    void path_ended(Tid tid) override { walk_->view_->path_ended(tid); }

   private:
    TraceWalk* walk_;
  };

  void show(const NamedBranch& branch);
  void on_branch(const Branch& branch) override;
  void on_mark(const TraceMark& mark) override;
  void on_gap(const TraceGap& gap) override;

  Replay replay_;
  Resolver resolver_;
  CodeMap code_{resolver_};
  BranchDecoder decoder_{replay_.info(), *this};
  const DecodedRecord* first_item_ =
      nullptr;  ///< Read while the source was being told, and not yet shown.
  TraceFilter filter_;
  bool filters_binaries_ = true;
  std::unique_ptr<FunctionScope> scope_;
  Counter counter_{*this};
  TraceVisitor* visitor_ = &counter_;  ///< The first step.
  TraceVisitor* view_ = nullptr;
  TraceTally tally_;
  bool knows_mispredictions_ = false;
};

}  // namespace pmuprof
