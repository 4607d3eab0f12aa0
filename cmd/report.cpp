#include "cmd/subcommand.hpp"

namespace pmuprof {

std::unique_ptr<Subcommand> make_report() { throw Error("this build has no report"); }

}  // namespace pmuprof
