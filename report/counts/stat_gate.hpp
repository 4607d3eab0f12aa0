// `stat --fail-above`: what it judges, how many runs it takes, and its verdict.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "report/counts/comparison.hpp"

namespace pmuprof {

struct GateOptions {
  std::optional<double> limit;  ///< In percent.
  std::string metric;           ///< Empty for the default.
  std::optional<Nanos> budget;
};

/// What `name` stands for in `planned`; nothing if that is not counted. Throws UsageError if it is
/// ambiguous.
std::optional<Quantity> find_quantity(const std::string& name, const StatResult& planned);

class StatGate {
 public:
  static constexpr std::size_t kFirstLook = 10;

  /// `most_runs` is nothing where their number is fixed.
  StatGate(Quantity quantity, double limit, Pairing pairing, std::optional<std::size_t> most_runs);

  /// Whether the runs should go on after `runs`. `judge_now` is only called at the planned looks.
  [[nodiscard]] bool wants_more(std::size_t runs, const std::function<Gate()>& judge_now) const;
  /// Throws Error if a side has no value of the quantity.
  [[nodiscard]] Judgement judge(const StatResult& a, const StatResult& b) const;

 private:
  [[nodiscard]] std::string cure(const StatResult& a, const StatResult& b) const;

  Quantity quantity_;
  double limit_;
  Pairing pairing_;
  std::optional<std::size_t> most_runs_;
};

}  // namespace pmuprof
