#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/perfdata/info/recording_info.hpp"
#include "symbolize/base/source_text.hpp"

namespace pmuprof {

class FilePreloader;

struct SymbolizerOptions {
  std::string symfs;           ///< A directory to look under instead of "/".
  std::string kernel_release;  ///< The recording's `uname -r`; empty when it does not say.
  std::string kernel_symbols;  ///< A vmlinux or a copy of kallsyms, to prefer to all else.
  std::vector<SourceMap> source_maps;
  bool is_live = false;  ///< The logs of runtimes are still growing.
  /// Preferred to the files of this machine. They must outlive the symbolizer.
  std::span<const ListedSymbols> listed;
  /// The recording with the names that it carries. It is called only when they are needed, and may
  /// be left unset.
  std::function<const RecordingInfo&()> recording;
  FilePreloader* preloader = nullptr;  ///< For the same `symfs`. It must outlive the symbolizer.
};

}  // namespace pmuprof
