// `pmuprof annotate`, from its options to its text.
#pragma once

#include "report/annotate/listing.hpp"
#include "report/profile/profile_query.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

struct ListingOptions {
  bool full = false;   ///< Whether to keep long stretches without samples.
  bool quiet = false;  ///< Only the code.
  TextStyle style;
};

struct AnnotateQuery : ProfileQuery {
  std::string function;  ///< As typed; empty for the heaviest.
  bool as_json = false;
  ListingOptions render;
};

/// If it throws for want of the function, `clues` has what may explain that.
std::string run_annotate(AnnotateQuery query, Kernel& machine, Warnings& clues);

struct ListingRow {
  std::string text;  ///< Escaped and painted.
  double weight = 0;
};
using ListingRows = std::vector<ListingRow>;

/// The source or the instructions, as the text has them.
ListingRows listing_rows(const Listing& listing, const ListingOptions& options, bool of_source);

/// Both include the listing's warnings.
std::string render_listing_text(const View& view, const Listing& listing,
                                const ListingOptions& options);
std::string render_listing_json(const View& view, const Listing& listing);

}  // namespace pmuprof
