#include <sys/utsname.h>

#include <utility>

#include "symbolize/elf/debug_file.hpp"
#include "symbolize/unwind/table_copy.hpp"
#include "symbolize/unwind/table_source.hpp"

namespace pmuprof {
namespace {

class StoredTables final : public TableSource {
 public:
  StoredTables(std::string symfs, const std::string& kernel_release) : symfs_(std::move(symfs)) {
    utsname host{};
    is_same_kernel_ = uname(&host) == 0 && kernel_release == host.release;
  }

  std::unique_ptr<TableCopy> take(ModuleId /*id*/, const Module& module) override {
    const bool is_vdso = module.kind == ModuleKind::kVdso;
    std::unique_ptr<TableCopy> copy =
        is_vdso ? TableCopy::of_own_vdso() : TableCopy::of_file(symfs_ + module.path);
    if (!copy) return nullptr;
    const bool is_right = module.build_id.empty() ? is_same_kernel_ || (!is_vdso && !symfs_.empty())
                                                  : copy->file().build_id() == module.build_id;
    return is_right ? std::move(copy) : nullptr;
  }

  std::unique_ptr<ElfFile> debug_file(const Module& module, const ElfFile& file) override {
    return find_debug_file(file, module.path, symfs_);
  }

 private:
  std::string symfs_;
  bool is_same_kernel_ = false;
};

}  // namespace

std::unique_ptr<TableSource> stored_tables(std::string symfs, const std::string& kernel_release) {
  return std::make_unique<StoredTables>(std::move(symfs), kernel_release);
}

}  // namespace pmuprof
