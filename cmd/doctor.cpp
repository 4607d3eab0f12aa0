#include <ostream>

#include "cmd/subcommand.hpp"
#include "cmd/terminal/terminal.hpp"
#include "core/base/ranges.hpp"
#include "core/probe/capabilities.hpp"
#include "report/machine/machine.hpp"

namespace pmuprof {
namespace {

class DoctorCommand final : public Subcommand {
 public:
  void declare(Flags& flags) override {
    flags.toggle("--check", checks_,
                 "Also profile programs with known answers, and exit with 1 if any is wrong");
    flags.choice("--format", as_json_, {{"text", false}, {"json", true}},
                 "What to print (default: text)");
  }

  int run(const Context& context) override {
    const Capabilities found = probe_capabilities(*context.kernel);
    const std::vector<CheckResult> checks =
        checks_ ? run_checks(*context.kernel) : std::vector<CheckResult>();
    *context.console.out << (as_json_
                                 ? capabilities_json(found, checks)
                                 : capabilities_text(found, checks, output_style(context.console)));
    return contains(checks, CheckResult::Status::kFail, &CheckResult::status) ? 1 : 0;
  }

 private:
  bool as_json_ = false;
  bool checks_ = false;
};

}  // namespace

std::unique_ptr<Subcommand> make_doctor() { return std::make_unique<DoctorCommand>(); }

}  // namespace pmuprof
