#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/error.hpp"
#include "core/sys/system_files.hpp"

namespace pmuprof {

/// The kernel's tracepoints, as tracefs lists them. Names are like "sched:sched_switch".
class Tracepoints {
 public:
  explicit Tracepoints(const SystemFiles& files);

  /// Why there are none to be seen, and the cure; nothing when tracefs can be read.
  [[nodiscard]] std::optional<Error> obstacle() const;
  /// Both parts may hold shell wildcards.
  [[nodiscard]] std::vector<std::string> matching(std::string_view system,
                                                  std::string_view event) const;
  /// Leaves out the ftrace folder, which describes the tracer's own records.
  [[nodiscard]] std::vector<std::string> all() const;
  /// For attr.config.
  [[nodiscard]] std::optional<std::uint64_t> id(std::string_view name) const;
  /// A file below the `events` directory; empty if it cannot be read.
  [[nodiscard]] std::string read(std::string_view path) const;

 private:
  const SystemFiles* files_;
  std::string root_;  ///< The `events` directory.
  std::vector<std::string> systems_;
  std::string mount_point_;
};

}  // namespace pmuprof
