// What perf's evlist and buildid-list print.
#pragma once

#include <string>

namespace pmuprof {

struct EventListStyle {
  bool rates = false;
  bool groups = false;
  bool settings = false;
};

std::string event_list_text(const std::string& path, EventListStyle style);
std::string build_id_list_text(const std::string& path, bool with_hits);

}  // namespace pmuprof
