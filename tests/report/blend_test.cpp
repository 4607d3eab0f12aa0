#include "report/weights/blend.hpp"

#include <cmath>
#include <vector>

#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

TEST_CASE("windows move weight only while most of it is in parts that they resolve", "[weights]") {
  const auto gainer_after_blend = [](double contamination) {
    std::vector<BlendPart> parts = {
        {.plain = 200, .bias_bound = 200, .windows = {{.weight = 0, .variance = 1}}},
        {.plain = 800,
         .bias_bound = 800,
         .windows = {{.weight = 1000, .variance = 1}},
         .contamination = contamination}};
    blend(parts, false);
    CHECK(std::abs(parts[0].weight + parts[1].weight - 1000) < 1e-6);
    return parts[1].weight;
  };
  CHECK(gainer_after_blend(0.1) > 990);
  CHECK(gainer_after_blend(0.9) < 801);
}

}  // namespace
}  // namespace pmuprof::test
