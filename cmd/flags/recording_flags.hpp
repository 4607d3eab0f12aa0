#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "cmd/flags/flags.hpp"
#include "core/plan/record_options.hpp"

namespace pmuprof {

/// -g and --call-graph.
void declare_call_graph_flags(Flags& flags, RecordOptions& options);

/// --simulate and --cache-model.
void declare_simulation_flags(Flags& flags, std::optional<CacheModel>& simulation);

/// The bytes in a number that ends in B, K, M or G, or else counts `unit`s. Nothing unless they are
/// from 1 to `most`.
std::optional<std::uint64_t> parse_size(std::string_view text, std::uint64_t unit,
                                        std::uint64_t most);

/// The value of `-m`, in pages: a number of them, or a size ending in K, M or G, rounded up to a
/// power of two.
std::uint64_t parse_ring_pages(std::string_view text, std::size_t page_size);

}  // namespace pmuprof
