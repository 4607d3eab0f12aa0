// The part of `report` that `--mem` turns on.
#pragma once

#include <optional>
#include <string>

#include "cmd/flags/flags.hpp"
#include "report/profile/build/loader.hpp"
#include "report/profile/render/report_formats.hpp"

namespace pmuprof {

struct ReportText {
  std::string text;
  Warnings warnings;
};

class MemoryReport {
 public:
  enum class Format : std::uint8_t { kText, kJson, kCsv };

  struct Request {
    LoadOptions load;
    ViewOptions view;
    RenderOptions render;
    std::optional<std::string> sort;
    std::optional<Format> format;  ///< Nothing for one that cannot show memory accesses.
  };

  void declare(Flags& flags);
  /// Throws UsageError if its other flags came without `--mem`.
  [[nodiscard]] bool is_wanted() const;
  [[nodiscard]] ReportText make(const Request& request, const SystemFiles& system) const;

 private:
  bool wanted_ = false;
  std::optional<std::uint64_t> min_latency_;
};

}  // namespace pmuprof
