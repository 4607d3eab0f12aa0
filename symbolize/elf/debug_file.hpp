#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "symbolize/base/debug_places.hpp"
#include "symbolize/elf/elf_file.hpp"

namespace pmuprof {

/// Where the split DWARF of a binary may be. Only the id of a unit tells whether it belongs.
struct SplitDwarfPlaces {
  std::string symfs;
  std::vector<std::string> folders;   ///< Of the binary and its debug file.
  std::vector<std::string> packages;  ///< Paths of .dwp files.

  /// The paths of the .dwo file called `name`, of a unit that was compiled in `folder`.
  [[nodiscard]] std::vector<std::string> objects(std::string_view name,
                                                 std::string_view folder) const;
};

/// Finds the other files of a build. Whatever it gives belongs to that very build.
class DebugFileFinder {
 public:
  explicit DebugFileFinder(DebugPlaces places) : places_(std::move(places)) {}

  [[nodiscard]] const std::string& symfs() const { return places_.symfs; }

  /// The file that holds what was stripped from `file`, whose path below symfs is `path`.
  [[nodiscard]] std::unique_ptr<ElfFile> debug_file(const ElfFile& file,
                                                    const std::string& path) const;
  /// A copy of a binary that is no longer where it was.
  [[nodiscard]] std::unique_ptr<ElfFile> binary(const BuildId& id) const;
  /// The file called `name` to which dwz moved the DWARF that `file` shares with others.
  [[nodiscard]] std::unique_ptr<ElfFile> shared_dwarf(
      const ElfFile& file, const std::string& name, const BuildId& id,
      const std::function<bool(const ElfFile&)>& is_wanted) const;
  /// `file` is `binary` or its debug file.
  [[nodiscard]] SplitDwarfPlaces split_dwarf_places(const ElfFile& file,
                                                    const ElfFile& binary) const;

 private:
  [[nodiscard]] std::vector<std::string> debug_paths_by_id(const BuildId& id) const;
  [[nodiscard]] std::unique_ptr<ElfFile> download(const BuildId& id, BuildPart part) const;

  DebugPlaces places_;
};

/// `DebugFileFinder::debug_file`, with only the folders under `symfs` to look in.
std::unique_ptr<ElfFile> find_debug_file(const ElfFile& file, const std::string& path,
                                         const std::string& symfs);

/// Copies a binary or a debug file into perf's cache, where reports find it. Throws Error.
void add_to_build_id_cache(const std::string& path);

/// The function symbols that a stripped file keeps compressed in .gnu_debugdata; null if none.
std::unique_ptr<ElfFile> mini_debug_info_of(const ElfFile& file);

}  // namespace pmuprof
