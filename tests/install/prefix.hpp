#pragma once

#include <string>

#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

/// A scratch directory that `cmake --install` has filled.
class InstalledPrefix : public ScratchDir {
 public:
  InstalledPrefix() {
    // Naming the default component spares install_manifest.txt, the record of a real installation.
    const Outcome installed = run(
        {"cmake", "--install", build_path(""), "--component", "Unspecified", "--prefix", path()});
    INFO(installed.err);
    REQUIRE(installed.code == 0);
  }

  /// Runs `script` with bash in the prefix, where nothing of the build is on the PATH.
  [[nodiscard]] Outcome shell(const std::string& script) const {
    return run({"bash", "-c", "cd \"$0\" && PATH=$0/bin:$PATH || exit\n" + script, path()});
  }
};

}  // namespace pmuprof::test
