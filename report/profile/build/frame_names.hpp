#pragma once

#include <string>

#include "report/profile/build/jit_generations.hpp"
#include "report/profile/model/profile.hpp"

namespace pmuprof {

class FilePreloader;
class SystemFiles;

struct NamingOptions {
  std::string symfs;
  bool lines = false;
  bool inlined = false;
  FilePreloader* preloader = nullptr;
};

/// Looks each of the profile's sites up once, and fills in its frames and dsos. Returns why names
/// are missing or in doubt. `turns` gains the sites that several generated functions held.
Warnings name_frames(Profile& profile, const SystemFiles& system, const NamingOptions& options,
                     JitGenerations& turns);

/// As perf names them, so that `--dsos` takes the same words. Empty for the unknown module.
std::string short_module_name(const Module& module);
/// What stands for a function without a name, or without a `start` for any code in `dso`.
std::string unnamed_label(const std::string& dso, std::optional<std::uint64_t> start);

}  // namespace pmuprof
