// What `list` and `doctor` print about this machine.
#pragma once

#include <span>
#include <string>

#include "core/probe/capabilities.hpp"
#include "core/probe/event_listing.hpp"
#include "report/check/checks.hpp"
#include "report/text/terminal_text.hpp"

namespace pmuprof {

std::string listing_text(const EventListing& listing, const TextStyle& style);
std::string listing_json(const EventListing& listing);

/// `checks` is empty without `--check`.
std::string capabilities_text(const Capabilities& capabilities, std::span<const CheckResult> checks,
                              const TextStyle& style);
std::string capabilities_json(const Capabilities& capabilities,
                              std::span<const CheckResult> checks);

}  // namespace pmuprof
