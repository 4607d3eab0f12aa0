// A row of accesses' keys as the formats print them.
#pragma once

#include <optional>
#include <string>

#include "report/memory/memory_profile.hpp"

namespace pmuprof {

inline constexpr std::string_view kOtherRowsLabel = "[other]";

/// For pid, tid and cpu; nothing for another key, or if it is unknown.
std::optional<std::int32_t> access_key_number(const AccessPlace& place, AccessKey key);
/// For any key; nothing if it is unknown.
std::optional<std::string> access_key_text(const AccessNames& names, const AccessPlace& place,
                                           AccessKey key);
/// The same, but with something to show for code that has no name.
std::string access_key_label(const AccessNames& names, const AccessPlace& place, AccessKey key);

/// Whether one of `keys` is a page, a line or an address.
bool sorts_by_address(const AccessKeys& keys);

}  // namespace pmuprof
