// Builds small programs, records them, and asks the report where their time went.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tests/support/host.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

/// Nearly all its time is on line 4, in `inner`, inlined at line 7 into `outer`, at 10 into SPIN.
inline constexpr std::string_view kSpinSource = R"(static volatile unsigned long sink;
#define INLINED static inline __attribute__((always_inline))
INLINED void inner(void) {
  for (int i = 0; i < 100000; i++) sink += i;
}
INLINED void outer(void) {
  inner();
}
__attribute__((noinline)) void SPIN(void) {
  for (int round = 0; round < 400; round++) outer();
}
)";

struct SpinBench {
  ScratchDir dir;

  SpinBench() {
    write_whole_file(dir / "spin.c", kSpinSource);
    write_whole_file(dir / "main.c", "void SPIN(void); int main(void) { SPIN(); return 0; }\n");
  }

  /// `build CC NAME FLAGS...` makes ./p with its loop in NAME; `record` takes a command.
  /// `until_stored NAME | record ...` ends the command's input once the recording holds NAME.
  std::string sh(const std::string& script) const {
    const Outcome outcome = shell(dir.path(), R"(set -e
      export HOME=$PWD XDG_CACHE_HOME=$PWD/cache; unset DEBUGINFOD_URLS PERF_BUILDID_DIR
      build() { $1 -O2 -g -DSPIN=$2 -Wl,--build-id -o p spin.c main.c "${@:3}"; }
      record() { pmuprof record -q -e cpu-clock:u -F 5000 "$@"; }
      until_stored() { await grep -qsaF "$1" perf.data; }
    )" + script);
    INFO(script << '\n' << outcome.err);
    REQUIRE(outcome.code == 0);
    return outcome.out;
  }

  [[nodiscard]] JsonValue report(const std::string& flags = "",
                                 const std::string& environment = "") const {
    return parse_json(sh(environment + " pmuprof report --format json " + flags));
  }

  /// That key of the heaviest row; empty if it is unknown.
  [[nodiscard]] std::string top(const std::string& key, const std::string& flags = "",
                                const std::string& environment = "") const {
    const JsonValue value = report("--sort " + key + " " + flags, environment)["rows"][0][key];
    return value.is_null() ? "" : value.text();
  }
};

}  // namespace pmuprof::test
