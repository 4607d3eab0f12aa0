#include <ostream>

#include "cmd/flags/profile_flags.hpp"
#include "cmd/subcommand.hpp"
#include "core/base/log.hpp"
#include "report/header/perf_lists.hpp"

namespace pmuprof {
namespace {

class EvlistCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.text("-i,--input", "FILE", path_, "The recording, or - (default: perf.data)");
    flags.toggle("-F,--freq", style_.rates, "Give each event's frequency or period");
    flags.toggle("-g,--group", style_.groups, "Put each group in braces");
    declare_force_flag(flags);
  }

  int run(const Context& context) override {
    style_.settings = is_verbose();
    *context.console.out << event_list_text(path_, style_);
    return 0;
  }

 private:
  std::string path_ = "perf.data";
  EventListStyle style_;
};

}  // namespace

std::unique_ptr<Subcommand> make_evlist() { return std::make_unique<EvlistCommand>(); }

}  // namespace pmuprof
