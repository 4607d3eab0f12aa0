// Where tests find things and put them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "core/base/non_movable.hpp"

namespace pmuprof::test {

std::string source_path(std::string_view relative);
std::string build_path(std::string_view relative);
/// The built program from tests/workloads.
std::string workload(std::string_view name);
/// A public recording from $PMUPROF_CORPUS; nothing when that is unset.
std::optional<std::string> corpus_file(std::string_view name);
inline constexpr std::string_view kNoCorpus = "PMUPROF_CORPUS does not name the public recordings";

std::string read_whole_file(const std::string& path);
void write_whole_file(const std::string& path, std::string_view content);

/// A new directory that any user may write to, removed with all it holds.
class ScratchDir : NonMovable {
 public:
  ScratchDir();
  ~ScratchDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace pmuprof::test
