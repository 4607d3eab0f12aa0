#include "report/diff/diff_query.hpp"

#include <future>

#include <fmt/core.h>

#include "core/sys/kernel.hpp"

namespace pmuprof {
namespace {

void check_work(const DiffQuery& query, std::size_t files) {
  if (query.work.empty()) return;
  if (query.basis == DiffBasis::kShare)
    throw UsageError("--work makes no difference to a share", "Leave out --work or --by share.");
  if (query.work.size() == 2 || query.work.size() == files) return;
  throw UsageError(
      fmt::format("--work needs a number for each side, or for each of the {} files", files),
      "Give those before first, as in --work 1000,1200.");
}

}  // namespace

std::vector<std::string> DiffQuery::all_paths() const {
  std::vector<std::string> all = paths[0];
  all.insert(all.end(), paths[1].begin(), paths[1].end());
  return all;
}

DiffResult run_diff(DiffQuery query, Kernel& machine) {
  const std::vector<std::string> paths = query.all_paths();
  check_work(query, paths.size());
  query.view.machine = &machine;
  query.view.rows.keys = parse_sort_keys(query.sort);
  if (query.sorts_by(SortKey::kParent))
    throw UsageError("diff cannot sort by parent", "Choose stacks with --focus.");
  const bool needs_callers = query.children || query.format == DiffFormat::kSvg;
  BuildOptions build = query.build_options(needs_callers);
  build.naming.inlined |= query.inlined;
  RunSet runs({query.view, query.children, query.inlined, needs_callers, query.render.style});

  const auto load = [&](std::size_t file) {
    ReplayOptions input = query.input;
    input.path = paths[file];
    return load_profile(input, build, machine);
  };
  const auto add = [&](std::size_t file, const Profile& profile) {
    const std::size_t side = file < query.paths[0].size() ? 0 : 1;
    std::optional<double> work;
    if (!query.work.empty()) work = query.work[query.work.size() == 2 ? side : file];
    runs.add(side, profile, work);
  };
  // Only two profiles are in memory at a time.
  for (std::size_t file = 0; file < paths.size(); file += 2) {
    std::future<Profile> next;
    if (file + 1 < paths.size()) next = std::async(std::launch::async, load, file + 1);
    {
      const Profile profile = load(file);
      if (next.valid()) next.wait();  // Views and loading both ask `machine`.
      add(file, profile);
    }
    if (next.valid()) add(file + 1, next.get());
  }

  const ProfileDiff diff = diff_runs(runs, query.basis);
  std::optional<DiffVerdict> verdict;
  if (query.fail_above) verdict = judge_total(diff, query.basis, *query.fail_above);
  return {render_diff(diff, verdict, query.format, query.render), diff.warnings, verdict};
}

}  // namespace pmuprof
