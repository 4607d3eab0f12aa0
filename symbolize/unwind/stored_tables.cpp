#include <sys/utsname.h>

#include <utility>

#include "symbolize/elf/debug_file.hpp"
#include "symbolize/unwind/table_copy.hpp"
#include "symbolize/unwind/table_source.hpp"

namespace pmuprof {
namespace {

class StoredTables final : public TableSource {
 public:
  StoredTables(std::string symfs, const std::string& kernel_release)
      : finder_(users_debug_places(std::move(symfs))) {
    utsname host{};
    is_same_kernel_ = uname(&host) == 0 && kernel_release == host.release;
  }

  std::unique_ptr<TableCopy> take(ModuleId /*id*/, const Module& module) override {
    if (std::unique_ptr<TableCopy> copy = copy_from_own_place(module)) return copy;
    const std::unique_ptr<ElfFile> kept = finder_.binary(module.build_id);
    return kept ? TableCopy::of_image(kept->image()) : nullptr;
  }

  std::optional<RegularFile> reopen(ModuleId /*id*/, const Module& module) override {
    return RegularFile::open(finder_.symfs() + module.path);
  }

  std::unique_ptr<ElfFile> debug_file(const Module& module, const ElfFile& file) override {
    return finder_.debug_file(file, module.path);
  }

 private:
  [[nodiscard]] std::unique_ptr<TableCopy> copy_from_own_place(const Module& module) const {
    const std::string& symfs = finder_.symfs();
    const bool is_vdso = module.kind == ModuleKind::kVdso;
    std::unique_ptr<TableCopy> copy =
        is_vdso ? TableCopy::of_own_vdso() : TableCopy::of_file(symfs + module.path);
    if (!copy) return nullptr;
    const bool is_right = module.build_id.empty() ? is_same_kernel_ || (!is_vdso && !symfs.empty())
                                                  : copy->file().build_id() == module.build_id;
    return is_right ? std::move(copy) : nullptr;
  }

  DebugFileFinder finder_;
  bool is_same_kernel_ = false;
};

}  // namespace

std::unique_ptr<TableSource> stored_tables(std::string symfs, const std::string& kernel_release) {
  return std::make_unique<StoredTables>(std::move(symfs), kernel_release);
}

}  // namespace pmuprof
