#include "tests/support/paths.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/base/error.hpp"

namespace pmuprof::test {

std::string source_path(std::string_view relative) {
  return SOURCE_DIR "/" + std::string(relative);
}
std::string build_path(std::string_view relative) { return BUILD_DIR "/" + std::string(relative); }
std::string workload(std::string_view name) { return build_path("workloads/" + std::string(name)); }

std::optional<std::string> corpus_file(std::string_view name) {
  const char* const corpus = std::getenv("PMUPROF_CORPUS");
  if (corpus == nullptr || *corpus == '\0') return std::nullopt;
  return std::string(corpus) + "/" + std::string(name);
}

std::string read_whole_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw_errno("cannot read " + path);
  std::ostringstream content;
  content << file.rdbuf();
  return content.str();
}

void write_whole_file(const std::string& path, std::string_view content) {
  if (!(std::ofstream(path, std::ios::binary) << content)) throw_errno("cannot write " + path);
}

ScratchDir::ScratchDir() : path_(std::filesystem::temp_directory_path() / "pmuprof-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw_errno("cannot make a scratch directory");
  std::filesystem::permissions(path_, std::filesystem::perms::all);
}

ScratchDir::~ScratchDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace pmuprof::test
