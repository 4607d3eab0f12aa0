// A memory profile in each of the formats of `pmuprof report --mem`.
#pragma once

#include <string>
#include <vector>

#include "report/memory/memory_profile.hpp"
#include "report/profile/render/report_formats.hpp"

namespace pmuprof {

/// The tables of the text report that has no `--sort`.
std::vector<AccessKeys> memory_overview_tables();

/// With several tables, it shows the first rows of each.
std::string render_memory_text(const MemoryProfile& profile, const RenderOptions& options);

/// These two show the first table.
std::string render_memory_json(const MemoryProfile& profile, const RenderOptions& options);
std::string render_memory_csv(const MemoryProfile& profile, const RenderOptions& options);

}  // namespace pmuprof
