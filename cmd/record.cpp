#include "cmd/subcommand.hpp"

namespace pmuprof {

std::unique_ptr<Subcommand> make_record() { throw Error("this build has no record"); }

}  // namespace pmuprof
