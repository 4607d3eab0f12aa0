#pragma once

#include "core/base/non_movable.hpp"
#include "core/hwtrace/branch_record.hpp"

namespace pmuprof {

/// Takes a decoded trace. Each thread's part arrives in the order in which it ran.
class BranchSink : NonMovable {
 public:
  virtual ~BranchSink() = default;

  virtual void on_branch(const Branch& branch) = 0;
  virtual void on_mark(const TraceMark& mark) = 0;
  virtual void on_gap(const TraceGap& gap) = 0;
};

}  // namespace pmuprof
