#include "cmd/subcommand.hpp"

namespace pmuprof {

std::unique_ptr<Subcommand> make_doctor() { throw Error("this build has no doctor"); }

}  // namespace pmuprof
