#include "report/diff/diff_query.hpp"

#include <future>

#include "core/sys/kernel.hpp"

namespace pmuprof {

QueryResult run_diff(DiffQuery query, Kernel& machine) {
  query.view.machine = &machine;
  query.view.rows.keys = parse_sort_keys(query.sort);
  const auto load = [&](const std::string& path) {
    ReplayOptions input = query.input;
    input.path = path;
    return load_profile(input, query.build_options(query.format == DiffFormat::kSvg), machine);
  };
  std::future<Profile> loading = std::async(std::launch::async, load, query.paths.at(1));
  const Profile before = load(query.paths.front());
  const Profile after = loading.get();
  const ProfileDiff diff = diff_profiles(before, after, query.view, query.basis);
  if (query.format == DiffFormat::kSvg) return {render_diff_svg(diff), diff.warnings};
  const auto render = query.format == DiffFormat::kJson ? render_diff_json : render_diff_text;
  return {render(diff, query.render), diff.warnings};
}

}  // namespace pmuprof
