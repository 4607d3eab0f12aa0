#include "core/base/log.hpp"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

namespace pmuprof {

void set_verbose(bool verbose) {
  if (verbose == is_verbose()) return;
  const auto logger = std::make_shared<spdlog::logger>(
      "pmuprof", std::make_shared<spdlog::sinks::stderr_sink_mt>());
  logger->set_pattern("%n [%H:%M:%S.%e] %v");
  logger->set_level(verbose ? spdlog::level::debug : spdlog::level::info);
  spdlog::set_default_logger(logger);
}

bool is_verbose() { return spdlog::should_log(spdlog::level::debug); }

void log_debug(std::string_view line) { spdlog::debug(line); }

}  // namespace pmuprof
