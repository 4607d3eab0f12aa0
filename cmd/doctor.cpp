#include <ostream>

#include "cmd/subcommand.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/probe/capabilities.hpp"
#include "report/machine/machine.hpp"

namespace pmuprof {
namespace {

class DoctorCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.choice("--format", as_json_, {{"text", false}, {"json", true}},
                 "What to print (default: text)");
  }

  int run(const Context& context) override {
    const Capabilities found = probe_capabilities(*context.kernel);
    *context.console.out << (as_json_ ? capabilities_json(found)
                                      : capabilities_text(found, output_style(context.console)));
    return 0;
  }

 private:
  bool as_json_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_doctor() { return std::make_unique<DoctorCommand>(); }

}  // namespace pmuprof
