#include "report/profile/model/source_names.hpp"

#include <algorithm>
#include <array>
#include <map>

namespace pmuprof {
namespace {

constexpr auto kSystemFolders = std::to_array<std::string_view>(
    {"/usr/lib", "/lib/", "/lib64/", "/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/"});
constexpr auto kLibraryRoots =
    std::to_array<std::string_view>({"/usr/lib", "/usr/local/include/", "/usr/local/go/",
                                     "/usr/share/go", "/usr/src/rustc", "/rustc/", "/rust/deps/"});
constexpr auto kLibraryFolders = std::to_array<std::string_view>(
    {"/usr/include/", "/include/c++/", "/lib/gcc/", "/lib/gcc-cross/", "/lib/clang/", "/rustlib/",
     "cargo/registry/", "cargo/git/", "/pkg/mod/", "/.conan", "/vcpkg_installed/"});

/// Where the shortest ending of `path` starts that is whole names, and that `other` lacks.
std::size_t start_of_difference(std::string_view path, std::string_view other) {
  std::size_t slash = path.rfind('/');
  while (slash != std::string_view::npos && slash > 0 && other.ends_with(path.substr(slash)))
    slash = path.rfind('/', slash - 1);
  return slash + 1;
}

}  // namespace

bool is_system_binary(const Module& module) {
  return module.kind != ModuleKind::kFile ||
         std::ranges::any_of(kSystemFolders, [&](std::string_view folder) {
           return module.path.starts_with(folder);
         });
}

bool is_library_source(std::string_view path) {
  return std::ranges::any_of(kLibraryRoots,
                             [&](std::string_view root) { return path.starts_with(root); }) ||
         std::ranges::any_of(kLibraryFolders, [&](std::string_view folder) {
           return path.find(folder) != std::string_view::npos;
         });
}

void tell_files_apart(std::span<ProfileLine> lines) {
  // In this order, the paths that end most like one are its neighbours.
  const auto by_ending = [](std::string_view a, std::string_view b) {
    return std::lexicographical_compare(a.rbegin(), a.rend(), b.rbegin(), b.rend());
  };
  std::map<std::string_view, std::size_t, decltype(by_ending)> starts;
  for (const ProfileLine& line : lines) starts.try_emplace(line.file, line.file.rfind('/') + 1);
  for (auto next = starts.begin(); next != starts.end();) {
    auto& [path, start] = *next++;
    if (next == starts.end()) break;
    start = std::min(start, start_of_difference(path, next->first));
    next->second = std::min(next->second, start_of_difference(next->first, path));
  }
  for (ProfileLine& line : lines) line.name_start = starts[line.file];
}

}  // namespace pmuprof
