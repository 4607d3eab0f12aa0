#include <map>
#include <set>

#include "core/sys/kernel.hpp"
#include "report/profile/build/profile_builder.hpp"
#include "report/profile/query/call_tree.hpp"
#include "report/profile/query/deep_recursion.hpp"
#include "tests/support/host.hpp"

namespace pmuprof::test {
namespace {

std::map<std::string, double> heavy_paths(const CallTree& tree, double least_weight) {
  std::map<std::string, double> totals;
  for (const CallTree::Node& node : tree.nodes) {
    if (node.total < least_weight) continue;
    std::string path;
    for (const auto* step = &node; step != tree.nodes.data(); step = &tree.nodes[step->parent])
      path += std::to_string(raw(step->frame)) + ';';
    totals[path] = node.total;
  }
  return totals;
}

using Call = std::pair<SiteId, SiteId>;

/// Those of the stack, and its two ends as one more.
std::set<Call> calls_of(const Profile& profile, StackId stack) {
  std::set<Call> calls;
  const SiteId leaf = profile[stack].site;
  for (; profile[stack].caller != kNoStack; stack = profile[stack].caller)
    calls.emplace(profile[profile[stack].caller].site, profile[stack].site);
  calls.emplace(leaf, profile[stack].site);
  return calls;
}

std::set<SiteId> sites_of(const Profile& profile, StackId stack) {
  std::set<SiteId> sites;
  for (; stack != kNoStack; stack = profile[stack].caller) sites.insert(profile[stack].site);
  return sites;
}

std::map<std::string, double> heavy_paths(const Profile& profile) {
  Measure weight;
  weight.terms = {{}};
  std::vector<CellId> cells;
  for (std::uint32_t i = 0; i < profile.cells.size(); ++i) cells.push_back(CellId{i});
  const CallTree tree = merge_stacks(profile, cells, weight, {});
  return heavy_paths(tree, tree.nodes.front().total / 20);
}

}  // namespace

TEST_CASE("folding deep recursion keeps each stack's sites, and invents no call",
          "[record][deep]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  REQUIRE(
      shell(dir.path(), "pmuprof record -g -e cpu-clock:u -c 250000 deep_stacks 300 60000").code ==
      0);
  const Profile whole = load_profile({.path = dir / "perf.data"}, {}, *make_linux_kernel());
  Profile folded = whole;
  fold_deep_recursion(folded, {.comms = {"another"}});
  CHECK(folded.stacks.size() == whole.stacks.size());
  fold_deep_recursion(folded, {});
  CHECK(has_warning(folded.warnings, WarningCode::kRecursionFolded));
  CHECK(folded.stacks.size() < whole.stacks.size() / 5);
  std::size_t changed = 0;
  for (std::size_t i = 0; i < whole.cells.size(); ++i) {
    const StackId before = whole.cells[i].stack;
    const StackId after = folded.cells[i].stack;
    if (sites_of(whole, before) != sites_of(folded, after) ||
        !std::ranges::includes(calls_of(whole, before), calls_of(folded, after)))
      ++changed;
  }
  CHECK(changed == 0);
  CHECK(heavy_paths(whole).size() > 8);
  CHECK(heavy_paths(folded) == heavy_paths(whole));

  const Outcome page = shell(dir.path(), "pmuprof report --format html | grep -c 'repeated calls'");
  CHECK(page.out == "1\n");
}

TEST_CASE("a pruned tree of deep stacks has the heavy paths of the whole one", "[record][deep]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  REQUIRE(
      shell(dir.path(), "pmuprof record -g -e cpu-clock:u -F 2000 deep_stacks 600 20000").code ==
      0);
  const Profile profile = load_profile({.path = dir / "perf.data"}, {}, *make_linux_kernel());
  REQUIRE(profile.has_unshared_stacks());
  Measure weight;
  weight.terms = {{}};
  std::vector<CellId> cells;
  for (std::uint32_t i = 0; i < profile.cells.size(); ++i) cells.push_back(CellId{i});

  TreeShape shape{.from_leaves = GENERATE(false, true), .fold_recursion = GENERATE(false, true)};
  const CallTree whole = merge_stacks(profile, cells, weight, shape);
  shape.least_weight = whole.nodes.front().total / 100;
  const CallTree pruned = merge_stacks(profile, cells, weight, shape);
  CHECK(pruned.nodes.size() < whole.nodes.size() / 10);
  CHECK(heavy_paths(whole, shape.least_weight).size() > 8);
  CHECK(heavy_paths(pruned, shape.least_weight) == heavy_paths(whole, shape.least_weight));
}

TEST_CASE("reports are the same where no thread can be started", "[record][full-speed]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  // Each thread would want a stack of this size.
  const Outcome outcome = shell(dir.path(), R"(set -e
    pmuprof record -q -g -e cpu-clock:u -c 250000 deep_stacks 1000 20000
    views() { pmuprof report --format folded; pmuprof script -F tid,time,ip,sym; }
    views | cksum >two
    (ulimit -s 4000000; ulimit -v 3000000; views >text)
    cksum <text | cmp - two; wc -l <text)");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK(std::stoi(outcome.out) > 100'000);
}

TEST_CASE("folded lines of deep stacks are script's stacks, each once", "[record]") {
  SKIP_WITHOUT_PROFILING();
  const ScratchDir dir;
  const Outcome outcome = shell(dir.path(), R"(set -e
    pmuprof record -q -g -e cpu-clock:u -c 500000 deep_stacks 600 20000
    pmuprof report --format folded --no-inline | grep ';main;' | sed 's/.*;main;//' | sort >folded
    pmuprof script --no-inline -F period,ip,sym | awk '
      NF == 1 { period = $1; stack = "" }
      NF == 2 && $2 == "main" && stack != "" { weights[stack] += period }
      NF == 2 { stack = $2 (stack == "" ? "" : ";") stack }
      END { for (stack in weights) print stack, weights[stack] }' | sort >listed
    cmp folded listed; wc -l <folded)");
  INFO(outcome.err);
  REQUIRE(outcome.code == 0);
  CHECK(std::stoi(outcome.out) > 200);
}

}  // namespace pmuprof::test
