// Catch2, version 2 or 3, and a way to skip that both have.
#pragma once

#include <string_view>

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
using Catch::Approx;
#else
#include <catch2/catch.hpp>
#endif

namespace pmuprof::test {

/// Prints that the running test is skipped, and why. Returns true: `if (!x && skip("...")) return;`
bool skip(std::string_view reason);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace pmuprof::test

/// Leaves the test unless `condition` holds, which must not depend on the code under test. CI fails
/// on a `reason` that .ci/expected-skips does not list.
#define SKIP_UNLESS(condition, reason) \
  if (!(condition) && ::pmuprof::test::skip(reason)) return

/// Shows the whole text when the part is missing.
#define CHECK_CONTAINS(text, part)                         \
  do {                                                     \
    const std::string searched_text(text);                 \
    INFO(searched_text);                                   \
    CHECK(::pmuprof::test::contains(searched_text, part)); \
  } while (false)
