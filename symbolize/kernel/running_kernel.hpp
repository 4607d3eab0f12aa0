#pragma once

#include <memory>
#include <string>

#include "core/process/module.hpp"
#include "symbolize/base/build_id_match.hpp"
#include "symbolize/base/symbol_source.hpp"
#include "symbolize/elf/elf_file.hpp"
#include "symbolize/kernel/kallsyms.hpp"

namespace pmuprof {

class SystemFiles;

/// "snd_pcm", from "[snd_pcm]" or "/lib/modules/.../snd-pcm.ko.xz".
std::string kernel_module_name(std::string_view path);

/// Names a recording's kernel code from the kernel that runs now, if that is the same one. It may
/// have been booted again since, and so lie elsewhere.
class RunningKernel {
 public:
  RunningKernel(const SystemFiles& system, std::string recorded_release);

  [[nodiscard]] BuildIdMatch compare_release() const;

  /// The functions of the kernel or one of its modules. They must not outlive this.
  OpenedSymbols open(const Module& module);
  /// The same, from a vmlinux or a copy of kallsyms that the user names. No source and no caveat if
  /// it cannot hold this module.
  OpenedSymbols open_file(const std::string& path, const Module& module);

 private:
  const SystemFiles* system_;
  std::string recorded_release_;
  std::unique_ptr<Kallsyms> kallsyms_;  ///< Read on first need: the kernel is slow to print it.
  std::unique_ptr<ElfFile> vmlinux_;
  std::unique_ptr<Kallsyms> copied_kallsyms_;
};

}  // namespace pmuprof
