// A listing in each of the formats of `pmuprof annotate`. Both include its warnings.
#pragma once

#include <string>

#include "report/annotate/listing.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

struct ListingOptions {
  bool full = false;   ///< Whether to keep long stretches without samples.
  bool quiet = false;  ///< Only the code.
  TextStyle style;
};

std::string render_listing_text(const View& view, const Listing& listing,
                                const ListingOptions& options);
std::string render_listing_json(const View& view, const Listing& listing);

}  // namespace pmuprof
