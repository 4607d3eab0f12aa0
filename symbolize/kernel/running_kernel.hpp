#pragma once

#include <memory>
#include <string>

#include "symbolize/kernel/kallsyms.hpp"
#include "symbolize/likeness.hpp"
#include "symbolize/symbol_source.hpp"
#include "symbolize/symbolizer.hpp"

namespace pmuprof {

/// Names a recording's kernel code from the kernel that runs now, if that is the same one. It may
/// have been booted again since, and so lie elsewhere.
class RunningKernel {
 public:
  RunningKernel(const SystemFiles& system, std::string recorded_release);

  [[nodiscard]] Likeness compare_release() const;

  /// The functions of the kernel or one of its modules; null, with a caveat, if there are none to
  /// trust. The result must not outlive this.
  std::unique_ptr<SymbolSource> open(const Module& module, CaveatLog& caveats);

 private:
  const SystemFiles* system_;
  std::string recorded_release_;
  std::unique_ptr<Kallsyms> kallsyms_;  ///< Read on first need: the kernel is slow to print it.
};

}  // namespace pmuprof
