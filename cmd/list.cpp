#include <ostream>

#include "cmd/subcommand.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/probe/event_listing.hpp"
#include "report/machine/machine.hpp"

namespace pmuprof {
namespace {

class ListCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.choice("--format", as_json_, {{"text", false}, {"json", true}},
                 "What to print (default: text)");
    flags.toggle("--raw-dump", names_only_, "Print only the names, on one line");
    flags.operands("FILTER...", filters_);
  }

  int run(const Context& context) override {
    const EventListing listing = list_events(*context.kernel, filters_);
    if (names_only_) {
      for (const EventSection& section : listing.sections) {
        for (const ListedEvent& event : section.events) *context.console.out << event.name << ' ';
      }
      *context.console.out << '\n';
    } else if (as_json_) {
      *context.console.out << listing_json(listing);
    } else {
      page(context.console, listing_text(listing, output_style(context.console)));
      context.console.say(listing.warnings);
    }
    return 0;
  }

 private:
  std::vector<std::string> filters_;
  bool as_json_ = false;
  bool names_only_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_list() { return std::make_unique<ListCommand>(); }

}  // namespace pmuprof
