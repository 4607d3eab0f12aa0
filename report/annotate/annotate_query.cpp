#include "report/annotate/annotate_query.hpp"

#include <utility>

#include "core/sys/kernel.hpp"
#include "report/annotate/function_choice.hpp"

namespace pmuprof {

std::string run_annotate(AnnotateQuery query, Kernel& machine, Warnings& clues) {
  std::vector<std::string>& symbols = query.view.filter.symbols;
  if (query.function.empty() && symbols.size() == 1)
    query.function = std::exchange(symbols, {}).front();
  query.view.machine = &machine;
  BuildOptions options = query.build_options(true);
  // A wait belongs to the instruction that made the system call.
  options.folds_kernel_for_waits = query.view.weight != "time";
  LoadedProfile loaded(query.input, options, machine);
  const View view = make_instruction_view(loaded.profile, query.view);
  Symbolizer& symbolizer = loaded.resolver.symbolizer();

  // The function may be in a binary that has gone or changed, which these tell of.
  clues = loaded.profile.warnings;
  if (const auto& plan = loaded.profile.info.plan) {
    for (const Warning& fallback : plan->warnings) std::erase(clues, fallback);
  }
  const ChosenFunction function = choose_function(view, query.function, symbolizer);
  clues.clear();
  const Listing listing = make_listing(view, function, symbolizer);
  return query.as_json ? render_listing_json(view, listing)
                       : render_listing_text(view, listing, query.render);
}

}  // namespace pmuprof
