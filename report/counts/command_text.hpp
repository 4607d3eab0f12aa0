#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pmuprof {

/// The words that a shell would make of `text`. Nothing if it has more than words, quotes and
/// backslashes, so that only a shell can run it.
std::optional<std::vector<std::string>> plain_words(std::string_view text);

}  // namespace pmuprof
