// Runs this folder's scripts, which use pages in Chromium.
#pragma once

#include <string>

#include "tests/support/paths.hpp"
#include "tests/support/run.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {

inline constexpr std::string_view kNoBrowser = "it needs chromium and node";

inline std::string chromium_program() {
  return has_program("chromium") ? "chromium" : "google-chrome";
}

inline bool has_browser() { return has_program(chromium_program()) && has_program("node"); }

inline void check_in_browser(const std::string& script, const ScratchDir& pages,
                             const std::string& subject = "") {
  const Outcome outcome = run({"timeout", "600", "node", source_path("tests/report/web/" + script),
                               chromium_program(), pages.path(), build_path("pmuprof"), subject});
  INFO(outcome.out + outcome.err);
  CHECK(outcome.code == 0);
  CHECK(contains(outcome.out, "ok: "));
}

}  // namespace pmuprof::test
