#include "tests/support/host.hpp"

#include <linux/hw_breakpoint.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/text.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/test.hpp"

namespace pmuprof::test {
namespace {

/// A bare system call: if pmuprof's own code decided, a bug in it would skip the tests of it.
bool host_opens(perf_event_attr attr) {
  attr.size = sizeof attr;
  attr.disabled = 1;
  attr.exclude_hv = 1;
  const long descriptor = syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
  if (descriptor >= 0) close(static_cast<int>(descriptor));
  return descriptor >= 0;
}

}  // namespace

bool host_allows_profiling() {
  return host_opens(
      {.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY, .exclude_kernel = 1});
}

bool host_allows_kernel_profiling() {
  return host_opens({.type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_DUMMY});
}

bool host_has_breakpoints() {
  perf_event_attr attr{.type = PERF_TYPE_BREAKPOINT, .exclude_kernel = 1};
  attr.bp_type = HW_BREAKPOINT_W;
  attr.bp_addr = 0x1000;
  attr.bp_len = HW_BREAKPOINT_LEN_4;
  return host_opens(attr);
}

bool can_make_namespaces() { return run({"unshare", "-Urmpf", "--mount-proc", "true"}).code == 0; }

bool can_test_unprivileged() {
  return read_whole_file("/proc/sys/kernel/perf_event_paranoid") == "2\n" &&
         (geteuid() == 0 ? has_program("setpriv") : !host_allows_kernel_profiling());
}

Outcome shell_unprivileged(const std::string& directory, const std::string& script) {
  if (geteuid() != 0) return shell(directory, script);
  // Each test is a user of its own, since one user's processes share their locked memory.
  write_whole_file(directory + "/unprivileged.sh", script);
  return shell(directory,
               "mkdir -p bin && cp '" + build_path("pmuprof") + "' '" + workload("") +
                   "'* bin && chmod -R a+rX . && PATH=$PWD/bin:/usr/bin:/bin "
                   "setpriv --reuid=$((40000 + $$ % 20000)) --regid=65534 --clear-groups "
                   "bash unprivileged.sh");
}

double symbol_sum(const JsonValue& report, std::string_view symbol, std::string_view field) {
  double sum = 0;
  for (const JsonValue& row : report["rows"].where("symbol", symbol)) sum += row[field].number();
  return sum;
}

void check_perf_agrees(const std::string& path) {
  const Outcome script = run({"perf", "script", "-i", path, "-F", "event,period"});
  INFO(script.err);
  REQUIRE(script.code == 0);
  std::map<std::string, EventTotals> theirs;
  for (const std::string_view line : split(script.out, '\n')) {
    const auto words = split(line, ' ');
    EventTotals& totals = theirs[std::string(words.at(1).substr(0, words.at(1).size() - 1))];
    ++totals.samples;
    totals.total += parse_unsigned(words.at(0)).value();
  }
  std::map<std::string, EventTotals> ours;
  for (const JsonValue& event : report_json(path)["events"].items()) {
    if (event["samples"].integer() == 0) continue;
    ours[event["name"].text()].samples += event["samples"].integer();
    ours[event["name"].text()].total += event["total"].integer();
  }
  CHECK(!ours.empty());
  CHECK(ours.size() == theirs.size());
  for (const auto& [name, totals] : ours) {
    INFO(name);
    CHECK(totals.samples == theirs[name].samples);
    CHECK(totals.total == theirs[name].total);
  }
  CHECK(run({"perf", "report", "--stdio", "-i", path}).code == 0);
}

}  // namespace pmuprof::test
