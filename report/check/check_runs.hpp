// The runs that the checks share. Each is made once, when a check first needs it.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/plan/record_options.hpp"
#include "core/plan/trace_method.hpp"
#include "report/counts/stat_result.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

/// This machine lacks what a check is about.
class FeatureAbsent : public Error {
 public:
  using Error::Error;
};

/// A program of ours did not run to its end, as after Ctrl-C.
class CheckInterrupted : public Error {
 public:
  using Error::Error;
};

class CheckRuns : NonMovable {
 public:
  explicit CheckRuns(Kernel& kernel);
  ~CheckRuns();

  [[nodiscard]] Kernel& kernel() const { return *kernel_; }
  /// Throws FeatureAbsent unless this user can count it.
  void require_event(const std::string& name) const;
  /// The same, for a capability of `doctor`.
  void require_capability(std::string_view key);

  /// The counts of `copies` of the event over the loop, each summed over the types of core.
  [[nodiscard]] std::vector<Count> count_loop(const std::string& event, std::uint64_t rounds,
                                              std::size_t copies = 1) const;
  /// As many rounds as take about a third of a second.
  std::uint64_t many_rounds();
  /// Returns the file's path.
  [[nodiscard]] std::string record(const std::string& name, RecordOptions options,
                                   Command command) const;
  [[nodiscard]] Profile profile_of(const std::string& name, const RecordOptions& options,
                                   Command command) const;
  const Profile& profile_of_phases(const std::string& name, RecordOptions options);
  [[nodiscard]] std::string trace_loop(const TraceRequest& request, std::uint64_t rounds) const;

  /// `text` without the name of the folder for recordings.
  [[nodiscard]] std::string without_paths(std::string text) const;

 private:
  [[nodiscard]] StatResult count(const std::vector<std::string>& events,
                                 std::uint64_t rounds) const;

  Kernel* kernel_;
  std::string folder_;
  std::optional<std::uint64_t> many_rounds_;
  std::map<std::string, std::string> missing_;  ///< Why, by capability.
  bool has_probed_ = false;
  std::map<std::string, Profile> profiles_;
};

}  // namespace pmuprof
