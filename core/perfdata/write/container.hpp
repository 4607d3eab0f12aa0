#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "core/base/bytes.hpp"
#include "core/base/non_movable.hpp"
#include "core/perfdata/info/features.hpp"

namespace pmuprof {

/// The form in which a Writer's records are stored. A failure throws Error.
class Container : NonMovable {
 public:
  virtual ~Container() = default;

  virtual void begin(const RecordingInfo& info) = 0;
  virtual void publish() = 0;
  /// Takes whole records. A reader can see them once it returns.
  virtual void write(Bytes records) = 0;
  /// `features` ascend by number.
  virtual void finish(std::span<const Feature> features) = 0;
  [[nodiscard]] virtual std::uint64_t size() const = 0;
};

/// An ordinary, seekable perf.data.
std::unique_ptr<Container> make_file_container(const std::string& path);
/// A pipe-mode stream, on a descriptor that stays open.
std::unique_ptr<Container> make_pipe_container(int fd);
/// Packs the records with zstd on their way to `inner`.
std::unique_ptr<Container> make_compressing_container(std::unique_ptr<Container> inner, int level);

}  // namespace pmuprof
