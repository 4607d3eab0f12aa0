#include "cmd/subcommand.hpp"

namespace pmuprof {

std::unique_ptr<Subcommand> make_list() { throw Error("this build has no list"); }

}  // namespace pmuprof
