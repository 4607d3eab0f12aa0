// What this machine can do, learned by trying and never from a version number.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/sys/kernel.hpp"

namespace pmuprof {

struct Finding {
  enum class Status : std::uint8_t { kAvailable, kLimited, kMissing, kUnknown };

  Status status = Status::kUnknown;
  std::string detail;
  std::string cure;  ///< How to get what is missing, where there is a way.
  /// The figure in `detail`, if it has one: counters that fit, bytes of ring, tracepoints.
  std::optional<std::uint64_t> amount;

  static Finding available(std::string detail, std::optional<std::uint64_t> amount = {});
  static Finding missing(std::string detail, std::string cure = {});
};

struct Capability {
  std::string key;  ///< Stable, in kebab-case.
  std::string topic;
  std::string title;
  Finding finding;
};

struct Capabilities {
  std::string kernel_release;
  std::string architecture;
  std::string cpu_model;  ///< Empty where /proc/cpuinfo gives none.
  std::string cpu_id;     ///< Vendor, family, model and stepping, or the MIDR.
  std::size_t cpu_count = 0;
  bool virtual_machine = false;
  std::vector<Capability> list;  ///< Those of one topic are together.
};

/// Opens events on the calling thread and runs some for a few milliseconds. Changes nothing.
Capabilities probe_capabilities(Kernel& kernel);

}  // namespace pmuprof
