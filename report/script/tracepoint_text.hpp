#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "core/base/bytes.hpp"
#include "core/base/error.hpp"
#include "core/base/non_movable.hpp"
#include "core/base/warnings.hpp"

namespace pmuprof {

/// Prints tracepoints' fields by the formats that a recording carries, through libtraceevent.
class TracepointText : NonMovable {
 public:
  explicit TracepointText(Bytes tracing_data);
  ~TracepointText();

  /// `id` is the attr's config. Without a format that fits, the bytes are given in hex.
  std::string text_of(std::uint64_t id, Bytes fields);

  [[nodiscard]] Warnings warnings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace pmuprof
