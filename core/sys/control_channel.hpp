// perf's --control: another program sends a word to a line, and may wait for the answer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "core/base/unique_fd.hpp"
#include "core/sys/kernel.hpp"

namespace pmuprof {

struct ControlOptions {
  /// The path of a FIFO, or a descriptor that is open.
  using End = std::variant<std::string, int>;

  End commands;
  std::optional<End> answers;
};

struct ControlCommand {
  enum class Kind : std::uint8_t { kEnable, kDisable, kSnapshot, kStop, kPing, kUnknown };

  Kind kind = Kind::kUnknown;
  std::string text;
};

/// It is ready in Kernel::wait when a command has come. Nothing in it blocks.
class ControlChannel final : public Waitable {
 public:
  /// Throws Error if either end cannot be used.
  explicit ControlChannel(const ControlOptions& options);

  [[nodiscard]] int fd() const override { return commands_.get(); }
  std::optional<ControlCommand> take();
  /// The answer is dropped if nobody reads them.
  void acknowledge() const;

 private:
  bool read_more();

  UniqueFd commands_;  ///< Closed once its last writer has gone.
  UniqueFd answers_;
  std::string unread_;
};

}  // namespace pmuprof
