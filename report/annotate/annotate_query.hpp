// `pmuprof annotate`, from its options to its text.
#pragma once

#include "report/annotate/listing_formats.hpp"
#include "report/profile/profile_query.hpp"

namespace pmuprof {

struct AnnotateQuery : ProfileQuery {
  std::string function;  ///< As typed; empty for the heaviest.
  bool as_json = false;
  ListingOptions render;
};

/// If it throws for want of the function, `clues` has what may explain that.
std::string run_annotate(AnnotateQuery query, Kernel& machine, Warnings& clues);

}  // namespace pmuprof
