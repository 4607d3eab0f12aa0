#include "symbolize/binary/user_file.hpp"

#include <utility>

#include "symbolize/binary/elf_symbols.hpp"
#include "symbolize/elf/debug_file.hpp"
#include "symbolize/elf/mapped_file.hpp"
#include "symbolize/elf/own_vdso.hpp"

namespace pmuprof {
namespace {

constexpr Caveat kMissingFile{WarningCode::kMissingFile, "no names for",
                              "missing, unreadable or not ELF; --symfs DIR looks under DIR"};
constexpr Caveat kChangedFile{WarningCode::kBuildIdMismatch, "no names for",
                              "not the build that was recorded; --symfs DIR looks under DIR"};
constexpr Caveat kForeignFile{WarningCode::kForeignFile, "no names for",
                              "recorded under another kernel, with no build id to check; "
                              "--symfs / trusts the files here"};
constexpr Caveat kUncheckedFile{WarningCode::kUncheckedFile, "no build id was recorded for",
                                "the names are wrong if it has changed since"};
constexpr Caveat kOtherVdso{WarningCode::kOtherVdso, "no names for",
                            "not known to be that of the kernel that is running now"};
constexpr Caveat kNarrowVdso{WarningCode::k32BitVdso, "no names for",
                             "it is that of a 32-bit process"};

std::unique_ptr<ElfFile> own_vdso() {
  const Bytes image = own_vdso_image();
  return image.empty() ? nullptr : ElfFile::from_image(image);
}

std::unique_ptr<ElfSymbols> vdso_symbols(std::unique_ptr<ElfFile> file,
                                         const DebugFileFinder& finder) {
  auto symbols = std::make_unique<ElfSymbols>(std::move(file), "/", finder);
  // The vDSO is stripped, and its entry points often only jump to where the work is done.
  symbols->name_jump_targets();
  return symbols;
}

OpenedSymbols open_vdso(const Module& module, const DebugFileFinder& finder, BuildIdMatch kernel) {
  if (module.is_32_bit_vdso()) return {.caveat = kNarrowVdso};
  std::unique_ptr<ElfFile> file = own_vdso();
  if (!file ||
      either(compare_build_ids(module.build_id, file->build_id()), kernel) != BuildIdMatch::kSame) {
    file = finder.binary(module.build_id);
  }
  if (!file) return {.caveat = kOtherVdso};
  return {.source = vdso_symbols(std::move(file), finder)};
}

/// Why `file` may not stand for `module`, if it may not.
const Caveat* objection_to(const ElfFile* file, const Module& module,
                           const std::optional<FileStamp>& recorded, bool from_elsewhere) {
  if (file == nullptr) return &kMissingFile;
  if (!module.build_id.empty())
    return file->build_id() == module.build_id ? nullptr : &kChangedFile;
  if (recorded) {
    const FileStamp& now = file->stamp();
    return now.size == recorded->size && now.modified == recorded->modified ? nullptr
                                                                            : &kChangedFile;
  }
  if (path_before_deletion(module.path) != module.path) return &kChangedFile;
  return from_elsewhere ? &kForeignFile : nullptr;
}

}  // namespace

OpenedSymbols open_user_file(const Module& module, const DebugPlaces& places, BuildIdMatch kernel,
                             const std::optional<FileStamp>& recorded) {
  const DebugFileFinder finder(places);
  if (module.path == "[vdso]") return open_vdso(module, finder, kernel);
  // "[heap]", "//anon" and the like have no file to miss.
  if (!module.path.starts_with('/') || module.path.starts_with("//")) return {};

  const std::string path = path_before_deletion(module.path);
  std::unique_ptr<ElfFile> file = ElfFile::open(places.symfs + path);
  const bool from_elsewhere = kernel == BuildIdMatch::kDifferent && places.symfs.empty();
  if (const Caveat* objection = objection_to(file.get(), module, recorded, from_elsewhere)) {
    file = finder.binary(module.build_id);
    if (!file) return {.caveat = *objection};
  }
  OpenedSymbols opened{.source = std::make_unique<ElfSymbols>(std::move(file), path, finder)};
  if (module.build_id.empty() && !recorded) opened.caveat = kUncheckedFile;
  return opened;
}

std::unique_ptr<ElfSymbols> own_vdso_symbols() {
  std::unique_ptr<ElfFile> file = own_vdso();
  return file ? vdso_symbols(std::move(file), DebugFileFinder({})) : nullptr;
}

}  // namespace pmuprof
