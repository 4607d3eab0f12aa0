// What the other tests on the emulated machine take for granted.
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "tests/lab/lab.hpp"
#include "tests/support/json.hpp"

namespace pmuprof::test {
namespace {

/// The first field of `perf stat -x,`.
double lab_count(const LabRun& lab, std::string_view file) {
  const std::string text = lab.read(file);
  INFO(text);
  return parse_double(split(text, ',').at(0)).value();
}

TEST_CASE("the emulated PMU gives the known answers of doctor --check", "[lab][doctor-check]") {
  SKIP_WITHOUT_LAB();
  const std::string kernel = GENERATE("6.1", "6.12");
  const LabRun lab = run_in_lab(kernel, "as-user pmuprof doctor --check --format json >checks");
  INFO("Linux " << kernel << '\n' << lab.output << lab.read("checks"));
  CHECK(lab.code == 0);
  std::vector<std::string> passed;
  for (const JsonValue& check : parse_json(lab.read("checks"))["checks"].where("status", "pass"))
    passed.push_back(check["name"].text());
  CHECK(join(passed, " ") ==
        "instructions cycles multiplexing time page-faults interrupts timer-led-group stacks step");
}

TEST_CASE("the emulated PMU counts instructions under both kernels", "[lab]") {
  SKIP_WITHOUT_LAB();
  const std::string kernel = GENERATE("6.1", "6.12");
  const LabRun lab = run_in_lab(kernel, R"(
    set -e
    uname -r >release
    pmuprof --version >version
    as-user id -u >uid
    perf stat -x, -e instructions:u bursts 1 1 2>as-root
    as-user perf stat -x, -e instructions:u bursts 1 1 2>as-user
  )");
  INFO(lab.output);
  REQUIRE(lab.code == 0);
  CHECK(lab.read("release").starts_with(kernel + "."));
  CHECK_CONTAINS(lab.read("version"), version());
  CHECK(lab.read("uid") == "1000\n");
  CHECK(lab_count(lab, "as-root") > 200'000);
  CHECK(lab_count(lab, "as-user") == Approx(lab_count(lab, "as-root")).epsilon(0.01));
}

}  // namespace
}  // namespace pmuprof::test
